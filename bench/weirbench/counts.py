"""Instructions, by callgrind. They have no peer, and do not depend on what else the machine is doing."""
import json
import re
from pathlib import Path

from .commands import output
from .rows import figure, markdown
from .simulation import ring

COUNT_WORK = Path(__file__).parent.parent.parent / "tests/support/count_work.py"
MODES = ("off", "flight", "full")
PATTERNS = {"active": "8 B active message", "matched": "64 B matched put, with its entry and both events",
            "put": "8 B one-sided put", "idle": "Empty progress call, with one ring"}


def instructions(function: str, command: str, under: str = "") -> int:
    text = output(f"{under} {COUNT_WORK} {function} {command}")
    return int(json.loads(re.findall(r"^\{.*", text, re.MULTILINE)[0])["instructions"])


def on_verbs(pattern: str, mode: str) -> float:
    times = 256
    under = f"env WEIR_NIC=verbs WEIR_TRACE={mode} weir exec --"
    return instructions("measured", f"counted {pattern} {times} 1", under) / times


def simulated(mode: str) -> float:
    """The difference between two runs leaves out connecting and closing."""
    ranks, few, many = 16, 32, 288
    short, long = (instructions("weir_fabric_run", f"weir run {ring(ranks, laps)} --set trace={mode}")
                   for laps in (few, many))
    return (long - short) / (ranks * (many - few))


def table() -> str:
    rows = [[what] + [figure(on_verbs(pattern, mode)) for mode in MODES]
            for pattern, what in PATTERNS.items()]
    rows.append(["Simulated 64 B message, with the device, the audit and the scenario"]
                + [figure(simulated(mode)) for mode in MODES])
    return markdown(["Instructions"] + [f"`trace={mode}`" for mode in MODES], rows)
