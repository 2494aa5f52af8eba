"""Running a benchmark's programs, and reading a number from what they print."""
import re
import shlex
import socket
import subprocess
import time
from pathlib import Path

LONGEST_RUN_S = 120


class Failure(Exception):
    """A program failed, or did not print its figure."""


def output(command: str) -> str:
    done = subprocess.run(shlex.split(command), capture_output=True, text=True, check=False,
                          stdin=subprocess.DEVNULL, timeout=LONGEST_RUN_S)
    if done.returncode:
        raise Failure(f"'{command}' gave status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def number(text: str, pattern: str) -> float:
    found = re.search(pattern, text, re.MULTILINE)
    if not found:
        raise Failure(f"no '{pattern}' in:\n{text}")
    return float(found[1])


def result(command: str) -> float:
    """Of one of the programs in bench/programs."""
    return number(output(command), r"^result (\S+)")


def column(text: str, row: str, index: int) -> float:
    """From the line of a peer's table that begins with `row`, which is column 0."""
    return number(text, rf"^\s*{row}(?:\s+\S+){{{index - 1}}}\s+(\S+)")


def seconds(command: str) -> float:
    start = time.perf_counter()
    output(command)
    return time.perf_counter() - start


def usage(command: str) -> tuple[float, ...]:
    """Seconds, and the most memory in MiB."""
    start = time.perf_counter()
    text = output(f"time -f 'peak %M' {command}")
    return time.perf_counter() - start, number(text, r"^peak (\d+)") / 1024


def is_listening(port: int) -> bool:
    """Asks the kernel, since a server would take a trial connection for its client."""
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    return bool(re.search(rf":{port:04X} 0+:0000 0A ", tables))


def served(server: str, client: str) -> str:
    """Runs both, with PORT replaced by a free one, and gives what the client printed."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(shlex.split(server.replace("PORT", str(port))),
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not is_listening(port):
                if process.poll() is not None:
                    raise Failure(f"'{server}' gave status {process.returncode}")
                time.sleep(0.01)
            text = output(client.replace("PORT", str(port)))
            process.wait(LONGEST_RUN_S)
            return text
        finally:
            process.terminate()
