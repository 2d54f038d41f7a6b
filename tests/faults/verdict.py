"""What must be true when a scene's jobs have ended, whatever was killed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scene import Scene
from workload import Job, Run, Task, Workload


@dataclass
class Verdict:
    scene: Scene
    workload: Workload

    def excused(self, run: Run) -> bool:
        """Whether its launcher was killed, at any time."""
        if run.launcher == 0:
            return "launcher" in self.scene.killed.values()
        return run.launcher in self.scene.killed

    def faults(self) -> Iterator[str]:
        for event, name, *_ in self.workload.journal():
            if event == "overlap":
                yield f"{name} ran twice at once"
        log = (self.scene.home / "server.log").read_text()
        for pid in re.findall(r"\(pid (\d+)\) did not exit cleanly", log):
            if int(pid) not in self.scene.killed:
                yield f"the server {pid} died, and was not killed"
        deaths = log.count("has died, and is started again")
        if deaths > list(self.scene.killed.values()).count("am"):
            yield f"{deaths} AMs died, which is more than were killed"
        listed = self.scene.query("status", "--all")
        for job in self.workload.jobs:
            found = [each for each in listed if each["name"] == job.name]
            if len(found) != 1 or not (job.foreground or found[0]["id"] == job.id()):
                yield f"the job {job.name} is listed as {[each['id'] for each in found]}"
            else:
                yield from self.of_job(job, found[0])

    def of_job(self, job: Job, status: dict[str, Any]) -> Iterator[str]:
        ran = [task for task in job.tasks if job.runs(task)]
        failed = [task for task in ran if not job.succeeds(task)]
        state = "failed" if failed else "succeeded" if ran == job.tasks else "cancelled"
        expected = (state, len(ran) - len(failed), len(failed))
        said = (status["state"], status["tasks"]["succeeded"], status["tasks"]["failed"])
        # A run exits without waiting for the store, so its last word can die with the server.
        unheard = job.foreground and status["cause"] and "server" in self.scene.killed.values()
        if said != expected and not unheard:
            yield f"{job.name} ended as {said}, not as {expected}"
        tries = self.scene.query("history", str(status["id"]))
        for key, task in enumerate(job.tasks, 1):
            own = [each for each in tries if each["task"] == f"{status['id']}.{key}"]
            yield from self.of_task(job, task, {each["try"]: each for each in own if each["try"]})
        if job.foreground:
            assert job.command
            if job.command.wait() != bool(failed):
                yield f"{job.name} exited with {job.command.wait()}: {job.command.err.read_text()}"
            yield from self.of_output(job, job.command.out.read_text())
        elif ran:
            yield from self.of_output(job, self.scene.run("logs", str(job.id())))

    def of_task(self, job: Job, task: Task, tries: dict[int, Any]) -> Iterator[str]:
        name = f"{job.name}.{task.item}"
        runs = self.workload.runs(name)
        codes, due = [run.code for run in runs], job.codes(task)
        if not any(map(self.excused, runs)):
            right = codes == due
        else:  # the others must still make sense
            sure = [run for run in runs if not self.excused(run)]
            right = len(sure) <= len(due) and codes[-1:] == due[-1:]
            right &= all(run.code is not None and (run.code or run is runs[-1]) for run in sure)
        if not right:
            yield f"the runs of {name} ended with {codes}, not with {due}"
        for run in runs:
            stored = tries.get(run.number, {}).get("exit_code")
            # A foreground run remembers by itself an exit that was lost with its launcher.
            counts = not self.excused(run) or (run is runs[-1] and not job.foreground)
            if stored != run.code and counts:
                yield f"try {run.number} of {name} ended with {run.code}, but is stored as {stored}"
        if "launcher" not in self.scene.killed.values() and len(tries) != len(runs):
            yield f"{name} ran {len(runs)} times, but the history has tries {list(tries)}"
        if job.parent and runs:
            each = job.relation == "--after-each"
            for other in [task] if each else job.parent.tasks:
                last = self.workload.runs(f"{job.parent.name}.{other.item}")[-1:]
                if not last or last[0].ended is None or last[0].ended > runs[0].began:
                    yield f"{name} started before {job.parent.name}.{other.item} had ended"

    def of_output(self, job: Job, text: str) -> Iterator[str]:
        """Each run prints its task's name. That of the last must be there."""
        printed = Counter(text.split())
        for name in (f"{job.name}.{task.item}" for task in job.tasks if job.runs(task)):
            if not 1 <= printed[name] <= len(self.workload.runs(name)):
                yield f"the output of {name} is there {printed[name]} times"
