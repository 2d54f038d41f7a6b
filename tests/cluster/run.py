#!/usr/bin/env python3
"""Runs sweeps with `bobbin run --on slurm` on a real Slurm, and checks what comes of them."""

from __future__ import annotations

import argparse
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import real_slurm
from real_slurm import Failure, ask, is_alive, until

SKIPPED = 77  # the status that ctest takes for a skip
ISOLATED = "BOBBIN_TEST_ISOLATED"
ON_SLURM = ("bobbin", "run", "--on", "slurm")
# Item a ends at once. The others say that they run, and wait to be stopped.
LINGER = (
    "--shell",
    "test {} = a && exit; trap 'echo saved {}; exit' TERM; "
    "sleep 999 & echo $! > {}.new && mv {}.new {}.pid; "
    # Slurm signals each process in turn, and may reach the sleep before the shell.
    "while :; do wait; sleep 999 & done",
)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    def expect(self, status: int, out: str | None = None, *said: str) -> None:
        """`said` are patterns for its standard error, which is otherwise empty."""
        if (
            self.status != status
            or out not in (None, self.out)
            or not all(re.search(pattern, self.err) for pattern in said)
            or (self.err and not said)
        ):
            raise Failure(f"expected {status}, {out!r} and {said}, but got {self}"[:3000])


def same(found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"expected {wanted!r}, but got {found!r}"[:3000])


def start(*command: str) -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True)


def finish(process: subprocess.Popen[str]) -> Ran:
    out, err = process.communicate(timeout=real_slurm.PATIENCE)
    return Ran(process.returncode, out, err)


def on_slurm(*words: str) -> Ran:
    return finish(start(*ON_SLURM, *words))


def here(*words: str) -> Ran:
    return finish(start("bobbin", "run", *words))


def pid_of(item: str) -> int:
    until(f"{item} runs", Path(f"{item}.pid").exists)
    return int(Path(f"{item}.pid").read_text())


def the_job() -> str:
    return until("there is a job", lambda: ask("squeue", "-h", "-o", "%F").split())[0]


def leftovers() -> list[str]:
    """Jobs, spools, homes on the node, and processes of any job."""
    found = ask("squeue", "-h", "-o", "%i").split()
    found += map(str, [*Path().glob(".bobbin-slurm/run.*"), *Path(os.environ["TMPDIR"]).iterdir()])
    ours = f"TMPDIR={os.environ['TMPDIR']}".encode()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            environment = (process / "environ").read_bytes()
        except OSError:
            continue
        if ours in environment and b"SLURM_ARRAY_TASK_ID=" in environment:
            found.append(str(process))
    return found


def output_is_that_of_a_run_here() -> None:
    items = ["5'UTR", "$(id)", "-n", "é ü", *map(str, range(20))]
    words = ("-k", "--tag", "printf", "[%s]\n%s\n", "{}", "{#}", ":::", *items)
    expected = "".join(f"{item}\t[{item}]\n{item}\t{n}\n" for n, item in enumerate(items, 1))
    here(*words).expect(0, expected)
    on_slurm(*words).expect(0, expected)


def long_outputs_are_not_torn() -> None:
    ran = on_slurm("--shell", "for _ in 1 2; do seq -f '{}%080.0f' 50000; done", ":::", *"abcd")
    ran.expect(0)
    wanted = {f"{item}{n:080}": 2 for item in "abcd" for n in range(1, 50001)}
    same(Counter(ran.out.splitlines()) == wanted, True)


def the_array_keeps_to_the_sites_size_and_to_the_limit_at_once() -> None:
    script = "mkdir alone && sleep 0.05 && rmdir alone && echo $SLURM_ARRAY_TASK_ID"
    ran = on_slurm("-j", "1", "--elements", "50", "--array", "1-18", "--shell", script)
    ran.expect(0)
    same(Counter(ran.out.split()), {str(n): 3 for n in range(real_slurm.MAX_ARRAY_SIZE)})


def allocations_have_the_tasks_size() -> None:
    script = (
        "echo $SLURM_CPUS_PER_TASK $OMP_NUM_THREADS $SLURM_MEM_PER_NODE $BOBBIN_MEMORY_MB $GIVEN "
        "$(squeue -h -j $SLURM_JOB_ID -o %l) $((BOBBIN_JOB_ID - SLURM_ARRAY_JOB_ID)); "
        "echo $CUDA_VISIBLE_DEVICES >&2"
    )
    sizes = ("-c", "2", "-m", "300M", "-t", "10m", "--gpus", "1", "--env", "GIVEN=yes")
    files = ("-o", "out/{}.txt", "-e", "gpu/{}.txt")
    on_slurm(*sizes, *files, "--array", "1", "--shell", script).expect(0, "")
    same(Path("out/1.txt").read_text(), "2 2 556 300 yes 12:00 0\n")
    same(Path("gpu/1.txt").read_text(), "0\n")


def an_allocation_that_is_larger_runs_several_at_once() -> None:
    meet = "touch {}; until test -e a -a -e b; do sleep 0.05; done"
    larger = ("--elements", "1", "--slurm-option=--cpus-per-task=2")
    on_slurm(*larger, "-t", "1m", "--shell", meet, ":::", "a", "b").expect(0, "")


def failures_are_retried_and_summed_up() -> None:
    script = "echo out {}; echo err {} >&2; case {}$BOBBIN_TRY in b1) exit 9;; c*) exit 3;; esac"
    on_slurm("-k", "--retries", "1", "--shell", script, ":::", *"abc").expect(
        1,
        "out a\nout b\nout c\n",
        r"^err a\nerr b\nerr b\nerr c\nerr c\n"
        r"bobbin: job (\d+): 2 of 3 tasks succeeded, 1 failed, in \S+ with 2 retries\n"
        r"  \1\.3 \(c\): exit code 3 on try 2\n$",
    )


def a_tasks_own_limits_hold() -> None:
    Path("commands").write_text("sleep 999\nhead -c 1G /dev/zero | tail | wc -c\n")
    ran = on_slurm("-m", "50M", "-t", "3s", "-f", "commands")
    ran.expect(1, None, r"\.1 .*: time limit of", r"\.2 .*: out of memory \(limit 50M")


def a_command_with_no_items_passes_on_its_status() -> None:
    on_slurm("sh", "-c", "echo alone; exit 7").expect(7, "alone\n")


def halt_starts_nothing_more() -> None:
    ran = on_slurm("--halt", "-j", "1", "--array", "1-12", "--shell", "echo {}; test {} != 3")
    ran.expect(
        1, "1\n2\n3\n", "halted after a failure", "2 of 12 tasks succeeded, 1 failed, 9 not run"
    )


def halt_now_stops_what_runs() -> None:
    script = (
        "if test {} = a; then until test -e b; do sleep 0.05; done; exit 1; fi; touch b; sleep 999"
    )
    ran = on_slurm("--halt=now", "--shell", script, ":::", "a", "b")
    ran.expect(1, "", "0 of 2 tasks succeeded, 1 failed, 1 stopped")


def an_interrupt_cancels_the_job() -> None:
    process = start(*ON_SLURM, "-k", "-j", "2", *LINGER, ":::", *"abcde")
    sleepers = [pid_of(item) for item in "bc"]
    process.send_signal(signal.SIGINT)
    finish(process).expect(
        130, "saved b\nsaved c\n", "interrupted", "1 of 5 tasks succeeded, 2 stopped, 2 not run"
    )
    same((list(filter(is_alive, sleepers)), leftovers()), ([], []))
    # They exited 0 from their traps, which is no success.
    ran = on_slurm("--resume", "--dry-run", *LINGER, ":::", *"abcde")
    same(len(ran.out.splitlines()), 4)


def a_lost_terminal_cancels_the_job() -> None:
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp("bobbin", [*ON_SLURM, *LINGER, ":::", "b"])
    sleeper = pid_of("b")
    shown = os.read(terminal, 4096).decode()
    os.close(terminal)
    same(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 130)
    same(
        ("on Slurm: 1 task in 1 element" in shown, is_alive(sleeper), leftovers()),
        (True, False, []),
    )


def a_closed_output_cancels_the_job() -> None:
    process = start(*ON_SLURM, *LINGER, ":::", "b")
    pid_of("b")
    assert process.stdout and process.stderr
    process.stdout.close()
    ran = Ran(process.wait(real_slurm.PATIENCE), "", process.stderr.read())
    ran.expect(1, "", "standard output was closed")


def scancel_from_outside_fails_the_tasks() -> None:
    process = start(*ON_SLURM, "-j", "1", "--elements", "2", *LINGER, ":::", *"abcd")
    pid_of("b")
    job = the_job()
    ask("scancel", job)
    finish(process).expect(
        1,
        "saved b\n",
        "1 of 4 tasks succeeded, 3 failed",
        rf"\(b\): lost: Slurm job {job}_0 on localhost was cancelled",
        rf"\(d\): lost: Slurm job {job}_1 was cancelled",
    )


def a_requeued_element_repeats_no_result() -> None:
    script = "if test {}$SLURM_RESTART_COUNT = b; then touch b; exec sleep 999; fi; echo {}"
    words = ("--slurm-option=--requeue", "--elements", "1", "--shell", script, ":::", "a", "b")
    process = start(*ON_SLURM, *words)
    until("b runs", Path("b").exists)
    job = the_job()
    ask("scontrol", "requeue", job)
    until("it waits again", lambda: ask("squeue", "-h", "-o", "%t") == "PD\n")
    # In place of two minutes. Not at once, while slurmd may still be ending its first life.
    ask("scontrol", "update", f"JobId={job}", "StartTime=now+3")
    finish(process).expect(0, "a\nb\n")


def a_failed_node_fails_the_tasks() -> None:
    process = start(*ON_SLURM, *LINGER, ":::", "b")
    pid_of("b")
    ask("scontrol", "update", "NodeName=localhost", "State=DOWN", "Reason=test")
    try:
        finish(process).expect(1, None, r"\(b\): lost: Slurm job \d+_0 .*failed with its node")
    finally:
        ask("scontrol", "update", "NodeName=localhost", "State=RESUME")
        until("the node is back", real_slurm.is_idle)


def slurms_time_limit_fails_the_tasks() -> None:
    process = start(*ON_SLURM, "--slurm-option=--time=9", "--elements", "1", *LINGER, ":::", *"abc")
    pid_of("b")
    ask("scontrol", "update", f"JobId={the_job()}", "EndTime=now+2")
    finish(process).expect(
        1,
        "saved b\n",
        "1 of 3 tasks succeeded, 2 failed",
        r"\(c\): lost: .* reached its time limit",
    )


def resume_counts_runs_on_slurm_and_here() -> None:
    words = ("-k", "--shell", "test ! -e broken-{} && echo {}", ":::")
    here(*words, "a").expect(0, "a\n")
    Path("broken-c").touch()
    on_slurm("--resume", *words, *"abc").expect(
        1, "b\n", "skipped 1 task ", r"\.3 \(c\): exit code 1"
    )
    Path("broken-c").rename("broken-b")
    on_slurm("--resume", *words, *"dcba").expect(0, "d\nc\n", "skipped 2 tasks")
    here("--resume", *words, *"abcde").expect(0, "e\n", "skipped 4 tasks")
    here(*words, "b").expect(1, "", "1 failed")
    Path("broken-b").unlink()
    on_slurm("--resume", *words, *"abcde").expect(0, "b\n", "skipped 4 tasks")
    on_slurm("--resume", *words, *"abcde").expect(0, "", "skipped 5 tasks")


def refusals_name_their_cause() -> None:
    on_slurm("--slurm-option=--partition=none", "true", ":::", "a").expect(
        125, "", "Slurm refused the job: .*invalid partition"
    )
    on_slurm("-m", "1T", "true", ":::", "a").expect(125, "", "Slurm refused the job: .*[Mm]emory")
    Path("sheet").write_text("name,mem\na,1G\nb,\n")
    on_slurm("--table", "sheet", "-m", "{mem}", "true").expect(
        125, "", r"\(b\) has no memory limit"
    )
    Path("sheet").unlink()
    bare = ("env", "PATH=/nowhere", str(shutil.which("bobbin")), *ON_SLURM[1:])
    finish(start(*bare, "/bin/true", ":::", "a")).expect(125, "", "sbatch, which is not on PATH")
    same(list(Path().iterdir()), [])


SCENES: list[Callable[[], None]] = [
    output_is_that_of_a_run_here,
    long_outputs_are_not_torn,
    the_array_keeps_to_the_sites_size_and_to_the_limit_at_once,
    allocations_have_the_tasks_size,
    an_allocation_that_is_larger_runs_several_at_once,
    failures_are_retried_and_summed_up,
    a_tasks_own_limits_hold,
    a_command_with_no_items_passes_on_its_status,
    halt_starts_nothing_more,
    halt_now_stops_what_runs,
    an_interrupt_cancels_the_job,
    a_lost_terminal_cancels_the_job,
    a_closed_output_cancels_the_job,
    scancel_from_outside_fails_the_tasks,
    a_requeued_element_repeats_no_result,
    slurms_time_limit_fails_the_tasks,
    resume_counts_runs_on_slurm_and_here,
    refusals_name_their_cause,
    a_failed_node_fails_the_tasks,
]


def play(scene: Callable[[], None], scratch: Path) -> bool:
    folder = scratch / f"50% of {scene.__name__}"  # sbatch gives % a meaning in a log's path
    (folder / "tmp").mkdir(parents=True)
    (folder / "work").mkdir()
    os.chdir(folder / "work")
    os.environ["TMPDIR"] = str(folder / "tmp")
    began = time.monotonic()
    try:
        scene()
        until("nothing is left", lambda: not leftovers())
    except (Failure, subprocess.SubprocessError) as failure:
        print(f"FAILED {scene.__name__}: {failure}\nleft: {leftovers()}", flush=True)
        return False
    print(f"ok {scene.__name__} ({time.monotonic() - began:.0f} s)", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bobbin", type=Path, required=True)
    parser.add_argument("words", nargs="*", help="only the scenes whose names have one of these")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{arguments.bobbin.resolve().parent}:{os.environ['PATH']}:/usr/sbin"
    if os.geteuid() != 0 or not all(map(shutil.which, real_slurm.PROGRAMS)):
        print("skipped: a real Slurm needs root, and the packages slurm-wlm and munge")
        return 1 if os.environ.get("CI") == "true" else SKIPPED
    if ISOLATED not in os.environ:
        isolate = str(Path(__file__).resolve().parent.parent / "frameworks" / "isolate")
        os.execve(isolate, [isolate, sys.executable, *sys.argv], {**os.environ, ISOLATED: "1"})

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that Slurm is stopped
    scenes = [s for s in SCENES if any(word in s.__name__ for word in arguments.words or [""])]
    with tempfile.TemporaryDirectory(prefix="bobbin-slurm-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)  # or munged refuses its socket's place
        (scratch / "bobbin").mkdir()
        os.environ.update(BOBBIN_HOME=f"{scratch}/home", XDG_CONFIG_HOME=name)
        try:
            with real_slurm.running(scratch / "slurm"):
                passed = [play(scene, scratch) for scene in scenes]
        finally:
            subprocess.run(["bobbin", "stop", "--force"], capture_output=True)
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
