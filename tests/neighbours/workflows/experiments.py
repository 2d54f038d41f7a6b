"""Drives submitit as a researcher's script would, and prints what came of it."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import submitit


def executor(**parameters: object) -> Any:
    made = submitit.AutoExecutor(folder="logs/%j")
    made.update_parameters(**parameters)
    return made


def until(holds: Callable[[], object]) -> None:
    while not holds():
        time.sleep(0.05)


def state_of(job: Any) -> str:
    def state() -> str:
        return str(job.get_info(mode="force")["State"])

    until(lambda: state() not in ("PENDING", "RUNNING"))
    return state()


def place() -> list[int]:
    own = submitit.JobEnvironment()
    return [own.global_rank, own.num_tasks]


def endless() -> None:
    Path("started").touch()
    time.sleep(999)


class Training:
    """Ends only when it has been restored from a checkpoint."""

    def __init__(self) -> None:
        self.starts = 0

    def __call__(self) -> dict[str, object]:
        self.starts += 1
        if self.starts == 1:
            endless()
        return {"starts": self.starts, "restarts": os.environ["SLURM_RESTART_COUNT"]}

    def checkpoint(self) -> Any:
        return submitit.helpers.DelayedSubmission(self)


def once_started(job: Any) -> Any:
    until(Path("started").exists)
    Path("started").unlink()
    return job


def main() -> None:
    seen: dict[str, object] = {"cluster": executor().cluster}
    names = ("BOBBIN_CORES", "BOBBIN_MEMORY_MB", "BOBBIN_GPUS")
    sized = executor(cpus_per_task=2, mem_gb=1, gpus_per_node=1, timeout_min=60, name="sized")
    seen["grant"] = sized.submit(lambda: [os.environ[name] for name in names]).result()
    squares = executor(slurm_array_parallelism=2).map_array(lambda n: n * n, range(5))
    seen["squares"] = [job.result() for job in squares]
    seen["ranks"] = executor(tasks_per_node=2).submit(place).results()

    failing = executor().submit(lambda: 1 // 0)
    assert "ZeroDivisionError" in str(failing.exception())
    seen["failure"] = state_of(failing)

    running, waiting = executor(slurm_array_parallelism=1).submit_array([endless, endless])
    once_started(running)
    waiting.cancel()
    running.cancel()
    seen["cancelled"] = [state_of(running), state_of(waiting)]

    preempted = once_started(executor(timeout_min=60).submit(Training()))
    preempted._interrupt()  # submitit's own rehearsal: TERM, then its warning signal
    seen["preempted"] = preempted.result()
    seen["timed out"] = executor(timeout_min=1, slurm_signal_delay_s=50).submit(Training()).result()
    print(json.dumps(seen))


main()
