"""A workplace with a bobbin server of its own, and bobbin's Slurm commands on PATH."""

import json
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from workplace import Word, Workplace, expect, wait_for

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[1]

SETTINGS = """
[isolation]
kill_grace = "2s"
[gpus]
count = 2
[resources]
matlab = 1
[queues.default]
[queues.short]
[machine]
carve = "machine"
"""


@cache
def kit(part: str) -> Path:
    return Path(subprocess.check_output([HERE / "kit", part], text=True).strip())


class Lab(Workplace):
    def __init__(self, bobbin: Path, folder: Path, parts: Sequence[str], real_cores: bool) -> None:
        super().__init__(bobbin, folder, with_hadoop=False)
        commands = bobbin.parents[1] / "libexec/bobbin/slurm"
        # Otherwise a real Slurm's commands might be found, and submit to its cluster.
        expect((commands / "sbatch").exists(), f"{commands} lacks sbatch: build bobbin-slurm")
        self.env["PATH"] = f"{commands}:{bobbin.parent}:{self.env['PATH']}"
        self.env["BOBBIN_HOME"] = str(folder / "bobbin")
        self.env["PYTHONPATH"] = ":".join(str(kit(part)) for part in parts)
        self.write(
            "home/.config/bobbin/bobbin.toml", SETTINGS + "node_cores = 4" * (not real_cores)
        )

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, newline="")

    def read(self, name: str) -> str:
        """Empty if it is not there."""
        file = self.folder / name
        return file.read_text() if file.exists() else ""

    def await_text(self, name: str, part: str) -> None:
        wait_for(f"{part!r} in {name}", lambda: part in self.read(name))

    def bring(self, name: str) -> None:
        shutil.copy(HERE / "workflows" / name, self.folder)

    def ask(self, *words: Word) -> Any:
        return json.loads(self.run(self.bobbin, *words, "--json").out)

    def cores(self) -> int:
        return int(self.run(self.bobbin, "run", "-c", "all", "echo", "{@cores}").out)

    def sbatch(self, *words: Word, status: int = 0) -> str:
        """Returns the id."""
        return self.run("sbatch", "--parsable", *words, status=status).out.strip()

    def wait(self, job: str, status: int = 0) -> None:
        self.run(self.bobbin, "wait", job, status=status)

    def accounts(self, job: str, fields: str = "JobID,State") -> list[str]:
        return self.run("sacct", "-nP", "-o", fields, "-j", job).out.splitlines()

    def await_accounts(self, job: str, *rows: str) -> None:
        wait_for(f"sacct to say {rows}", lambda: self.accounts(job) == list(rows))

    def await_empty_queue(self) -> None:
        wait_for("the queue to empty", lambda: not self.run("squeue", "-h").out)

    def states_by_name(self) -> list[tuple[str, str]]:
        """Of submitted jobs, as bobbin has them."""
        jobs = self.ask("status", "--all")
        return sorted((job["name"], job["state"]) for job in jobs if job["kind"] == "submit")
