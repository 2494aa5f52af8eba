"""The cost of recording, beside LTTng-UST recording the same events."""
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .commands import Failure, output, result
from .rows import Row, take_turns


@contextmanager
def lttng_daemon() -> Iterator[tuple[str, str]]:
    """Gives a prefix for commands that use it, and its folder. Root's would be the system's own."""
    with tempfile.TemporaryDirectory() as home:
        prefix = f"env LTTNG_HOME={home} LTTNG_UST_ALLOW_BLOCKING=1"
        if os.geteuid() == 0:
            shutil.chown(home, 65534)
            prefix += " setpriv --reuid=65534 --regid=65534 --clear-groups"
        with subprocess.Popen(f"{prefix} lttng-sessiond --no-kernel --quiet".split()) as daemon:
            try:
                while not os.path.exists(f"{home}/.lttng/lttng-sessiond.pid"):
                    if daemon.poll() is not None:
                        raise Failure("lttng-sessiond did not start")
                    time.sleep(0.05)
                yield prefix, home
            finally:
                daemon.terminate()


def lttng_ns(prefix: str, home: str, mode: str) -> float:
    """A snapshot session is LTTng's flight recorder. A full one blocks, so that it loses nothing."""
    session, channel = (("--snapshot", "--subbuf-size=256k") if mode == "flight" else
                        (f"--output={home}/events", "--subbuf-size=4M --blocking-timeout=inf"))
    for step in (f"create bench {session}", f"enable-channel -u all {channel}",
                 "enable-event -u -c all weir:record", "start"):
        output(f"{prefix} lttng --no-sessiond {step}")
    try:
        return result(f"{prefix} {home}/bench-records {home}/{mode}.wtz lttng {home}")
    finally:
        output(f"{prefix} lttng --no-sessiond destroy bench")
        shutil.rmtree(f"{home}/events", ignore_errors=True)


def weir_ns(home: str, mode: str) -> float:
    try:
        return result(f"bench-records {home}/{mode}.wtz {mode} records")
    finally:
        shutil.rmtree("records", ignore_errors=True)


def compare(prefix: str, home: str, mode: str, rounds: int, times_cheaper: int) -> Row:
    output(f"bench-messages latency 8 200 --set trace={mode}")
    output(f"weir pack run.trace -o {home}/{mode}.wtz")
    os.chmod(f"{home}/{mode}.wtz", 0o644)
    got = take_turns({"weir": lambda: weir_ns(home, mode),
                      "lttng": lambda: lttng_ns(prefix, home, mode)}, rounds)
    return Row(f"Recording one message, `{mode}`", "ns", got["weir"], "LTTng-UST", got["lttng"],
               at_most=1 / times_cheaper)


def measure(rounds: int) -> list[Row]:
    with lttng_daemon() as (prefix, home):
        shutil.copy(shutil.which("bench-records") or "bench-records", home)
        return [compare(prefix, home, "flight", rounds, 15), compare(prefix, home, "full", rounds, 5)]
