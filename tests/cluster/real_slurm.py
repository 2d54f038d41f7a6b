"""A real Slurm of one node, for root, inside a network namespace that has only loopback."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

PROGRAMS = ("mungekey", "munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "scontrol")
CPUS = 4  # declared, whatever the machine has
MAX_ARRAY_SIZE = 6
PATIENCE = 180  # seconds; Slurm's shortest time limit is a minute, and it looks twice a minute

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/munge
AuthInfo=socket={home}/munge/sock
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/ctld.pid
SlurmdPidFile={home}/d.pid
SlurmctldLogFile={home}/ctld.log
SlurmdLogFile={home}/d.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=0
MaxArraySize={array}
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
DefMemPerCPU=100
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs={cpus} RealMemory=4000 Gres=gpu:2
PartitionName=main Nodes=localhost Default=YES State=UP
"""
# slurmd loads a cgroup plugin even when nothing uses it. This keeps that from the host's cgroups.
NO_CGROUPS = "CgroupPlugin=cgroup/v1\nCgroupAutomount=no\nCgroupMountpoint={home}/nocg\n"
# Slurm wants a device file for each GPU, and never opens it.
GPUS = "Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n"


class Failure(Exception):
    pass


def until(what: str, condition: Callable[[], T]) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting until {what}")
        time.sleep(0.1)
    return found


def ask(*command: str) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def is_idle() -> bool:
    states = subprocess.run(["sinfo", "-h", "-o", "%t"], text=True, capture_output=True).stdout
    return states == "idle\n"


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def stop(pid_file: Path) -> None:
    with suppress(FileNotFoundError, ProcessLookupError):
        pid = int(pid_file.read_text())
        os.kill(pid, signal.SIGTERM)
        try:
            until(f"the daemon of {pid_file} has exited", lambda: not is_alive(pid))
        except Failure as failure:
            print(failure)
            os.kill(pid, signal.SIGKILL)


@contextmanager
def running(home: Path) -> Iterator[None]:
    """Sets SLURM_CONF, so that this process's children reach it."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise Failure("Slurm may start only where there is no network but loopback")
    # Slurm resolves names with AI_ADDRCONFIG, to which 127.0.0.1 alone means that there is no IPv4.
    ask("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    for name in ("state", "spool", "nocg", "munge"):
        (home / name).mkdir(mode=0o755, parents=True)
    (home / "slurm.conf").write_text(
        CONFIGURATION.format(home=home, cpus=CPUS, array=MAX_ARRAY_SIZE)
    )
    (home / "cgroup.conf").write_text(NO_CGROUPS.format(home=home))
    (home / "gres.conf").write_text(GPUS)
    os.environ["SLURM_CONF"] = str(home / "slurm.conf")
    munge = home / "munge"
    try:
        ask("mungekey", "-c", "-k", f"{munge}/key")
        files = [f"--{kind}-file={munge}/{kind}" for kind in ("key", "pid", "log", "seed")]
        subprocess.run(["munged", f"--socket={munge}/sock", *files], check=True)
        subprocess.run(["slurmctld"], check=True)
        subprocess.run(["slurmd", "-N", "localhost"], check=True)
        try:
            until("the node is idle", is_idle)
        except Failure:
            print(*(log.read_text()[-2000:] for log in home.glob("*.log")), sep="\n")
            raise
        try:
            yield
        finally:
            if left := ask("squeue", "-h", "-o", "%F").split():
                ask("scancel", *set(left))
            until("no job is left", lambda: not ask("squeue", "-h"))
    finally:
        for pid_file in ("d.pid", "ctld.pid", "munge/pid"):
            stop(home / pid_file)
