"""Lab 6. A variant is a stream with three of nine features, and each feature has one bug.

The starter files hold every feature, each under an #ifdef, and no feature's repair. So neither they
nor a classmate's variant show the answer.
"""
import re
from difflib import SequenceMatcher
from random import Random

from weirlab import Lab, Work, Wrong
from weirlab.verbs import Run, search

LAB = Lab("Deadlock hunt", hand_in=["stream.c", "answers.txt"])

# One is taken from each row. The first row's bugs show in `short`, the second's in `long`, and the
# third's only in a search.
FEATURES = [("DUPLICATES", "NARROW_GRANTS", "SYNC"),
            ("FEW_SIGNALS", "WHOLE_RECORDS", "GATHER"),
            ("SLEEP", "PATIENT_SENDS", "PATIENT_GRANTS")]
CREDITS = (6, 7, 8)
WINDOWS = (4, 5)

MOST_EDITS = 250
REFUSALS = 30
RUNS = 24
ADVICE = {
    "receiver-not-ready": "A fragment had no buffer to land in. Is a credit made out of nothing?",
    "send queue is full": "The send queue's places are counted wrongly.",
    "was delivered": "The stream must keep the promises in variant.h.",
    "credit-leaked": "Follow one credit from its spending to its return, down every branch.",
    "credit-withheld": "No credit is lost. What does each end wait for, and can the other know that?",
    "buffer-held": "What must happen before the held buffers are released, and what does that need?",
    "unsignalled": "What frees a place in the send queue?",
    "no-progress": "There is a completion to take. When did it come, and when is an event raised?",
    "": "`weir doctor` on the trace says what each end is waiting for.",
}


def select(text: str, features: set[str]) -> str:
    """Resolves each #ifdef. The only other conditional is a header's guard."""
    kept, conditions = [], []
    for line in text.splitlines(keepends=True):
        if line.startswith("#ifdef "):
            conditions.append(line.split()[1] in features)
        elif conditions and line.startswith("#else"):
            conditions[-1] = not conditions[-1]
        elif conditions and line.startswith("#endif"):
            conditions.pop()
        elif all(conditions):
            kept.append(line)
    return "".join(kept)


def shape(files: dict[str, str], features: set[str], credits: int, window: int) -> None:
    for name in "variant.h", "stream.h", "stream.c", "main.c":
        files[name] = select(files[name], features)
    for name, size in ("CREDITS", credits), ("WINDOW", window), ("MOST_FRAGMENTS", credits - 1):
        files["variant.h"] = re.sub(rf"define {name} \d", f"define {name} {size}", files["variant.h"])


@LAB.varies
def vary(files: dict[str, str], dice: Random) -> None:
    # Of Random's methods, only random() is promised to give the same in every Python.
    def roll(sides: int) -> int:
        return int(dice.random() * sides)

    shape(files, {row[roll(len(row))] for row in FEATURES}, CREDITS[roll(len(CREDITS))],
          WINDOWS[roll(len(WINDOWS))])
    files["stream.c"] = files["stream.c"].replace("VARIANT_STAMP", f"{roll(2**32):08x}")


def defined(work: Work, name: str) -> int:
    found = re.search(rf"define {name} (\d+)", work.starter["variant.h"])
    return int(found[1]) if found else 0


def lengths(work: Work, workload: str) -> list[int]:
    (records,) = re.findall(rf'{{"{workload}", "(\w+)"', work.starter["main.c"])
    return [defined(work, "MOST_FRAGMENTS") if size == "L" else int(size) for size in records]


def tokens(source: str) -> list[str]:
    return re.findall(r"\w+|\S", re.sub(r"/\*.*?(\*/|$)|//[^\n]*", " ", source, flags=re.DOTALL))


def must_be_a_repair(work: Work) -> None:
    given, mended = work.starter["stream.c"], work.text("stream.c")
    own, other = (re.findall(r"variant ([0-9a-f]{8})", text) for text in (given, mended))
    if other and other[0] != own[0]:
        raise Wrong(f"stream.c says that it is variant {other[0]}, but this student's is {own[0]}. "
                    "It must be started and graded with the same id, and the same secret if any.")
    before, after = tokens(given), tokens(mended)
    edits = abs(len(after) - len(before))
    if edits <= MOST_EDITS:
        same = sum(block.size for block in SequenceMatcher(None, before, after, False).get_matching_blocks())
        edits = len(before) + len(after) - 2 * same
    if edits > MOST_EDITS:
        raise Wrong(f"This is a rewrite, and not a repair: {edits} tokens were added or removed, and "
                    f"{MOST_EDITS} may be. Comments and layout are free.")


def ship(work: Work, workload: str) -> Run:
    run = Run(work, workload, f"./ship {workload}")
    run.must_end_well(ADVICE, "credits")
    fragments, grants = (len(run.find("wc-made", rank=rank, receive=True)) for rank in (1, 0))
    if fragments < sum(lengths(work, workload)) or "records were delivered" not in run.output:
        run.fail(f"./ship {workload} ends before all its fragments have crossed the QP and been delivered.")
    if not run.find("flow") or any(record["rnr_retry"] for record in run.find("attributes")):
        run.fail("The credits must stay, with their marks, and rnr_retry must stay 0.")
    if 3 * grants > 2 * fragments:
        run.fail(f"It ends, but {fragments} fragments now take {grants} credit messages, and may take two "
                 "for every three. Credits must still go home in batches whenever that is safe.")
    return run


def must_send_whole_records(work: Work, run: Run) -> None:
    left = [record["value"] for record in run.find("credit", rank=0, ledger="credits", why="send")]
    first = 0
    for number, length in enumerate(lengths(work, "long"), 1):
        if first >= len(left) or left[first] + 1 < length:
            run.fail(f"Record {number} is begun without credits for all of it. See WHOLE_RECORDS.", "credits")
        first += length


def must_sleep_soundly(work: Work) -> None:
    """A short search may miss the race, so these runs steer for it."""
    run = ship(work, "mixed")
    for rank in 0, 1:
        if not run.find("notify", rank=rank, step="taken"):
            run.fail(f"It ends, but rank {rank} no longer sleeps when it has nothing to do. See SLEEP.")
        late = [f"rank {rank} ibv_req_notify_cq@{call}=1ms" for call in (1, 2, 3)]
        Run(work, "late", "./ship mixed", f"When rank {rank} is slow to arm", late).must_end_well(ADVICE)


def must_be_patient(work: Work, feature: str, rank: int, first: int) -> None:
    """Refuses a rank's posts for a while, from its `first`."""
    run = Run(work, "refused", "./ship short", f"When rank {rank}'s posts are refused for a while",
              [f"fault no-buffer rank={rank} nth={first + nth}" for nth in range(REFUSALS)])
    run.must_end_well(ADVICE, "credits")
    if not (refusals := run.find("refusal", rank=rank)):
        run.fail(f"Rank {rank} makes too few posts for the credits to go round.", "credits")
    start = refusals[0]["t"]
    end = min((post["t"] for post in run.find("post-send", rank=rank) if post["t"] > start), default=start)
    made, taken = ([wc["t"] for wc in run.find(kind, rank=rank)] for kind in ("wc-made", "wc"))
    waiting = sum(t < (start + end) / 2 for t in made) > sum(t <= start for t in taken)
    if waiting and not any(start < t < end for t in taken):
        run.fail(f"It ends, but while its posts are refused, rank {rank} leaves completions in its CQ. "
                 f"See {feature}.")


@LAB.part("A prediction is made", points=1)
def predicted(work: Work) -> None:
    work.answers().choice("prediction", list("123456"))


@LAB.part("Short records are delivered", points=3)
def short(work: Work) -> None:
    must_be_a_repair(work)
    work.compile("ship", "main.c", "link.c", "stream.c")
    ship(work, "short")


@LAB.part("Long records are delivered", points=3, needs=short)
def long(work: Work) -> None:
    run = ship(work, "long")
    posts, signalled = len(run.find("post-send", rank=0)), len(run.find("post-send", rank=0, signalled=True))
    if defined(work, "FEW_SIGNALS") and 4 * signalled > 3 * posts:
        run.fail(f"It ends, but {signalled} of {posts} sends are signalled. See FEW_SIGNALS. Once the "
                 "queue is full, how many places does each completion free, and what does your rule do then?")
    if defined(work, "WHOLE_RECORDS"):
        must_send_whole_records(work, run)


@LAB.part("It survives a search, with refused posts", points=3, needs=long)
def searched(work: Work) -> None:
    search(work, "./ship mixed", RUNS, ["no-buffer rate=0.3"], ADVICE, "credits")
    if defined(work, "SLEEP"):
        must_sleep_soundly(work)
    for rank, feature in enumerate(("PATIENT_SENDS", "PATIENT_GRANTS")):
        if defined(work, feature):
            for first in 1, 2, 3:  # Which of them has a completion waiting depends on the variant.
                must_be_patient(work, feature, rank, first)
