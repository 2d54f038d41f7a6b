"""What every test has: a folder, an environment, commands and clusters.

It must be used only inside `isolate`, whose namespace tells it which processes are the test's.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar
from xml.sax.saxutils import escape

HERE = Path(__file__).resolve().parent
# Most of these JVMs live for seconds, and share few cores.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
# For any one command or condition. Only a failing test waits that long.
PATIENCE_S = 400

Word = str | Path
T = TypeVar("T")


class Failure(Exception):
    pass


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def expect_equal(what: str, got: object, wanted: object) -> None:
    expect(got == wanted, f"{what}: expected {wanted!r}, got {got!r}")


def expect_in(text: str, *parts: str) -> None:
    for part in parts:
        expect(part in text, f"{part!r} is not in:\n{text}")


def wait_for(what: str, look: Callable[[], T | None], patience_s: float = PATIENCE_S) -> T:
    """Returns the first value that is true."""
    deadline = time.monotonic() + patience_s
    while not (value := look()):
        expect(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.05)
    return value


@cache
def kit(part: str) -> Path:
    return Path(subprocess.check_output([HERE / "kit", part], text=True).strip())


def compiled(part: str) -> str:
    return subprocess.check_output([HERE / "compile", part], text=True).strip()


def java_home() -> Path:
    if home := os.environ.get("JAVA_HOME"):
        return Path(home)
    return Path(shutil.which("java") or "java").resolve().parents[1]


def write_settings(file: Path, settings: Mapping[str, object]) -> None:
    file.parent.mkdir(exist_ok=True)
    properties = "".join(
        f"<property><name>{key}</name><value>{escape(str(value))}</value></property>\n"
        for key, value in settings.items()
    )
    file.write_text(f"<configuration>\n{properties}</configuration>\n")


@dataclass(frozen=True)
class Output:
    out: str
    err: str


class Workplace:
    def __init__(self, bobbin: Path, folder: Path, with_hadoop: bool) -> None:
        self.bobbin = bobbin
        self.folder = folder
        folder.chmod(0o755)  # for public resources
        self._temporary = self.subfolder("tmp")
        home = self.subfolder("home")
        path = [java_home() / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        self.env = {
            "LANG": "C.UTF-8",
            "HOME": str(home),
            "TMPDIR": str(self._temporary),
            "JAVA_HOME": str(java_home()),
            # Clients stage their files in the home folder, which Java does not take from HOME.
            "JAVA_TOOL_OPTIONS": f"{QUICK_JVM} -Duser.home={home}",
        }
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
            self.env[name] = f"{os.environ.get(name, '')}:log_path={folder}/sanitizer"
        if with_hadoop:
            path.insert(0, kit("hadoop") / "bin")
            for name in "HADOOP_HOME", "HADOOP_COMMON_HOME", "HADOOP_MAPRED_HOME":
                self.env[name] = str(kit("hadoop"))
        self.env["PATH"] = ":".join(map(str, path))

    def subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir()
        return self.folder / name

    def run(self, *command: Word, status: int = 0) -> Output:
        """Runs it to its end, which must be with that status."""
        with self.running(*command, status=status) as process:
            pass
        return process.output

    def yarn(self, options: Sequence[Word], *command: Word, status: int = 0) -> Output:
        return self.run(self.bobbin, "yarn", *options, "--", *command, status=status)

    @contextlib.contextmanager
    def running(self, *command: Word, status: int = 0) -> Iterator["Process"]:
        """Its standard input stays open, and it may run, until the block ends."""
        process = Process(command, self.folder, self.env)
        try:
            yield process
            expect_equal("exit status", process.finish(), status)
        except BaseException:
            process.abandon()
            raise

    @contextlib.contextmanager
    def cluster(self, *options: Word) -> Iterator[None]:
        """Commands in the block get the variables that a command of `bobbin yarn` would."""
        names = ["BOBBIN_HOME", "HADOOP_CONF_DIR", "YARN_CONF_DIR"]
        hold = f"printenv {' '.join(names)} && exec cat"
        before = self.env
        with self.running(self.bobbin, "yarn", *options, "--", "sh", "-c", hold) as process:
            process.wait_for("the cluster", lambda: process.output.out.count("\n") == len(names))
            self.env = before | dict(zip(names, process.output.out.splitlines()))
            yield
        self.env = before

    def kill_server(self) -> None:
        """Within a cluster's block. Returns when its successor answers."""
        server = int(Path(self.env["BOBBIN_HOME"], "server.lock").read_text().split()[0])
        os.kill(server, signal.SIGKILL)
        wait_for("the server's end", lambda: not Path(f"/proc/{server}").exists())
        answer = json.loads(self.run(self.bobbin, "doctor", "--json").out)
        expect(answer["server_pid"] != server, "the killed server still answers")

    def check_no_sanitizer_spoke(self) -> None:
        """Beside ASan, UBSan ignores log_path; and a localizer does not get these variables."""
        for pattern in "sanitizer.*", "*.err", "server.log":
            for file in self.folder.rglob(pattern):
                text = file.read_text(errors="replace")
                expect(not re.search("Sanitizer|runtime error:", text), f"{file}:\n{text}")

    def check_nothing_is_left(self) -> None:
        expect_equal("files left in TMPDIR", os.listdir(self._temporary), [])
        # A client's own helpers, such as the JVM of a Python driver, end a moment after it.
        with contextlib.suppress(Failure):
            wait_for("them to end", lambda: not self._strays(), patience_s=10)
        expect_equal("processes left", self._strays(), {})

    def end_strays(self) -> None:
        for pid in self._strays():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _strays(self) -> dict[int, str]:
        """The processes in this network namespace that also work in or for this folder."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(process / "ns/net") != os.readlink("/proc/self/ns/net"):
                    continue
                if bytes(self.folder) in (process / "environ").read_bytes():
                    found[int(process.name)] = (process / "cmdline").read_text()[:200]
        return found


class Process:
    """Its output goes to files, so that it never blocks and a failure can show all of it."""

    _count = 0

    def __init__(self, command: Sequence[Word], folder: Path, env: Mapping[str, str]) -> None:
        print("+", shlex.join(map(str, command)), flush=True)
        Process._count += 1
        self._out, self._err = (folder / f"{Process._count}.{kind}" for kind in ("out", "err"))
        with self._out.open("w") as out, self._err.open("w") as err:
            self._child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=out, stderr=err, cwd=folder, env=env
            )

    @property
    def output(self) -> Output:
        return Output(self._out.read_text(errors="replace"), self._err.read_text(errors="replace"))

    def wait_for(self, what: str, look: Callable[[], T | None]) -> T:
        def while_it_runs() -> T | None:
            expect(self._child.poll() is None, f"the command ended before {what}")
            return look()

        return wait_for(what, while_it_runs)

    def finish(self) -> int:
        try:
            self._child.communicate(timeout=PATIENCE_S)
        except subprocess.TimeoutExpired:
            raise Failure(f"the command did not end within {PATIENCE_S} s") from None
        return self._child.returncode

    def abandon(self) -> None:
        self._child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout=10)
        print(self.output.out, *self.output.err.splitlines()[-200:], sep="\n", flush=True)
