"""Open MPI, OpenMP and BLAS keep to the cores that they are granted."""

import sys

from lab import Lab
from with_engines import expect_gone
from workplace import Word, expect, expect_equal, expect_in, wait_for

# Each waits for the other, so that both hold their cores at once.
MEET = 'touch "$0.$$"; until [ "$(ls "$0".* | wc -l)" = 2 ]; do sleep 0.02; done'
OWN_CPUS = "grep Cpus_allowed_list /proc/self/status"
RANK_CPUS = f"{OWN_CPUS} && mpirun -np 1 {OWN_CPUS} && sh -c '{MEET}' met"


def cpus_in(line: str) -> set[int]:
    ranges = [part.split("-") for part in line.split()[1].split(",")]
    return {cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)}


def expect_apart(outputs: list[str]) -> None:
    tasks = [[cpus_in(line) for line in text.splitlines()] for text in outputs]
    for granted, of_rank in tasks:
        expect_equal("a rank's CPUs", of_rank, granted)
    expect(not tasks[0][1] & tasks[1][1], f"two ranks share a CPU: {outputs}")


def prepare_mpi(lab: Lab) -> None:
    lab.env |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    lab.bring("ranks.c")
    lab.run("mpicc", "-fopenmp", "-o", "ranks", "ranks.c")


def await_pids(lab: Lab, output: Word, count: int) -> list[str]:
    wait_for("the ranks", lambda: len(lab.read(str(output)).split()) == count)
    return lab.read(str(output)).split()


def submit(lab: Lab, *words: Word) -> str:
    return lab.run(lab.bobbin, "submit", *words).out.strip()


def plain_mpi(lab: Lab) -> None:
    prepare_mpi(lab)
    for options, wanted in {
        "-c 1": "1 ranks of 1 threads: 500500\n",
        "-c 2 --ranks 2": "2 ranks of 1 threads: 500500\n",
        "-c 2 --ranks 1": "1 ranks of 2 threads: 500500\n",
    }.items():
        said = lab.run(lab.bobbin, "run", *options.split(), "mpirun", "./ranks").out
        expect_equal(options, said, wanted)
    expect_in(lab.run(lab.bobbin, "run", "-c", "2", "mpirun", "./ranks").out, "2 ranks", "500500")

    jobs = [submit(lab, "sh", "-c", RANK_CPUS) for _ in range(2)]
    lab.wait(",".join(jobs))
    expect_apart([lab.run(lab.bobbin, "logs", job).out for job in jobs])

    lab.run(lab.bobbin, "run", "-c", "2", "mpirun", "./ranks", "fail", status=7)
    job = submit(lab, "-c", "2", "-o", "pids", "mpirun", "./ranks", "hang")
    pids = await_pids(lab, "pids", 2)
    lab.run(lab.bobbin, "cancel", job)
    for pid in pids:
        expect_gone(pid)


def batch_mpi(lab: Lab) -> None:
    prepare_mpi(lab)
    for options, wanted in {
        "-n 2": "2 ranks of 1 threads: 500500\n",
        "--nodes=1 --ntasks-per-node=1 -c 2": "1 ranks of 2 threads: 500500\n",
    }.items():
        lab.write("mpi.sh", f"#!/bin/sh\n#SBATCH {options}\nmpirun ./ranks\n")
        expect_equal(options, lab.read(f"slurm-{lab.sbatch('-W', 'mpi.sh')}.out"), wanted)

    job = lab.sbatch("-W", "-a", "0-1", "--wrap", RANK_CPUS)
    expect_apart([lab.read(f"slurm-{job}_{index}.out") for index in range(2)])

    job = lab.sbatch("-W", "-n", "2", "--wrap", "mpirun -np $SLURM_NTASKS ./ranks fail", status=7)
    expect_equal("a failure", lab.accounts(job, "State,ExitCode"), ["FAILED|7:0"])
    job = lab.sbatch("-n", "2", "-o", "pids", "-e", "errors", "--wrap", "mpirun ./ranks hang")
    pids = await_pids(lab, "pids", 2)
    lab.run("scancel", job)
    expect_equal("a cancellation", lab.accounts(job, "State"), ["CANCELLED"])
    for pid in pids:
        expect_gone(pid)


BLAS = """import numpy, threadpoolctl
print((numpy.ones((300, 300)) @ numpy.ones((300, 300))).sum(),
      *(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))"""


def openmp(lab: Lab) -> None:
    lab.env |= {"OMP_NUM_THREADS": "64", "OPENBLAS_NUM_THREADS": "64", "GOMP_CPU_AFFINITY": "0"}
    lab.bring("threads.c")
    lab.run("gcc", "-fopenmp", "-o", "threads", "threads.c")
    sweep = (lab.bobbin, "run", "-k", "-c", "{}")
    said = lab.run(*sweep, "./threads", "1000", ":::", "1", "2").out
    expect_equal("OpenMP", said, "1 threads, 0 astray: 500500\n2 threads, 0 astray: 500500\n")
    said = lab.run(*sweep, sys.executable, "-c", BLAS, ":::", "1", "2").out
    expect_equal("BLAS", said, "27000000.0 1\n27000000.0 2\n")

    said = lab.run(lab.bobbin, "run", "-k", "./threads", ":::", "10", "-1", status=1).out
    expect_equal("beside a failure", said, "1 threads, 0 astray: 55\n")
    job = submit(lab, "-c", "2", "-o", "pid", "sh", "-c", f"echo $$ && exec ./threads {10**18}")
    (pid,) = await_pids(lab, "pid", 1)
    lab.run(lab.bobbin, "cancel", job)
    expect_gone(pid)
