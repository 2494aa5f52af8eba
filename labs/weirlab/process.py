"""Runs a command within a submission's limits, and leaves none of its processes behind.

The limits stop accidents, such as a loop that allocates. They are not a sandbox.
"""
import ctypes
import os
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .errors import Unable, Wrong

PR_SET_CHILD_SUBREAPER = 36
MOST_OUTPUT = 64 << 20
MOST_PROCESSES = 256
LOOK_EVERY_S = 0.1


@dataclass
class Limits:
    seconds: float
    memory: int


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def descendants(ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb", buffering=0) as stat:
            parent = stat.read(512).rpartition(b")")[2].split()[1]
            children.setdefault(int(parent), []).append(int(name))
    family = [ancestor]
    for pid in family:
        family += children.pop(pid, [])
    return family[1:]


def resident_bytes(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
    except OSError:
        return 0


def end_descendants() -> None:
    while family := descendants(os.getpid()):
        for pid in family:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in family:
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)


def ends_soon(child: "subprocess.Popen[bytes]") -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(LOOK_EVERY_S)
    return child.returncode is not None


def read_back(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MOST_OUTPUT).decode(errors="replace")


class Runner:
    """One submission's commands, which share its time."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.deadline = time.monotonic() + limits.seconds
        # Orphans become our children, so that they can be counted and ended.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def run(self, argv: Sequence[str], folder: Path, environment: Mapping[str, str],
            patience_s: float) -> Outcome:
        started = time.monotonic()
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            self._enforce_time()
            try:
                child = subprocess.Popen(argv, cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                                         stdout=out, stderr=err, start_new_session=True)
            except OSError as error:
                raise Unable(f"cannot run {argv[0]}: {error.strerror}") from None
            try:
                while not ends_soon(child):
                    self._enforce_time()
                    self._enforce_space([out, err])
                    if time.monotonic() > started + patience_s:
                        raise Wrong(f"Stopped: one run was still busy after {patience_s:g} s. Does something "
                                    "go round for ever, such as messages that answer one another?")
            finally:
                child.kill()
                child.wait()
                end_descendants()
            return Outcome(child.returncode, read_back(out), read_back(err))

    def _enforce_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise Wrong(f"Stopped: the check reached its time limit of {self.limits.seconds:g} s.")

    def _enforce_space(self, outputs: list[IO[bytes]]) -> None:
        family = descendants(os.getpid())
        if sum(map(resident_bytes, family)) > self.limits.memory:
            raise Wrong(f"Stopped: it passed the memory limit of {self.limits.memory / 2**20:g} MiB.")
        if len(family) > MOST_PROCESSES:
            raise Wrong(f"Stopped: it started more than {MOST_PROCESSES} processes.")
        if sum(os.fstat(file.fileno()).st_size for file in outputs) > MOST_OUTPUT:
            raise Wrong(f"Stopped: it printed more than {MOST_OUTPUT >> 20} MiB.")
