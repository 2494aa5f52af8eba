"""The simulator, the explorer and the doctor. Each figure is of a whole command, start-up included."""
import os
from pathlib import Path

from .commands import output, peak_mib, result, seconds
from .rows import Row, take_turns

PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-{last}" speed="1Gf" bw="25GBps" lat="1us"/>
</platform>
"""


def ring(ranks: int, messages: int) -> str:
    name = f"ring-{ranks}-{messages}.weir"
    Path(name).write_text(f"ranks {ranks}\nchoices none\nrank all:\nrepeat {messages // ranks}\n"
                          "irecv prev 64\nisend next 64\nwait\nend\n")
    return name


def beside_smpi(ranks: int, rounds: int) -> Row:
    messages = ranks * (512_000 // ranks)
    Path("platform.xml").write_text(PLATFORM.format(last=ranks - 1))
    ours = f"weir run {ring(ranks, messages)} --set trace=flight"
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
    ours = f"weir explore {ring(2, 20)} --jobs 1 --runs 5000"
    got = take_turns({"explore": lambda: 5000 / seconds(ours), "fork": lambda: result("bench-fork")},
                     rounds)
    return [Row("`explore` on one core, 2 ranks and 20 messages", "runs a second", got["explore"],
                "fork and wait", got["fork"], at_least=1)]


def doctor(rounds: int) -> list[Row]:
    sample = 16_000
    output(f"weir run {ring(16, sample)}")
    messages = sample * 10_000_000 // output("weir dump run.trace").count("\n")
    run = f"weir run {ring(16, messages)}"
    output(run)
    # `weir run` ends by calling the doctor, so the run alone is the difference.
    got = take_turns({"both": lambda: seconds(run), "doctor": lambda: seconds("weir doctor run.trace"),
                      "MiB": lambda: peak_mib("weir doctor run.trace")}, rounds)
    alone = [both - doctor for both, doctor in zip(got["both"], got["doctor"])]
    what = "`doctor` on 10 million records"
    return [Row(what, "s", got["doctor"], "the run that wrote them", alone, at_most=1),
            Row(what, "MiB", got["MiB"], "the limit", [256] * rounds, at_most=1)]
