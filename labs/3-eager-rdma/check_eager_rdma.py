"""Lab 3's figures come from ping.weir, and the student's slot is judged by running ring.c."""
import re

from weirlab import Lab, Outcome, Work, Wrong
from weirlab.sweeps import must_be_near, sweep

LAB = Lab("Eager RDMA and relaxed ordering", hand_in=["answers.txt", "slot.h"])

WRITES = 12  # In ring.c.
# The device's answers to its choice of placement.
PLACEMENTS = {
    1: "When the last byte of a write lands first, which of the others does it vouch for?",
    2: "Here both ends of a write land before its middle.",
}
ALL_OLD = "payload[0..223]"
SWAPPED_LAP = 4  # In ring.c, lap 3's payload with two words swapped.


@LAB.part("A prediction is made", points=1)
def predicted(work: Work) -> None:
    work.answers().choice("prediction", ("2003", "modern", "same"))


@LAB.part("The ring's saving is measured on both profiles", points=2)
def saves(work: Work) -> None:
    for profile in "2003", "modern":
        given = work.answers().time_ns(f"saving_{profile}")
        by_send, by_ring = sweep(work, "ping.weir", {"ring_slots": [0, 16]}, f"--set=profile={profile}")
        saving = by_send["latency_ns"] - by_ring["latency_ns"]
        must_be_near(f"saving_{profile}", given, saving, 0.02 * by_send["latency_ns"],
                     "Compare the same size with and without a ring, by latency and not by total time.",
                     "It is a difference of two one-way latencies, both on that profile.")


def goes_by_ring(work: Work, size: int, *options: str) -> bool:
    # A message above eager_limit sends its small announcements by ring, but not its data.
    settings = "--set=eager_limit=64k", *options
    point = sweep(work, "ping.weir", {"size": [min(size, 65536)]}, *settings)[0]
    return bool(point["ring_writes"] > point["messages"] / 2)


@LAB.part("The limits of a slot are found", points=2)
def fits(work: Work) -> None:
    longest, slot = work.answers().size("longest"), work.answers().size("slot_bytes")
    if not goes_by_ring(work, longest):
        raise Wrong(f"The data of a {longest}-byte message does not go by ring write. A slot holds more "
                    "than the payload.")
    if goes_by_ring(work, longest + 1):
        raise Wrong(f"A message of {longest} bytes goes by ring write, but so does a longer one.")
    if not goes_by_ring(work, 1024, f"--set=ring_slot_bytes={slot}"):
        raise Wrong(f"A message of 1 KiB does not fit a slot of {slot} bytes. How much of the default "
                    "slot was not payload?")
    if goes_by_ring(work, 1024, f"--set=ring_slot_bytes={slot - 8}"):
        raise Wrong(f"A slot of {slot} bytes will do, but so will a smaller one.")


def must_pass(outcome: Outcome, torn: str) -> None:
    said = re.search(r"^ring: .*", outcome.out, re.MULTILINE)
    if outcome.status == 0 and said:
        return
    if not said:
        raise Wrong(f"./ring ended with status {outcome.status}. {outcome.err.strip()[:300]}")
    if "before it was sent" in said[0]:
        hint = "What does the slot hold when the receiver starts to poll it?"
    elif "not accepted" in said[0]:
        hint = "Do slot_seal() and slot_ready() agree, whatever the payload is?"
    elif f"on lap {SWAPPED_LAP}," in said[0]:
        hint = "This payload has the same bytes in another order as the one before it in the slot."
    else:
        hint = torn
    raise Wrong(f"{said[0]}.\n{hint}")


@LAB.part("No torn message is accepted from the simulated device", points=3)
def survives_device(work: Work) -> None:
    work.compile("ring", "-O1", "ring.c")
    for placement, hint in PLACEMENTS.items():
        choices = "".join(f"rank 0 placement@{nth}={placement}\n" for nth in range(1, WRITES + 1))
        work.write("torn.schedule", f"weir-schedule 1\ncommand ./ring relaxed\nstall 5s\n{choices}")
        outcome = work.weir("exec", "--schedule", "torn.schedule")
        if outcome.status != 0:
            work.keep("torn.schedule")
        must_pass(outcome, hint)


@LAB.part("Nor whichever stretch of the slot lands first or last", points=2, needs=survives_device)
def survives_any(work: Work) -> None:
    outcome = work.run("./ring", "stretches")
    if ALL_OLD in outcome.out:
        question = "What was in the slot before agrees with itself. What ties it to the lap that you see?"
    else:
        question = "Does your test depend on every byte of the payload?"
    must_pass(outcome, f"The simulator tries a few orders, but verbs allows all. {question}")
