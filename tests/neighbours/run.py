#!/usr/bin/env python3
"""Runs one test of a scientist's own tools on bobbin. README.md describes them."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "frameworks"))

import with_commands
import with_engines
import with_threads
from lab import SOURCES, Lab, kit
from workplace import Failure

SKIPPED = 77  # the status that ctest takes for a skip


@dataclass(frozen=True)
class Test:
    body: Callable[[Lab], None]
    parts: tuple[str, ...] = ()  # of the kit
    programs: tuple[str, ...] = ()
    real_cores: bool = False  # two of the machine's, and not four that are only declared

    @property
    def full(self) -> bool:
        return bool(self.parts or self.programs)


TESTS = {
    "sbatch": Test(with_commands.scripts),
    "sbatch-refusals": Test(with_commands.refusals),
    "sbatch-arrays": Test(with_commands.arrays),
    "sbatch-dependencies": Test(with_commands.dependencies),
    "sbatch-signals": Test(with_commands.signals),
    "srun": Test(with_commands.steps),
    "snakemake-programs": Test(with_engines.snakemake_programs),
    "snakemake": Test(with_engines.snakemake, ("snakemake",), real_cores=True),
    "nextflow": Test(with_engines.nextflow, ("nextflow",), ("java", "mvn")),
    "submitit": Test(with_engines.submitit, ("submitit",)),
    "mpi": Test(with_threads.plain_mpi, (), ("mpicc", "mpirun"), real_cores=True),
    "mpi-under-sbatch": Test(with_threads.batch_mpi, (), ("mpicc", "mpirun"), real_cores=True),
    "openmp": Test(with_threads.openmp, ("numpy",), ("gcc",), real_cores=True),
}


def run(test: Test, bobbin: Path) -> int:
    folder = Path(tempfile.mkdtemp(prefix="bobbin-neighbours-")).resolve()
    lab = Lab(bobbin, folder, test.parts, test.real_cores)
    try:
        if test.real_cores and lab.cores() < 2:
            return cannot_run("it needs two cores")
        test.body(lab)
        lab.run(bobbin, "stop")  # which is refused if a job is left
        lab.check_no_sanitizer_spoke()
        lab.check_nothing_is_left()
    except Failure as failure:
        print(f"FAILED: {failure}\nIts files are in {folder}", file=sys.stderr)
        return 1
    finally:
        lab.end_strays()
    shutil.rmtree(folder)
    return 0


def cannot_run(why: str) -> int:
    print(f"This test cannot run: {why}", file=sys.stderr)
    return 1 if os.environ.get("CI") == "true" else SKIPPED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bobbin", type=Path, default=SOURCES / "build/release/bin/bobbin")
    parser.add_argument("--list", choices=["usual", "full"], help="print the names of that kind")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("name", nargs="?", choices=TESTS, metavar="NAME")
    options = parser.parse_args()
    if options.list:
        print(*(n for n, test in TESTS.items() if test.full == (options.list == "full")), sep="\n")
        return 0
    if not options.name:
        parser.error("name one of: " + ", ".join(TESTS))

    test = TESTS[options.name]
    if options.isolated or not test.full:
        return run(test, options.bobbin.absolute())
    if lacking := [program for program in test.programs if not shutil.which(program)]:
        return cannot_run(f"it needs {' and '.join(lacking)}; use 'tools/dev test --full'")
    for part in test.parts:  # while there is still a network
        kit(part)
    isolate = str(SOURCES / "tests/frameworks/isolate")
    os.execv(isolate, [isolate, sys.executable, __file__, "--isolated", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
