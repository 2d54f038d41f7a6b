"""Ways to bring a scene to a moment worth killing in.

Each returns with the processes held there, and fails unless it has seen that they are. Most follow
one more job, the probe, while the other tasks wait at their gates.
"""

from __future__ import annotations

import platform
import time
from collections.abc import Callable
from random import Random

from scene import Scene
from tracing import Failure, Held, alive, arguments, children, field, read, state, until
from workload import ALWAYS, EARLY, NEVER, PROBE, Job, Run, Task, Workload

# A recovery, or the life of a short task, takes about so many steps.
MOST_STEPS = 600
# Seconds. About as long as the workload takes, once its gate is open.
LONGEST_DELAY = 0.15
# The system call behind libc's poll(). Later architectures all have the second number.
POLL = 7 if platform.machine() == "x86_64" else 73


def expect(seen: object, what: str) -> None:
    if not seen:
        raise Failure(f"the moment was missed: it is not true that {what}")


def naps(pid: int) -> int:
    """How often it has gone to sleep, or 0 unless it sleeps now."""
    return int(field(pid, "voluntary_ctxt_switches")) if state(pid) == "S" else 0


def polls(pid: int) -> bool:
    return read(pid, "syscall").startswith(f"{POLL} ")


class Approach:
    def __init__(self, scene: Scene, workload: Workload, random: Random, victim: str) -> None:
        self.scene = scene
        self.workload = workload
        self.random = random
        self.sweep = victim == "am" or random.random() < 0.5
        self.aim: dict[str, int] = {}  # the process of each role that the moment is about

    def send_probe(self) -> Job:
        self.earlier = self.scene.cast()
        tasks = [Task("a", PROBE, self.random.choice([NEVER, ALWAYS]))]
        self.probe = self.workload.send(Job("probe", tasks + [Task("b")] * self.sweep))
        return self.probe

    def hold(self, role: str) -> Held:
        return self.scene.hold(self.aim.get(role) or self.scene.the(role))

    def newcomer(self, role: str) -> int | None:
        for pid in set(self.scene.cast()[role]) - set(self.earlier[role]):
            self.aim[role] = pid
        return self.aim.get(role)

    def step_to_newcomer(self, server: Held, role: str) -> int:
        known = set(children(server.pid))
        return server.step_until(
            f"it has started a new {role}",
            lambda: self.newcomer(role) if set(children(server.pid)) - known else None,
        )

    def probe_status(self, *keys: str) -> object:
        value = self.scene.query("status", str(self.probe.id()))
        for key in keys:
            value = value[key]
        return value

    def probe_is_stored(self) -> bool:
        return self.scene.stored("jobs WHERE name = 'probe'")

    def exit_is_stored(self) -> bool:
        return self.scene.stored("tries WHERE job = ?", self.probe.id())

    def containers(self) -> int:
        return sum(node["tasks"] for node in self.scene.query("nodes"))

    # A submission.

    def hello_unread(self) -> int:
        self.hold("server")
        command = self.send_probe().command
        assert command
        client = command.process.pid
        until("submit waits", lambda: polls(client))
        return client

    def job_unread(self) -> None:
        client = self.hello_unread()
        before = naps(client)
        self.hold("server").step_until("it has greeted", lambda: naps(client) != before)
        until("submit waits again", lambda: naps(client) > before)
        expect(not self.probe_is_stored(), "the job is still unstored")

    def job_stored(self) -> None:
        client = self.hello_unread()
        self.hold("server").step_until("the job is stored", self.probe_is_stored)
        until("submit waits for its answer", lambda: naps(client))

    # An AM's start.

    def am_spawned(self) -> None:
        self.sweep = True
        server = self.hold("server")
        self.send_probe()
        self.step_to_newcomer(server, "am")
        self.hold("am")

    def granted(self) -> None:
        self.am_spawned()
        self.hold("server").release()
        until("the probe has a grant", lambda: self.probe_status("granted", "cores"))
        expect(not self.workload.runs("probe.a"), "the probe has yet to start")

    def am_attached(self) -> None:
        self.granted()
        am = self.hold("am")
        am.step_until("it has its channel", lambda: "memfd:" in read(am.pid, "maps"))
        expect(not self.workload.runs("probe.a"), "the probe has yet to start")

    # A launch.

    def idle_launchers(self) -> list[int]:
        return [pid for pid in self.scene.cast()["launcher"] if not children(pid)]

    def launcher_spawned(self) -> None:
        while self.idle_launchers():
            name = f"filler{len(self.workload.jobs)}"
            self.workload.send(Job(name, [Task("a", EARLY)]))
            self.workload.first_run(f"{name}.a")
        server = self.hold("server")
        self.send_probe()
        launcher = self.step_to_newcomer(server, "launcher")
        self.newcomer("am")
        expect("roster" not in read(launcher, "maps"), "the launcher has yet to be set up")

    def start_unread(self) -> None:
        """The probe is given the core, and so the launcher, that a task has just left."""
        self.scene.run("wait", str(self.workload.send(Job("scout", [Task("a")])).id()))
        self.aim["launcher"] = self.workload.first_run("scout.a").launcher
        self.hold("launcher")
        self.send_probe()
        until("the probe is said to run", lambda: self.probe_status("tasks", "running"))
        self.newcomer("am")
        expect(not self.workload.runs("probe.a"), "the probe has yet to start")

    def task_cloned(self) -> None:
        self.start_unread()
        task = self.hold("launcher").step_to_birth()
        self.scene.held.append(task)
        expect(arguments(task.pid)[0] == "bobbin-launcher", "the task has yet to exec")

    def task_running(self) -> Run:
        self.send_probe().id()
        run = self.workload.first_run("probe.a")
        self.aim["launcher"] = run.launcher
        self.newcomer("am")
        return run

    # An exit.

    def task_exited(self) -> Run:
        run = self.task_running()
        self.hold("launcher")
        self.scene.open_gate(PROBE)
        until("the task is a zombie", lambda: state(run.pid) == "Z")
        return run

    def task_reaped(self) -> None:
        run = self.task_exited()
        self.hold("launcher").step_until("it has reaped the task", lambda: not state(run.pid))
        expect(not self.exit_is_stored(), "the exit is still unstored")

    def exit_unread(self) -> None:
        run = self.task_running()
        self.hold("server")
        self.scene.open_gate(PROBE)
        until("the launcher has reported", lambda: not state(run.pid) and naps(run.launcher))
        expect(not self.exit_is_stored(), "the exit is still unstored")

    def exit_unstored(self) -> None:
        run = self.task_running()
        before = self.containers()
        self.scene.lock_store()
        self.scene.open_gate(PROBE)
        until("the task has ended", lambda: not alive(run.pid))
        until("the server has heard of that", lambda: self.containers() < before)
        expect(not self.exit_is_stored(), "the exit is still unstored")

    def exit_unsettled(self) -> None:
        self.exit_unread()
        self.hold("server").step_until("the exit is stored", self.exit_is_stored)

    def job_ended(self) -> None:
        self.exit_unread()
        self.hold("server").step_until(
            "the job's end is stored",
            lambda: self.scene.stored("jobs WHERE name = 'probe' AND stage = 3"),
        )

    # A recovery, in which the probe's exit has to be found.

    def successor_forked(self) -> None:
        self.task_exited()
        standby = self.hold("standby")
        self.scene.kill({self.scene.the("server"): "server"})
        successor = standby.step_to_birth()
        self.scene.held.append(successor)
        self.aim["server"] = successor.pid

    def census(self) -> None:
        self.successor_forked()
        self.hold("standby").release()
        server = self.hold("server")
        server.release()
        # Its event loop waits in epoll, and only a census in poll.
        until("the successor waits for the launcher", lambda: polls(server.pid))
        self.hold("server")

    def after_census(self) -> None:
        self.census()
        self.hold("launcher").release()
        self.wander(self.hold("server"))

    # Anywhere, with the workload in full flow.

    def wander(self, held: Held) -> None:
        deadline = time.monotonic() + LONGEST_DELAY
        for _ in range(self.random.randrange(MOST_STEPS)):
            if not held.step(deadline):
                break

    def any_call(self) -> None:
        role = self.random.choice(["server", "server", "am", "launcher"])
        self.aim[role] = self.random.choice(self.scene.cast()[role])
        held = self.hold(role)
        self.scene.open_gate(EARLY)
        self.send_probe()
        self.wander(held)

    def any_time(self) -> None:
        self.scene.open_gate(EARLY)
        self.send_probe()
        time.sleep(self.random.uniform(0, LONGEST_DELAY))


def by_name(*ways: Callable[[Approach], object]) -> dict[str, Callable[[Approach], object]]:
    return {way.__name__.replace("_", "-"): way for way in ways}


STEPS = by_name(
    Approach.hello_unread,
    Approach.job_unread,
    Approach.job_stored,
    Approach.am_spawned,
    Approach.granted,
    Approach.am_attached,
    Approach.launcher_spawned,
    Approach.start_unread,
    Approach.task_cloned,
    Approach.task_running,
    Approach.task_exited,
    Approach.task_reaped,
    Approach.exit_unread,
    Approach.exit_unstored,
    Approach.exit_unsettled,
    Approach.job_ended,
    Approach.successor_forked,
    Approach.census,
)
CHANCES = by_name(Approach.any_call, Approach.any_time, Approach.after_census)
