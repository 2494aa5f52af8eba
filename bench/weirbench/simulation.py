"""The simulator, the explorer and the doctor. Each figure is of a whole command, start-up included."""
import os
import re
from pathlib import Path

from .commands import Failure, output, result, seconds, usage
from .rows import Row, take_turns

PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-{last}" speed="1Gf" bw="25GBps" lat="1us"/>
</platform>
"""


def ring(ranks: int, laps: int) -> str:
    name = f"ring-{ranks}-{laps}.weir"
    Path(name).write_text(f"ranks {ranks}\nchoices none\nrank all:\nrepeat {laps}\n"
                          "irecv prev 64\nisend next 64\nwait\nend\n")
    return name


def beside_smpi(ranks: int, rounds: int) -> Row:
    """SMPI is told not to time the program's own code or to copy its globals, which is its fastest."""
    messages = 204_800
    Path("platform.xml").write_text(PLATFORM.format(last=ranks - 1))
    ours = f"weir run {ring(ranks, messages // ranks)} --set trace=flight"
    theirs = (f"smpirun -np {ranks} -platform platform.xml --cfg=smpi/simulate-computation:no "
              f"--cfg=smpi/privatization:no ./smpi-ring ring 64 {messages // ranks}")
    got = take_turns({"weir": lambda: messages / seconds(ours),
                      "smpi": lambda: messages / seconds(theirs)}, rounds)
    return Row(f"Simulated 64 B messages, {ranks:,} ranks", "a second", got["weir"],
               "SimGrid SMPI", got["smpi"], at_least=10)


def simulator(rounds: int) -> list[Row]:
    os.symlink(Path(__file__).parent.parent / "programs/mpi.c", "mpi.c")
    output("smpicc -O2 mpi.c -o smpi-ring")
    return [beside_smpi(ranks, rounds) for ranks in (16, 1024)]


def explorer(rounds: int) -> list[Row]:
    runs = 4000
    ours = f"weir explore {ring(2, 10)} --jobs 1 --runs {runs}"
    got = take_turns({"explore": lambda: runs / seconds(ours), "fork": lambda: result("bench-fork")},
                     rounds)
    return [Row("`explore` on one core, 2 ranks and 20 messages", "runs a second", got["explore"],
                "fork and wait", got["fork"], at_least=1)]


def run_writing(records: int, trace: str) -> str:
    """The command for a run whose full trace has that many records, judging by a small one."""
    laps = 500
    output(f"weir run {ring(16, laps)}")
    sample = len(re.findall(r"^ *\d+\.\d+ ", output("weir dump run.trace"), re.MULTILINE))
    if not sample:
        raise Failure("weir dump gave no records")
    return f"weir run {ring(16, laps * records // sample + 1)} -o {trace}"


def doctor(rounds: int) -> list[Row]:
    run = run_writing(10_000_000, "large.trace")
    output(run)
    output(run_writing(1_000_000, "small.trace"))
    got = take_turns({"run": lambda: seconds(run),
                      ("s", "MiB"): lambda: usage("weir doctor large.trace"),
                      ("small s", "small MiB"): lambda: usage("weir doctor small.trace")}, rounds)
    # `weir run` ends by calling the doctor, so the run alone is the difference.
    alone = [both - doctor for both, doctor in zip(got["run"], got["s"], strict=True)]
    what = "`doctor` on 10 million records"
    return [Row(what, "s", got["s"], "the run that wrote them", alone, at_most=1),
            Row(what, "MiB", got["MiB"], "the limit", [256] * rounds, at_most=1),
            Row(what, "s", got["s"], "1 million", got["small s"], at_most=10),
            Row(what, "MiB", got["MiB"], "1 million", got["small MiB"], at_most=10)]


def growth(rounds: int) -> list[Row]:
    def run(ranks: int, laps: int) -> tuple[float, ...]:
        return usage(f"weir run {ring(ranks, laps)} --set trace=flight")

    got = take_turns({("s", "MiB"): lambda: run(100, 100),
                      ("ranks s", "ranks MiB"): lambda: run(1000, 100),
                      ("messages s", "messages MiB"): lambda: run(100, 1000)}, rounds)
    return [Row(f"A simulation with ten times the {what}", unit, got[f"{what} {unit}"],
                "100 ranks, 100 messages each", got[unit], at_most=10)
            for what in ("ranks", "messages") for unit in ("s", "MiB")]
