"""Snakemake, Nextflow and submitit, as their makers ship them."""

import json
import os
import signal
import sys
from pathlib import Path

from lab import SOURCES, Lab, kit
from workplace import Word, expect, expect_equal, expect_in

PROFILE = SOURCES / "tools/snakemake"


def interruptible(*command: Word) -> tuple[Word, ...]:
    return ("sh", "-c", 'echo $$ >engine.pid && exec "$@"', "sh", *command)


def interrupt(lab: Lab, how: int = signal.SIGINT) -> None:
    os.kill(int(lab.read("engine.pid")), how)


def expect_gone(pid: str) -> None:
    expect(not Path("/proc", pid.strip()).exists(), f"process {pid} has outlived its job")


def snakemake_programs(lab: Lab) -> None:
    """The profile's programs, called as Snakemake calls them."""

    def submit(command: str, **properties: object) -> str:
        lab.write("job.sh", f"#!/bin/sh\n# properties = {json.dumps(properties)}\n{command}\n")
        (lab.folder / "job.sh").chmod(0o755)
        return lab.run(PROFILE / "bobbin_submit.py", "job.sh").out.strip()

    def status(job: str) -> str:
        return lab.run(PROFILE / "bobbin_status.py", job).out

    expect_equal("with no server", status("1"), "failed\n")
    report = "echo $BOBBIN_CORES ${BOBBIN_MEMORY_MB-none} $BOBBIN_GPUS"
    wide = submit(report, rule="a", threads=16, resources={"mem_mb": 105, "mem_mib": 100, "gpu": 1})
    plain = submit(f"{report}; exit 1", rule="b", threads=2, resources={"mem_mb": "<TBD>"})
    lab.wait(f"{wide},{plain}", status=1)
    grants = [lab.run(lab.bobbin, "logs", job).out for job in (wide, plain)]
    expect_equal("the grants", grants, ["4 100 0\n", "2 none\n"])
    sizes = {"tasks": 2, "cpus_per_task": 2, "mem_mb_per_cpu": 50}
    ranked = submit(f"{report} $OMP_NUM_THREADS", rule="mpi", threads=1, resources=sizes)
    lab.wait(ranked)
    expect_equal("with ranks", lab.run(lab.bobbin, "logs", ranked).out, "4 200 2\n")
    slow = submit("sleep 999", rule="c")
    lab.kill_server()
    states = [status(job) for job in (wide, plain, slow, "99")]
    expect_equal("the states", states, ["success\n", "failed\n", "running\n", "failed\n"])
    lab.run(PROFILE / "bobbin-cancel", wide, slow)
    lab.wait(slow, status=1)
    expect_equal("once cancelled", status(slow), "failed\n")

    other = submit("sleep 999", rule="of another workflow")
    with lab.running(*interruptible(PROFILE / "bobbin_sidecar.py")) as sidecar:
        ids = sidecar.wait_for("its line", lambda: sidecar.output.out.strip())
        lab.env["SNAKEMAKE_CLUSTER_SIDECAR_VARS"] = ids
        overlooked = submit("sleep 999", rule="d")
        interrupt(lab, signal.SIGTERM)
    expect_equal("at shutdown", [status(overlooked), status(other)], ["failed\n", "running\n"])
    lab.run(lab.bobbin, "cancel", other)


def snakemake(lab: Lab) -> None:
    lab.bring("Snakefile")
    command = (sys.executable, "-m", "snakemake", "--profile", PROFILE)
    with lab.running(*command) as engine:
        engine.wait_for("the last rule", lambda: lab.read("summing"))
        lab.kill_server()
        lab.write("go", "")
    expect_equal("the sum", lab.read("sum.txt"), "14\n")
    expect_equal("a rule's grant", lab.read("square/2.grant"), "1 1 500\n")
    cores = min(lab.cores(), 999)
    expect_equal(
        "one of 999 threads, and no memory", lab.read("summing"), f"{cores} {cores} none\n"
    )
    done = [("square", "succeeded")] * 3 + [("total", "succeeded")]
    expect_equal("the jobs", lab.states_by_name(), done)

    expect_in(lab.run(*command, "broken", status=1).err, "Error in rule broken")
    with lab.running(*interruptible(*command, "endless"), status=1) as engine:
        engine.wait_for("the endless rule", lambda: lab.read("endless.pid"))
        interrupt(lab)
    lab.await_empty_queue()
    expect_gone(lab.read("endless.pid"))
    ends = [("broken", "failed"), ("endless", "cancelled"), *done]
    expect_equal("the jobs", lab.states_by_name(), ends)


def nextflow(lab: Lab) -> None:
    lab.bring("main.nf")
    lab.env |= {"NXF_OFFLINE": "true", "NXF_DISABLE_CHECK_LATEST": "true", "NXF_ANSI_LOG": "false"}
    opens = (f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "util"))
    command: tuple[Word, ...] = (
        *("java", *opens, "-cp", f"{kit('nextflow')}/lib/*", "nextflow.cli.Launcher"),
        *("-c", f"{SOURCES}/tools/slurm/nextflow.config", "run", "main.nf"),
    )
    said = lab.run(*command).out
    expect_in(said, "sum 30\n", "grant 2 300\n", "memory 400\n", "attempt 2\n")
    expect_in(said, "exit status (137)", "exit status (140)")
    rows = lab.run("sacct", "-nP", "-o", "JobID,JobName,State").out.splitlines()
    expect_equal("elements of an array", sum("_" in row.split("|")[0] for row in rows), 4)
    hungry = [row.split("|")[2] for row in rows if "hungry" in row]
    expect_equal("the hungry task's tries", hungry, ["OUT_OF_MEMORY", "COMPLETED"])

    command += ("-w", "work here")  # which Nextflow's own script for arrays cannot take
    expect_in(lab.run(*command, "-entry", "failing", status=1).out, "error exit status (3)", "why")
    with lab.running(*interruptible(*command, "-entry", "waiting"), status=1) as engine:
        engine.wait_for("the endless task", lambda: lab.read("endless.pid"))
        interrupt(lab)
    lab.await_empty_queue()
    expect_gone(lab.read("endless.pid"))
    ends = [
        job for job in lab.states_by_name() if job[0] in ("nf-failing_broken", "nf-waiting_endless")
    ]
    expect_equal("the ends", [state for _, state in ends], ["failed", "cancelled"])


def submitit(lab: Lab) -> None:
    lab.bring("experiments.py")
    seen = json.loads(lab.run(sys.executable, "experiments.py").out)
    expect_equal(
        "what the driver saw",
        seen,
        {
            "cluster": "slurm",
            "grant": ["2", "1024", "0"],
            "squares": [0, 1, 4, 9, 16],
            "ranks": [[0, 2], [1, 2]],
            "failure": "FAILED",
            "cancelled": ["CANCELLED", "CANCELLED"],
            "preempted": {"starts": 2, "restarts": "1"},
            "timed out": {"starts": 2, "restarts": "1"},
        },
    )
    lab.await_empty_queue()
