"""Runs the two programs on a folder that holds conf/ and a scenario, and reads their rows."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cases import SHARES_NODE

HERE = Path(__file__).resolve().parent
JUDGE = HERE / "judge"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bobbin" / "hadoop"
CACHE_DAYS = 30
# Starting a JVM costs as much as this many scenarios, so fewer are not worth a second one.
SCENARIOS_PER_START = 100
# Far more than any case needs: only a program that hangs meets it.
BOBBIN_TIMEOUT_S = 120

Row = tuple[str, ...]


@dataclass
class Answer:
    """Rows hold only what both programs must agree on; `text` is all that was printed."""

    rows: list[Row]
    text: str

    @staticmethod
    def of(text: str, remarks: str = "") -> Answer:
        rows = [tuple(line.split("\t")) for line in text.splitlines()]
        before_cause = {
            "rejected": 2,
            "refused": 2,
            "failed": 1,
            "conf": 5,
        }  # each has its own words for it
        return Answer([row[: before_cause.get(row[0])] for row in rows], text + remarks)

    @property
    def failed(self) -> bool:
        return any(row[0] in ("failed", "crashed") for row in self.rows[-1:])


def why_hadoop_cannot_run() -> str | None:
    for tool in ("java", "javac", "mvn", "flock", "unshare", "ip"):
        if not shutil.which(tool):
            return f"{tool} is not installed"
    for flags in ("-n", "-rn"):
        trial = ["unshare", flags, "ip", "link", "set", "lo", "up"]
        if subprocess.run(trial, capture_output=True).returncode == 0:
            return None
    return "a network namespace with only loopback cannot be made here"


class Hadoop:
    """Remembers each answer by all that it depends on: the judge, the release and the files."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self.digest = hashlib.sha256(os.environ.get("HADOOP_VERSION", "").encode())
        for source in [JUDGE, HERE / "pom.xml", *sorted(HERE.glob("src/*.java"))]:
            self.digest.update(source.read_bytes())
        CACHE.mkdir(parents=True, exist_ok=True)
        stale = time.time() - CACHE_DAYS * 86400
        for entry in CACHE.iterdir():
            try:
                if entry.stat().st_mtime < stale:
                    entry.unlink()
            except FileNotFoundError:
                pass  # another run has renamed or removed it

    def answers(self, questions: list[tuple[Path, str]]) -> list[Answer]:
        """For each folder, the rows of the scenario in the file named, or with none its shares."""
        entries = [self.entry(*question) for question in questions]
        batches: dict[bool, list[tuple[str, Path]]] = {}
        for (folder, scenario), entry in zip(questions, entries):
            if entry.exists():
                entry.touch()
                continue
            # A batch splits its commands at spaces, which the folder's parents may have.
            conf = f"{folder.name}/conf"
            command = f"settle {conf} {folder.name}/{scenario}" if scenario else f"queues {conf}"
            named = (folder / "conf/resource-types.xml").exists()
            batches.setdefault(named, []).append((command, entry))
        parts = []
        for batch in batches.values():
            count = max(1, min(self.jobs, len(batch) // SCENARIOS_PER_START))
            parts += [batch[first::count] for first in range(count)]
        with ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(lambda part: self.ask(questions[0][0].parent, part), parts))
        return [Answer.of(entry.read_text(encoding="utf-8")) for entry in entries]

    def entry(self, folder: Path, scenario: str) -> Path:
        digest = self.digest.copy()
        for file in sorted(folder.glob("*/*.xml")) + ([folder / scenario] if scenario else []):
            digest.update(f"\0{file.relative_to(folder)}\0".encode() + file.read_bytes())
        return CACHE / digest.hexdigest()

    @staticmethod
    def ask(parent: Path, batch: list[tuple[str, Path]]) -> None:
        commands = "".join(command + "\n" for command, _ in batch)
        ran = subprocess.run(
            [JUDGE, "batch"], input=commands, cwd=parent, capture_output=True, encoding="utf-8"
        )
        texts = ("\n" + ran.stdout).split("\n# ")[1:]
        if ran.returncode != 0 or len(texts) != len(batch):
            raise RuntimeError(f"the judge broke down:\n{ran.stderr[-4000:]}")
        for text, (_, entry) in zip(texts, batch):
            with tempfile.NamedTemporaryFile("w", dir=CACHE, encoding="utf-8", delete=False) as new:
                new.writelines(line + "\n" for line in text.splitlines()[1:])
            os.replace(new.name, entry)


class Bobbin:
    def __init__(self, program: Path) -> None:
        self.program = program

    def run(self, folder: Path, *arguments: str) -> tuple[int, str, str]:
        command = [str(self.program), *arguments, "--conf", "conf"]
        try:
            ran = subprocess.run(
                command,
                cwd=folder,
                env=os.environ | {"BOBBIN_HOME": str(folder / "home")},
                capture_output=True,
                encoding="utf-8",
                timeout=BOBBIN_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            return -1, "", f"it did not end within {BOBBIN_TIMEOUT_S} s\n"
        return ran.returncode, ran.stdout, ran.stderr

    def play(self, folder: Path, scenario: str = "scenario", replay: str = "") -> Answer:
        options = ["--replay", replay] if replay else []
        status, rows, remarks = self.run(folder, "sim", "--script", scenario, *options)
        return Answer.of(rows + ending(status, remarks, "failed"), remarks)

    def shares(self, folder: Path) -> Answer:
        """In the rows of `judge queues`."""
        cluster = f"{SHARES_NODE.mb}M,{SHARES_NODE.vcores}"
        status, text, remarks = self.run(folder, "queues", "--cluster", cluster, "--json")
        if status != 0:
            return Answer.of(ending(status, remarks, "conf\treject\t-"), remarks)
        leaves = [queue for queue in json.loads(text) if queue["leaf"]]
        row = "conf\taccept\t{path}\t{guaranteed_pct:.4f}\t{max_pct:.4f}\n"
        return Answer.of("".join(row.format(**leaf) for leaf in leaves), remarks)


def ending(status: int, remarks: str, refusal: str) -> str:
    """A last row for a run that failed. A crash must not pass for the refusal of bad input."""
    if status == 0:
        return ""
    orderly = status in (1, 125) and "Sanitizer" not in remarks and "runtime error" not in remarks
    return f"{refusal}\n" if orderly else f"crashed\t{status}\n"
