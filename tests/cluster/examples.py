#!/usr/bin/env python3
"""Runs the examples in the manual's pages for people who come from GNU parallel or use Slurm.

A page's examples run in order, in one folder. A command in a `console` block must print what is
shown below it, apart from job numbers and durations. One that fills a table's cell must succeed.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGES = [HERE.parent.parent / "docs" / name for name in ("coming-from.md", "on-slurm.md")]
# The examples ask for more than a test machine has.
MACHINE = """
[machine]
topology = "numa:1 core:8 pu:1"
node_memory = "32G"

[gpus]
count = 2
"""
# Each example has a shell of its own, and later ones use the job ids of earlier ones.
KEEP_VARIABLES = """
test ! -e ~/variables || . ~/variables
trap 'declare -p id a b > ~/variables 2> /dev/null' EXIT
"""
TIMEOUT = 120


@dataclass
class Example:
    line: int
    command: str
    shown: str | None  # None for a table's cell


def examples_in(page: Path) -> Iterator[Example]:
    fence = ""
    example = None
    for number, line in enumerate(page.read_text().splitlines(), 1):
        if example and line.startswith(("```", "$ ")):
            yield example
            example = None
        if line.startswith("```"):
            fence = "" if fence else line
        elif fence == "```console" and line.startswith("$ "):
            example = Example(number, line[2:], "")
        elif example:
            example.shown = f"{example.shown}{line}\n"
        elif fence and re.search(r"\bbobbin (run|submit)\b", line):
            sys.exit(f"{page}:{number}: this example is in no console block, so it would not run")
        elif line.startswith("|"):
            for cell in re.split(r"(?<!\\)\|", line):
                if found := re.fullmatch(r" `([^`]*\bbobbin [^`]*)` ", cell):
                    yield Example(number, found[1].replace("\\|", "|"), None)


def blurred(text: str) -> str:
    text = re.sub(r"\bjob \d+", "job N", text)
    text = re.sub(r"(?m)^  \d+\.(?=\d+ \()", "  N.", text)
    return re.sub(r"(?m), in [\d.hms]+", ", in TIME", text)


def fault_of(example: Example, folder: Path, environment: dict[str, str]) -> str | None:
    ran = subprocess.run(
        ["bash", "-o", "pipefail", "-c", KEEP_VARIABLES + example.command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
    )
    if example.shown is None:
        return f"exit status {ran.returncode}:\n{ran.stdout}" if ran.returncode else None
    # A failure must show in the page.
    if blurred(ran.stdout) != blurred(example.shown) or (ran.returncode and not example.shown):
        return f"exit status {ran.returncode}; it printed\n{ran.stdout}and not\n{example.shown}"
    return None


def check(page: Path, bobbin: Path, scratch: Path) -> int:
    for name in ("work", "slurm", "state", "tmp", "config/bobbin"):
        (scratch / name).mkdir(parents=True)
    (scratch / "config/bobbin/bobbin.toml").write_text(MACHINE)
    for name in ("sbatch", "squeue", "scancel", "scontrol"):
        (scratch / "slurm" / name).symlink_to(HERE / "stand-in")
    environment = {
        "PATH": f"{scratch}/slurm:{bobbin.parent}:{os.environ['PATH']}",
        "HOME": str(scratch),
        "TMPDIR": str(scratch / "tmp"),
        "BOBBIN_HOME": str(scratch / "home"),
        "XDG_CONFIG_HOME": str(scratch / "config"),
        "STAND_IN_STATE": str(scratch / "state"),
        "LC_ALL": "C",
    }
    examples = list(examples_in(page))
    faults = 0 if examples else 1
    try:
        for example in examples:
            if fault := fault_of(example, scratch / "work", environment):
                print(f"{page}:{example.line}: {example.command}\n{fault}")
                faults += 1
    finally:
        subprocess.run([bobbin, "stop", "--force"], env=environment, capture_output=True)
    print(f"{page.name}: {len(examples)} examples, {faults} wrong")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bobbin", type=Path, required=True)
    bobbin = parser.parse_args().bobbin.resolve()
    faults = 0
    for page in PAGES:
        with tempfile.TemporaryDirectory(prefix="bobbin-examples-") as scratch:
            faults += check(page, bobbin, Path(scratch))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
