#!/usr/bin/env python3
"""Submits a job script of Snakemake's with its rule's threads and resources, and prints the id."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

MARK = "# properties = "


def properties_of(script: Path) -> dict[str, Any]:
    for line in script.read_text(errors="replace").split("\n"):
        if line.startswith(MARK):
            return dict(json.loads(line.removeprefix(MARK)))
    raise ValueError("it has no line with the job's properties")


def resources_of(job: dict[str, Any]) -> dict[str, Any]:
    # Snakemake writes <TBD> for one that it cannot work out yet.
    return {k: v for k, v in job.get("resources", {}).items() if v and v != "<TBD>"}


def options_for(job: dict[str, Any], cores: int) -> list[str]:
    given = resources_of(job)
    options = [f"--name={job.get('rule') or job.get('groupid') or 'snakemake'}"]
    if ranks := given.get("tasks"):
        options.append(f"--ranks={ranks}")
    by_cores = cores * int(given.get("mem_mb_per_cpu", 0))
    if memory := given.get("mem_mib") or given.get("mem_mb") or by_cores:
        options.append(f"--memory={memory}M")
    if minutes := given.get("runtime"):
        options.append(f"--time={minutes}m")
    if gpus := given.get("gpu") or given.get("gpus") or given.get("nvidia_gpu"):
        options.append(f"--gpus={gpus}")
    if queue := given.get("bobbin_queue"):
        options.append(f"--queue={queue}")
    return options


def submit(script: Path) -> int:
    job = properties_of(script)
    given = resources_of(job)
    threads = max(int(given.get("cpus_per_task") or job.get("threads", 1)), 1)
    cores = threads * int(given.get("tasks", 1))

    def with_cores(asked: object) -> subprocess.CompletedProcess[str]:
        command = ["bobbin", "submit", "--literal", f"--cores={asked}", *options_for(job, cores)]
        return subprocess.run([*command, "--", script], capture_output=True, text=True)

    done = with_cores(cores)
    # A rule's threads are the most that it can use. Inside the job, Snakemake lowers them.
    if done.returncode != 0 and threads > 1 and "core" in done.stderr:
        done = with_cores("all")
    if ids := os.environ.get("SNAKEMAKE_CLUSTER_SIDECAR_VARS"):  # see bobbin_sidecar.py
        with contextlib.suppress(OSError), open(ids, "a") as file:
            file.write(done.stdout)
    sys.stdout.write(done.stdout)
    sys.stderr.write(done.stderr)
    return done.returncode


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: bobbin_submit.py JOB-SCRIPT")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # or the job might stay, with its id lost
    try:
        sys.exit(submit(Path(sys.argv[1]).absolute()))
    except (OSError, ValueError) as error:
        sys.exit(f"cannot submit {sys.argv[1]} to bobbin: {error}")
