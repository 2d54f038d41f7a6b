#!/usr/bin/env python3
"""Prints running, success or failed for one job. Anything else would end the whole workflow."""

import json
import signal
import subprocess
import sys

ENDS = {"succeeded": "success", "failed": "failed", "cancelled": "failed"}
# What bobbin says of an id that it has forgotten, or never gave out.
UNKNOWN = ("no job", "not a job's id")


def status_of(job: str) -> str:
    asked = subprocess.run(
        ["bobbin", "status", "--json", "--", job], capture_output=True, text=True, errors="replace"
    )
    if asked.returncode == 0:
        return ENDS.get(json.loads(asked.stdout)["state"], "running")
    sys.stderr.write(asked.stderr)
    # Otherwise no server answers just now. The job outlasts that, and Snakemake will ask again.
    return "failed" if any(sign in asked.stderr for sign in UNKNOWN) else "running"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: bobbin_status.py ID")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Snakemake needs its answer even then
    try:
        print(status_of(sys.argv[1]))
    except OSError as error:  # as while bobbin is being upgraded
        print(f"cannot ask bobbin: {error}", file=sys.stderr)
        print("running")
