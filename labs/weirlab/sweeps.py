"""For checks that compare a student's figures with those of `weir sweep`."""
from collections.abc import Mapping, Sequence
from typing import Any

from .errors import Wrong
from .work import Work

Point = dict[str, Any]


def sweep(work: Work, scenario: str, vary: Mapping[str, Sequence[object]], *options: object) -> list[Point]:
    """The points of `weir sweep --json`, with the first key of `vary` changing fastest."""
    varied = [f"--vary={key}={','.join(map(str, values))}" for key, values in vary.items()]
    points: list[Point] = work.weir_json("sweep", scenario, *varied, *options)["points"]
    for point in points:
        if point["verdict"] == "refused":
            raise Wrong(f"Weir refuses this: {point['summary']}")
    return points


def must_be_near(key: str, given: float, measured: float, within: float, low: str, high: str) -> None:
    """Says in which direction a figure is off, with the hint for that direction."""
    if abs(given - measured) > within:
        raise Wrong(f"'{key}' is too low. {low}" if given < measured else f"'{key}' is too high. {high}")
