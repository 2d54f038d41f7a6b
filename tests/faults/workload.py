"""The jobs that a scene runs, and what their tasks wrote about themselves."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from scene import Command, Scene
from tracing import Failure, until

# Tasks wait at EARLY until about the moment of the kill, and at LATE until all killing is over.
OPEN, EARLY, PROBE, LATE = "open", "early", "probe", "late"
NEVER, ONCE, ALWAYS = "never", "once", "always"


@dataclass
class Task:
    item: str
    gate: str = OPEN
    fails: str = NEVER
    code: int = 0  # with which it fails


@dataclass
class Job:
    name: str
    tasks: list[Task]
    retries: int = 0
    at_once: int = 1
    parent: Job | None = None
    relation: str = ""  # the option that names the parent
    foreground: bool = False
    command: Command | None = None

    def words(self) -> list[str]:
        words = ["run" if self.foreground else "submit", "--name", self.name]
        words += ["--retries", str(self.retries)]
        if self.parent:
            words += [self.relation, str(self.parent.id())]
        if len(self.tasks) == 1:
            return [*words, "--", "./task", self.name, self.tasks[0].item]
        words += ["-j", str(self.at_once), "--", "./task", self.name, "{}"]
        if self.relation == "--after-each":
            return words
        return [*words, ":::", *(task.item for task in self.tasks)]

    def id(self) -> int:
        assert self.command
        if self.command.wait() != 0:
            raise Failure(f"{self.name} was refused: {self.command.err.read_text()}")
        return int(self.command.out.read_text())

    def runs(self, task: Task) -> bool:
        if self.parent and self.relation == "--after-each":
            return self.parent.succeeds(self.parent.tasks[self.tasks.index(task)])
        if self.parent and self.relation == "--after":
            return all(map(self.parent.succeeds, self.parent.tasks))
        return True

    def codes(self, task: Task) -> list[int]:
        """The exit status of each try, if nothing disturbs it."""
        tries = self.retries + 1 if self.runs(task) else 0
        return {NEVER: [0], ONCE: [task.code, 0], ALWAYS: [task.code] * tries}[task.fails][:tries]

    def succeeds(self, task: Task) -> bool:
        return self.codes(task)[-1:] == [0]


@dataclass
class Run:
    """One start of a task. Its `began` and `ended` are lines of the journal."""

    number: int
    pid: int
    launcher: int  # 0 if that had already died
    began: int
    ended: int | None = None
    code: int | None = None


@dataclass
class Workload:
    scene: Scene
    random: Random
    jobs: list[Job] = field(default_factory=list)

    def send(self, job: Job) -> Job:
        """Does not wait for the answer."""
        for task in job.tasks:
            task.code = self.random.randrange(1, 100)
            plan = self.scene.work / f"plans/{job.name}.{task.item}"
            plan.write_text(f"{task.gate} {task.fails} {task.code}\n")
        job.command = self.scene.start(*job.words())
        self.jobs.append(job)
        return job

    def begin(self) -> None:
        """Returns once every job has either a task at a gate or a parent to wait for."""
        shutil.copy(Path(__file__).with_name("task"), self.scene.work)
        for gate in (EARLY, PROBE, LATE):
            self.scene.close_gate(gate)
        items = [Task("a"), Task("b", EARLY, ONCE), Task("c", EARLY, ALWAYS)]
        items += [Task(item, OPEN, self.random.choice([NEVER, ONCE, ALWAYS])) for item in "defgh"]
        sweep = self.send(Job("sweep", items, retries=1, at_once=2))
        self.send(Job("long", [Task("a", LATE), Task("b")]))
        good = self.send(Job("good", [Task("a", EARLY, ONCE)], retries=1))
        bad = self.send(Job("bad", [Task("a", EARLY, ALWAYS)]))
        front = [Task("a"), Task("b", EARLY), Task("c", OPEN, ALWAYS), Task("d", OPEN, ONCE)]
        self.send(Job("front", front, retries=1, foreground=True))
        followers = [Task(task.item) for task in items]
        each = self.send(Job("each", followers, parent=sweep, relation="--after-each"))
        self.send(Job("after", [Task("a"), Task("b")], parent=good, relation="--after"))
        self.send(Job("anyhow", [Task("a")], parent=bad, relation="--after-any"))
        self.send(Job("doomed", [Task("a")], parent=bad, relation="--after"))
        for job in self.jobs:
            if not job.foreground:
                job.id()
        for name in ("sweep.b", "sweep.c", "long.a", "good.a", "bad.a", "front.b"):
            self.first_run(name)
        until("each.a is stored", lambda: self.scene.stored("tries WHERE job = ?", each.id()))

    def journal(self) -> list[list[str]]:
        return [line.split() for line in (self.scene.work / "journal").read_text().split("\n")[:-1]]

    def runs(self, name: str) -> list[Run]:
        runs: dict[int, Run] = {}
        for line, (event, task, *rest) in enumerate(self.journal()):
            if task != name or event == "overlap":
                continue
            number, pid, last = map(int, rest)
            if event == "start":
                runs[pid] = Run(number, pid, last, line)
            else:
                runs[pid].ended, runs[pid].code = line, last
        return list(runs.values())

    def first_run(self, name: str) -> Run:
        return until(f"{name} has started", lambda: self.runs(name))[0]
