"""A row of the table: Weir and a peer measured in turns, and the ratio of the two."""
import random
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

# A measure that gives several figures has a name for each.
Measures = dict[str | tuple[str, ...], Callable[[], float | tuple[float, ...]]]
Samples = dict[str, list[float]]


def take_turns(measures: Measures, rounds: int) -> Samples:
    """Each round measures everything once, and the order flips, so that drift favours nobody."""
    samples: Samples = {}
    for number in range(rounds):
        for names, measure in list(measures.items())[::-1 if number % 2 else 1]:
            got = measure()
            for name, value in zip(names if isinstance(names, tuple) else (names,),
                                   got if isinstance(got, tuple) else (got,), strict=True):
                samples.setdefault(name, []).append(value)
        latest = ", ".join(f"{name} {figure(values[-1])}" for name, values in samples.items())
        print(f"  round {number + 1}: {latest}", file=sys.stderr, flush=True)
    return samples


def figure(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:#.3g}"


def interval(values: list[float]) -> tuple[float, float]:
    """The median's 95% confidence interval, by bootstrap."""
    dice = random.Random(1)
    medians = sorted(statistics.median(dice.choices(values, k=len(values))) for _ in range(2000))
    return medians[50], medians[-51]


@dataclass
class Row:
    """The ratio is Weir's figure over the peer's, taken within each round."""
    what: str
    unit: str
    ours: list[float]
    peer: str
    theirs: list[float]
    at_most: float | None = field(default=None, kw_only=True)
    at_least: float | None = field(default=None, kw_only=True)

    def meets(self, ratio: float) -> bool:
        return ((self.at_most is None or ratio <= self.at_most)
                and (self.at_least is None or ratio >= self.at_least))

    def cells(self) -> list[str]:
        ratios = [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]
        ratio = statistics.median(ratios)
        low, high = interval(ratios)
        result = "met" if self.meets(ratio) else "**missed**"
        if self.meets(low) != self.meets(high):
            result += ", within the noise"
        target = f"≤ {self.at_most:.3g}" if self.at_most else f"≥ {self.at_least:.3g}"
        return [self.what, f"{figure(statistics.median(self.ours))} {self.unit}".rstrip(),
                f"{self.peer}: {figure(statistics.median(self.theirs))}",
                f"{figure(ratio)} ({figure(low)} to {figure(high)})", target, result]


def markdown(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, ["---"] * len(heads), *rows])


def table(rows: list[Row]) -> str:
    return markdown(["What", "Weir", "Beside", "Ratio (95% interval)", "Target", "Result"],
                    [row.cells() for row in rows])
