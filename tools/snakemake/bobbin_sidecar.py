#!/usr/bin/env python3
"""Cancels the jobs that Snakemake leaves behind when it shuts down.

Snakemake overlooks the jobs whose status it is asking for, so a Ctrl-C just then cancels none.
It runs this program beside itself, hands its first line to the others, and ends it with SIGTERM.
"""

import json
import os
import signal
import subprocess
from pathlib import Path


def cancel_unended(submitted: set[str]) -> None:
    listed = subprocess.run(["bobbin", "status", "--json"], stdout=subprocess.PIPE, check=True)
    unended = {
        str(job["id"])
        for job in json.loads(listed.stdout)
        if job["state"] in ("waiting", "held", "running")
    }
    if left := unended & submitted:
        subprocess.run(["bobbin", "cancel", *left], stdout=subprocess.DEVNULL, check=True)


def main() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    snakemake = os.getppid()
    ids = Path(f"/proc/{os.getpid()}/fd/{os.memfd_create('ids')}")
    print(ids, flush=True)  # bobbin_submit.py adds to it
    # If Snakemake is killed, its jobs go on, and its next run takes them up.
    while os.getppid() == snakemake:
        if signal.sigtimedwait({signal.SIGTERM}, 1):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
            return cancel_unended(set(ids.read_text().split()))


if __name__ == "__main__":
    main()
