"""Lab 2's right answers are whatever the starter's scenarios measure."""
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from weirlab import Lab, Work, Wrong
from weirlab.sweeps import must_be_near, sweep

LAB = Lab("Credits and the bandwidth-delay product", hand_in=["answers.txt"])

FULL = 0.95  # Of the bandwidth that plenty of credits give.
PLENTY = 256
PROMPT = ("--set=credit_window=1", f"--set=credit_reserve={PLENTY}")


def bandwidths(work: Work, scenario: str, credits: Sequence[int], *options: str) -> list[float]:
    points = sweep(work, scenario, {"credits": credits}, *options)
    return [point["bandwidth_bytes_per_s"] or 0 for point in points]


@cache
def link_rate(work: Work) -> float:
    return bandwidths(work, "stream.weir", [PLENTY])[0]


@cache
def messages_in_round_trip(work: Work) -> tuple[float, float]:
    """How many fit into it at the link's rate, and how long it is in nanoseconds."""
    point = sweep(work, "stream.weir", {"credits": [1]})[0]
    return link_rate(work) / point["bandwidth_bytes_per_s"], 1e9 / point["messages_per_s"]


def credits_in(work: Work, key: str) -> int:
    credits = work.answers().integer(key)
    if not 1 <= credits <= PLENTY:
        raise Wrong(f"'{key}' is {credits}. Look between 1 and {PLENTY}.")
    return credits


def must_fill(work: Work, scenario: str, credits: int, hint: str, *options: str) -> None:
    share = bandwidths(work, scenario, [credits], *options)[0] / link_rate(work)
    if share < FULL:
        name = f"{'tuned' if options else Path(scenario).stem}-{credits}"
        work.weir("run", scenario, f"--set=credits={credits}", *options, "-o", f"{name}.trace")
        work.weir("draw", "credits", f"{name}.trace", "--from=500us", "--to=1ms", "-o", f"{name}.svg")
        work.keep(f"{name}.svg", f"{name}.trace")
        withheld = work.weir_json("dump", f"{name}.trace", "--kind", "withhold")
        if any(record.get("ledger") == "allowance" for record in withheld) and options:
            hint = "Credit messages waited for an allowance. How many of them are on their way at once?"
        raise Wrong(f"{credits} credits give {share:.1%} of the link's rate, under {FULL:.0%}. {hint}")


def must_be_fewest(work: Work, scenario: str, credits: int, hint: str, *options: str) -> None:
    # Bandwidth does not always rise with credits, so every smaller number is tried.
    for first in range(1, credits, 16):
        fewer = range(first, min(first + 16, credits))
        if max(bandwidths(work, scenario, fewer, *options)) >= FULL * link_rate(work):
            raise Wrong(f"{credits} credits fill the link, but so do fewer. {hint}")


@LAB.part("A prediction is made", points=1)
def predicted(work: Work) -> None:
    work.answers().number("prediction")


@LAB.part("The link's rate and a credit's round trip are measured", points=2)
def measured(work: Work) -> None:
    rate, trip = work.answers().rate("link_rate"), work.answers().time_ns("round_trip")
    must_be_near("link_rate", rate, link_rate(work), 0.03 * link_rate(work),
                 "Had the curve stopped rising?",
                 "Is it in bytes, and measured on this scenario's own profile?")
    real_trip = messages_in_round_trip(work)[1]
    must_be_near("round_trip", trip, real_trip, 0.05 * real_trip,
                 "A credit must get there and come back before it can be spent again.",
                 "Time one credit from one post to the next. Latency also counts the wait for it.")


@LAB.part("The bandwidth-delay product follows from them", points=1, needs=measured)
def multiplied(work: Work) -> None:
    product = messages_in_round_trip(work)[0]
    hint = "Rate times round trip gives bytes. A credit pays for a whole message."
    must_be_near("product", work.answers().number("product"), product, 0.1 * product, hint, hint)


@LAB.part("The smallest window is found, for the default settings", points=2)
def by_default(work: Work) -> None:
    credits = credits_in(work, "default_credits")
    must_fill(work, "stream.weir", credits, "Where do credits spend time, besides on the wire?")
    must_be_fewest(work, "stream.weir", credits, "Try every number, and not only powers of two.")


@LAB.part("Credits go home soon enough for the smallest window of all", points=2)
def tuned(work: Work) -> None:
    credits = credits_in(work, "tuned_credits")
    options = [f"--set={key}={work.answers().integer('tuned_' + key)}"
               for key in ("credit_window", "credit_reserve")]
    must_fill(work, "stream.weir", credits,
              "Either credits wait at the receiver, or there are too few for the round trip.", *options)
    must_be_fewest(work, "stream.weir", credits, "How close to your product can you get?", *PROMPT)


@LAB.part("The window covers a receiver that computes", points=2)
def busy(work: Work) -> None:
    credits = credits_in(work, "busy_credits")
    must_fill(work, "busy.weir", credits,
              "The sender runs dry while the receiver computes. Its pause is only part of a credit's "
              "round trip.")
    must_be_fewest(work, "busy.weir", credits, "Each spare credit is a pinned buffer, for every peer.")
