"""95% score intervals for counts in a finite pool that was sampled without replacement.

A score interval takes its variance at each candidate value, not at the estimate, so a stratum in
which no fault was seen still counts as uncertain.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

Z = 1.959964


class Tally(NamedTuple):
    """A stratum's size, how many of its inputs were drawn, and how many of those count."""

    size: int
    drawn: int
    hits: int


def count_bounds(tallies: Sequence[Tally]) -> tuple[int, int]:
    """How many inputs count in all strata together. For one stratum this is Wilson's interval."""
    misses = [Tally(size, drawn, drawn - hits) for size, drawn, hits in tallies]
    return _least_count(tallies), sum(tally.size for tally in tallies) - _least_count(misses)


def _least_count(tallies: Sequence[Tally]) -> int:
    known = sum(tally.hits for tally in tallies if tally.drawn == tally.size)
    sampled = [tally for tally in tallies if tally.hits and tally.drawn < tally.size]
    if not sampled:
        return known
    sizes, drawn, hits = np.array(sampled, float).T
    seen, effective = hits / drawn, drawn * (sizes - 1) / (sizes - drawn)

    def likeliest_count(multiplier: float) -> float:
        """The count under the likeliest rates, when a Lagrange multiplier pushes it down."""
        push = multiplier * sizes / effective
        root = np.sqrt(np.maximum((1 + push) ** 2 - 4 * push * seen, 0))
        return float(sizes @ (2 * seen / (1 + push + root)))

    def is_plausible(logarithm: float) -> bool:
        multiplier = math.exp(logarithm)
        return multiplier * (sizes @ seen - likeliest_count(multiplier)) <= Z**2

    least = likeliest_count(math.exp(_last_true(is_plausible, -40, 40)))
    return known + max(math.floor(least), int(hits.sum()))


def _last_true(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(45):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
