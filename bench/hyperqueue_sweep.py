"""Prints the seconds that HyperQueue takes for TASKS runs of /bin/true on SLOTS cores.

Starting its server and building the job are not timed. Its own wait polls once a second, so the
end is taken from a last task that depends on all the others.
"""

import sys
import tempfile
import time
from pathlib import Path

from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig


def sweep(tasks: int, slots: int, folder: Path) -> float:
    with LocalCluster(server_dir=str(folder), worker_config=WorkerConfig(cores=slots)) as cluster:
        client = cluster.client()
        job = Job(default_workdir=str(folder))
        # No output files, which is in HyperQueue's favour.
        work = [job.program(["/bin/true", str(i)], stdout=None, stderr=None) for i in range(tasks)]
        stamp = folder / "ended"
        job.program(["date", "+%s.%N"], deps=work, stdout=str(stamp), stderr=None)
        started = time.time()
        client.wait_for_jobs([client.submit(job)])
        return float(stamp.read_text()) - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        print(sweep(int(sys.argv[1]), int(sys.argv[2]), Path(scratch).resolve()))
