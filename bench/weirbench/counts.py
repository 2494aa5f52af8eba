"""Instructions, by callgrind. They have no peer, and do not depend on what else the machine is doing."""
import json
import re
from collections import Counter
from pathlib import Path

from .commands import output
from .rows import figure, markdown
from .simulation import ring

COUNT_WORK = Path(__file__).parent.parent.parent / "tests/support/count_work.py"
MODES = ("off", "flight", "full")
PATTERNS = {"active": "8 B active message", "matched": "64 B matched put, with its entry and both events",
            "put": "8 B one-sided put", "idle": "Empty progress call, with one ring"}


def instructions(function: str, command: str, under: str = "") -> Counter[str]:
    """By source folder."""
    text = output(f"{under} {COUNT_WORK} {function} {command}")
    return Counter(json.loads(re.findall(r"^\{.*", text, re.MULTILINE)[0])["folders"])


def on_verbs(pattern: str, mode: str) -> float:
    times = 256
    under = f"env WEIR_NIC=verbs WEIR_TRACE={mode} weir exec --"
    return instructions("measured", f"counted {pattern} {times} 1", under).total() / times


def simulated() -> list[list[str]]:
    """The difference between two runs leaves out connecting and closing."""
    ranks, few, many = 16, 32, 288
    short, long = (instructions("weir_fabric_run", f"weir run {ring(ranks, laps)} --set trace=flight")
                   for laps in (few, many))
    extra, messages = long - short, ranks * (many - few)
    shares = [(f"`{folder}`", count) for folder, count in extra.most_common() if count > extra.total() / 100]
    return [[name, figure(count / messages), f"{count / extra.total():.0%}"]
            for name, count in [*shares, ("All", extra.total())]]


def tables() -> list[str]:
    real = [[what] + [figure(on_verbs(pattern, mode)) for mode in MODES]
            for pattern, what in PATTERNS.items()]
    return [markdown(["Instructions, at both ends"] + [f"`trace={mode}`" for mode in MODES], real),
            markdown(["A simulated 64 B message", "Instructions", "Share"], simulated())]
