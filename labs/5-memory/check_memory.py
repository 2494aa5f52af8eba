"""Lab 5's figures are measured on the starter's scenarios, and the design is run at full scale."""
import re
from collections.abc import Sequence

from weirlab import Lab, Work, Wrong
from weirlab.sweeps import must_be_near, sweep

LAB = Lab("Memory at scale", hand_in=["answers.txt"])

# The handout's big machine, and its demands on a design.
JOB_RANKS, NODE_RANKS = 100_000, 128
RANKS, MOST_MEMORY, MOST_NS = 1024, 1 << 20, 1_000_000
TUNABLE = ("credits", "credit_window", "credit_reserve", "srq", "srq_buffers", "srq_low", "srq_budget",
           "srq_share", "eager_limit", "fragment_bytes", "rnr_timer")


def memory(work: Work, scenario: str, ranks: Sequence[int], *options: str) -> list[int]:
    return [point["receive_memory_bytes"] for point in sweep(work, scenario, {"ranks": ranks}, *options)]


def per_peer(work: Work) -> int:
    one, two = memory(work, "gather.weir", [2, 3])
    return two - one


@LAB.part("A prediction is made", points=1)
def predicted(work: Work) -> None:
    work.answers().size("prediction")


@LAB.part("The cost of a peer is found", points=2)
def peer(work: Work) -> None:
    given, cost = work.answers().size("per_peer"), per_peer(work)
    must_be_near("per_peer", given, cost, 0.005 * cost,
                 "Have you counted both lanes, the buffers for credit messages, and the headers?",
                 "It is what rank 0 gains when one more rank joins gather.weir, with its own settings.")


@LAB.part("It is scaled up to a node of a large job", points=1, needs=peer)
def node(work: Work) -> None:
    given, cost = work.answers().size("per_node"), per_peer(work) * (JOB_RANKS - 1) * NODE_RANKS
    must_be_near("per_node", given, cost, 0.03 * cost,
                 "Each of the node's ranks has its own buffers for every peer. Did you give a unit?",
                 "Count only the buffers that lie on this one node.")


@LAB.part("It is known when sharing pays", points=2)
def crossover(work: Work) -> None:
    ranks = work.answers().integer("crossover")
    chosen = work.answers().choice("neighbours", ("per-peer", "shared"))
    if not 3 <= ranks <= 256:
        raise Wrong("'crossover' is out of range. Look between 3 and 256 ranks.")
    own, shared = (memory(work, "gather.weir", [ranks - 1, ranks], f"--set=srq={srq}")
                   for srq in ("off", "on"))
    if shared[1] >= own[1]:
        raise Wrong(f"With {ranks} ranks the shared queues still take more. Is a rank its own peer?")
    if shared[0] < own[0]:
        raise Wrong(f"With {ranks} ranks the shared queues take less, but they do with fewer too.")
    # Every rank of this scenario is like every other, so a small job shows what a large one would.
    own, shared = (memory(work, "neighbours.weir", [16], f"--set=srq={srq}") for srq in ("off", "on"))
    if chosen != ("per-peer" if own < shared else "shared"):
        raise Wrong("'neighbours' is not what the runs show. How many peers does a rank of "
                    "neighbours.weir connect to?")


def design_options(work: Work) -> list[str]:
    words = re.sub(r"\s*=\s*", "=", work.answers().text("design")).replace(",", " ").split()
    for word in words:
        if word.partition("=")[0].lower() not in TUNABLE or "=" not in word:
            raise Wrong(f"'{word[:40]}' is not KEY=VALUE with one of these keys: {', '.join(TUNABLE)}.")
    return [f"--set={word}" for word in words]


@LAB.part("The design fits the memory at 1,024 ranks", points=1)
def fits(work: Work) -> None:
    # From small jobs, since one that is far over the budget might not fit into this machine.
    one, two = memory(work, "gather.weir", [2, 3], *design_options(work))
    needed = one + (two - one) * (RANKS - 2)
    if needed > MOST_MEMORY:
        hint = ("Memory that grows with the number of peers is hard to fit." if two > one else
                "It is the number of buffers times their size, on each lane.")
        raise Wrong(f"Rank 0 needs {needed / 1024:,.0f} KiB, and may have {MOST_MEMORY // 1024:,}. {hint}")


@LAB.part("It absorbs the burst, and in time", points=3, needs=fits)
def absorbs(work: Work) -> None:
    point = sweep(work, "gather.weir", {"ranks": [RANKS]}, *design_options(work))[0]
    if point["verdict"] != "ok":
        raise Wrong(f"The gather does not finish: {point['summary']}")
    if point["rnr"]:
        raise Wrong(f"Senders found no receive {point['rnr']:,} times. A burst needs many buffers. "
                    "How much of each buffer does a message use?")
    if point["time_ns"] > MOST_NS:
        raise Wrong(f"The gather takes {point['time_ns'] / 1e6:.2f} ms, and may take {MOST_NS / 1e6:g}. "
                    "What must rank 0 do for each new peer, and for each message above eager_limit?")
