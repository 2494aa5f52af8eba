"""Lab 4 runs the student's MPI code over Weir, and the starter's for the size at which it hangs."""
import json
import os
import shutil
from typing import Any

from weirlab import Lab, Work, Wrong
from weirlab.errors import Unable
from weirlab.sweeps import sweep
from weirlab.work import EXIT_MACHINE, last_lines

LAB = Lab("Eager, rendezvous and unexpected messages", hand_in=["answers.txt", "exchange.c"])

LONGEST_ROW = 1 << 24  # In halo.c.
SIZES = 8, 1 << 20
# MPI may treat any send as synchronous, so a correct program still works when every one is.
UNBUFFERED = "-DMPI_Send=MPI_Ssend", "-DMPI_Isend=MPI_Issend"


def build(work: Work, program: str, source: str, *options: str) -> None:
    if not shutil.which("mpicc"):
        raise Unable("cannot find mpicc; install libopenmpi-dev")
    for command in ((*options, "-c", source, "-o", "exchange.o"),
                    ("halo.c", "requests.c", "exchange.o", "-o", program)):
        outcome = work.run("mpicc", "-I.", *command)
        if outcome.status != 0:
            raise Wrong("It does not compile:\n" + "\n".join(outcome.err.splitlines()[:12]))


def mpirun(work: Work, ranks: int, *command: object) -> tuple[Any, str]:
    """The verdict, and what the program printed. libfabric pins no memory, and needs no device."""
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    outcome = work.weir("mpirun", "--json", "--nic=ofi", "--stall=200ms", "--set=trace=full", "-o",
                        f"{ranks}-ranks.trace", "--", *as_root, "--bind-to", "none", "--mca",
                        "mpi_yield_when_idle", "1", "-n", ranks, *command)
    if outcome.status == EXIT_MACHINE or not outcome.out:
        raise Unable(last_lines(outcome.err))
    return json.loads(outcome.out), outcome.err


@LAB.part("A prediction is made", points=1)
def predicted(work: Work) -> None:
    work.answers().choice("prediction", ("finish", "hang"))


@LAB.part("The longest row that works is found", points=2)
def threshold(work: Work) -> None:
    longest = work.answers().size("longest_row")
    if not 1 <= longest < LONGEST_ROW:
        raise Wrong(f"'longest_row' must be from 1 to {LONGEST_ROW - 1}.")
    work.write("unchanged.c", work.starter["exchange.c"])
    build(work, "unchanged", "unchanged.c")
    verdict, printed = mpirun(work, 2, "./unchanged", longest, longest + 1)
    if verdict["verdict"] == "ok":
        raise Wrong(f"Rows of {longest} bytes work, but so do longer ones. Narrow it down to the byte.")
    if verdict["cause"] != "application-wait":
        raise Unable(f"the unchanged program did not run: {verdict['summary']}\n{last_lines(printed)}")
    if f"rows of {longest} bytes: right" not in printed:
        raise Wrong(f"With rows of {longest} bytes it hangs. What else travels in an eager message?")


def finishes(work: Work, size: int, *options: str) -> bool:
    return bool(sweep(work, "results.weir", {"size": [size]}, *options)[0]["verdict"] == "ok")


@LAB.part("The memory for unexpected messages is accounted for", points=2)
def overflow(work: Work) -> None:
    longest, needed = work.answers().size("longest_result"), work.answers().size("overflow_needed")
    if longest > LONGEST_ROW or not finishes(work, longest):
        raise Wrong(f"With results of {longest} bytes it hangs. A message that is kept costs more than "
                    "its data.")
    if finishes(work, longest + 1):
        raise Wrong(f"Results of {longest} bytes work, but so do longer ones.")
    if not finishes(work, 4096, f"--set=overflow_bytes={needed}"):
        raise Wrong(f"With overflow_bytes={needed}, results of 4 KiB hang. How many are kept at once, "
                    "and what does each cost?")
    if finishes(work, 4096, f"--set=overflow_bytes={needed - 1}"):
        raise Wrong(f"overflow_bytes={needed} is enough, but so is less. Is the summary ever kept?")


def must_exchange(work: Work, ranks: int, if_it_hangs: str) -> None:
    verdict, printed = mpirun(work, ranks, "./halo", *SIZES)
    if "request unfinished" in printed:
        raise Wrong("exchange() returns with a request unfinished. When may a send's buffer be written "
                    "again, and when may a receive's be read?")
    if "WRONG" in printed:
        raise Wrong(f"With {ranks} ranks the halos hold the wrong rows. Which row goes to which "
                    "neighbour, and what tells two messages from one rank apart?")
    if verdict["cause"] == "application-wait":
        work.show(f"{ranks}-ranks.trace")
        raise Wrong(f"With {ranks} ranks it hangs, once no send is buffered. "
                    f"{verdict['summary'].split(', and nothing')[0]}.\n{if_it_hangs}")
    if verdict["verdict"] != "ok" or printed.count(": right") != len(SIZES):
        raise Wrong(f"With {ranks} ranks it does not finish:\n{last_lines(printed)}")


@LAB.part("Two ranks exchange rows of any length", points=3)
def pair(work: Work) -> None:
    work.text("exchange.c")
    build(work, "halo", "exchange.c", *UNBUFFERED)
    must_exchange(work, 2, "What must the other rank do before each of these calls can return?")


@LAB.part("So do three ranks", points=2, needs=pair)
def ring(work: Work) -> None:
    must_exchange(work, 3, "Draw a ring of 3, with an arrow from each rank to the one that it waits for.")
