"""Bounds on the change in the population from which the inputs were drawn independently.

The bettors of `sequential` now pass every input, since the share of disagreements is uncertain too.
Where the models agree, the outcome is 0 without a label. A stake reads which of the earlier inputs
were disagreements, and no label. So it is fixed before its input is seen, which keeps each bet
fair, and wealth still rises with every outcome, which lets a missing label count at its worst.

Inputs that are added later join the end of that walk, and leave the bets before them as they were.
So however often a set grows, there is one walk, and one chance of a lucky pass.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from faultfirst.core.arrays import Array, Bools, Floats, Ints
from faultfirst.gates.sequential import (
    MOST_AT_STAKE,
    VARIANCE,
    Interval,
    Outcomes,
    Risks,
    last_true,
    within,
)

# Of the capital, from the meekest bettor up. The meekest decides close calls, and the others save
# labels on clear ones.
_SHARES = np.array([0.55, 0.15, 0.15, 0.15])
_BOLD = 0.7  # About Kelly's stake against a ruined candidate.
_STAGE_GROWTH = 1.2
# Only bold bets can decide a small set, and they lose much if it has to grow. So one more bettor
# waits for that.
_SMALL_SET, _RESERVE, _BOLDEST_RESERVE = 1000, 0.05, 0.5
_PRIOR_DISAGREEMENTS = 0.5
_HOPE = 1.5  # In standard errors: how far the outcomes to come may beat those so far.
_MARGIN = 1.15  # A forecast that is a little short would cost the user another round.
_MOST_INPUTS = 10**7
_MOST_STEPS, _GRID = 20_000, 512  # A longer walk is looked at only at the end of each stage.


class Growth(NamedTuple):
    """The order in which a set came together: draw by draw, and at random within each."""

    places: Ints
    earlier: tuple[int, ...]  # The sizes that the set has had.

    @classmethod
    def of(cls, draws: Ints | None, order_within: Callable[[Ints], Ints]) -> "Growth | None":
        """From each row's draw, and a function that shuffles rows. None if there was one draw."""
        if draws is None or len(numbers := np.unique(draws)) == 1:
            return None
        parts = [order_within(np.flatnonzero(draws == number)) for number in numbers]
        sizes = np.cumsum(list(map(len, parts)))
        return cls(np.argsort(np.concatenate(parts)), tuple(sizes[:-1].tolist()))

    def at(self, rows: Ints) -> "Growth":
        return self._replace(places=self.places[rows])


@dataclass(frozen=True)
class Sample:
    """`places` tells where the disagreements stand in the random order of all the `inputs`."""

    outcomes: Outcomes
    places: Ints
    inputs: int
    earlier: tuple[int, ...] = ()  # Where earlier sets ended in that order.
    growth: Growth | None = None  # Of the same disagreements.
    # Each outcome's likely square, as a multiple of a classifier's. It must read no label.
    spreads: Floats | None = None

    @cached_property
    def as_grown(self) -> "tuple[Ints, Sample] | None":
        """In the order of `growth`, and how that rearranges the disagreements."""
        if self.growth is None:
            return None
        (places, earlier), outcomes = self.growth, self.outcomes
        order = np.argsort(places)
        moved = Outcomes(outcomes.worst[order], outcomes.best[order])
        spreads = None if self.spreads is None else self.spreads[order]
        return order, Sample(moved, places[order], self.inputs, earlier, spreads=spreads)

    def change(self, risks: Risks, estimate: float | None = None) -> Interval:
        """It always reaches the values that the labels leave possible for these very inputs."""
        outcomes = self.outcomes
        low = last_true(self.bets(outcomes, risks.low, risks.low_at_most).rule_out, -1.0, 1.0)
        high = -last_true(self.bets(-outcomes, risks.high).rule_out, -1.0, 1.0)
        low = min(low, outcomes.best.sum().item() / self.inputs)
        high = max(high, outcomes.worst.sum().item() / self.inputs)
        return within(Interval(estimate, low, high), -1, 1)

    def bets(self, outcomes: Outcomes, risk: float, staked: float | None = None) -> "Bets":
        return Bets(outcomes, self, risk, staked or risk)

    # Forecasts. They choose what to ask for, and decide nothing.

    def could_be_decided(self, max_drop: float, risks: Risks, is_open: Bools) -> bool:
        """Whether a lucky or an unlucky run of labels on the open disagreements would do it."""
        for outcomes, limit, risk, staked in (
            (self.outcomes, -max_drop, risks.low, risks.low_at_most),
            (-self.outcomes, max_drop, risks.high, None),
        ):
            seen, left = outcomes.worst[outcomes.is_known], max(int(is_open.sum()), 1)
            error = math.sqrt(VARIANCE * (1 / len(seen) + 1 / left)) if len(seen) else 2
            hoped = np.minimum(_mean(seen) + _HOPE * error, outcomes.best)
            filled = np.where(is_open, hoped, outcomes.worst)
            if self.bets(Outcomes(filled, filled), risk, staked).rule_out(limit):
                return True
        return False

    def inputs_needed(self, max_drop: float, risks: Risks) -> int | None:
        """About how many more inputs like these would decide; None if it is too near the limit."""
        outcomes = self.outcomes
        seen = outcomes.worst[outcomes.is_known]
        spreads = np.ones(len(outcomes)) if self.spreads is None else self.spreads
        values, counts = np.unique(seen.round(4), return_counts=True)
        blind = spreads[~outcomes.is_known].sum() * VARIANCE / 2  # As many gains as losses.
        weights = np.r_[counts, blind, blind, self.inputs - len(seen) - 2 * blind] / self.inputs
        values = np.r_[values, -1, 1, 0]
        side, risk = (1, risks.low) if weights @ values >= -max_drop else (-1, risks.high)
        stakes = np.geomspace(1e-3, MOST_AT_STAKE, 50) / (1 - side * max_drop)
        growth = (weights @ np.log1p(np.outer(side * (values + max_drop), stakes))).max()
        evidence = -_MARGIN * math.log(risk)
        if growth * _MOST_INPUTS < evidence:
            return None
        # The bets so far stand, and may have lost.
        guessed = np.resize([-1, 1, 0], len(outcomes)) * np.sqrt(spreads)
        likely = np.where(outcomes.is_known, outcomes.worst, guessed)
        bets = self.bets(Outcomes(side * likely, side * likely), risk)
        earned = min(math.log(bets.wealth(-side * max_drop)[-1]), growth * self.inputs)
        fewest = self.inputs if len(outcomes) else 10  # A forecast from few flips is rough.
        more = max((evidence - earned) / growth, fewest)
        unit = 10 ** (int(math.log10(more)) - 1)
        return math.ceil(more / unit) * unit


class Placing(NamedTuple):
    """Where all rows stand, of which each candidate's disagreements make a `Sample`."""

    places: Ints
    inputs: int
    earlier: tuple[int, ...] = ()
    growth: Growth | None = None

    def sample(self, outcomes: Outcomes, rows: Ints, spreads: Floats | None) -> Sample:
        growth = self.growth and self.growth.at(rows)
        return Sample(outcomes, self.places[rows], self.inputs, self.earlier, growth, spreads)

    def among(self, has_row: Bools) -> "Placing":
        """As if there were only these rows. The others' places then mean nothing."""
        count = int(has_row.sum())

        def closed_up(places: Ints, earlier: tuple[int, ...]) -> Growth:
            before = np.r_[0, has_row[np.argsort(places)].cumsum()]
            sizes = set(before[list(earlier)].tolist()) - {0, count}
            return Growth(before[places], tuple(sorted(sizes)))

        places, earlier = closed_up(self.places, self.earlier)
        return Placing(places, count, earlier, self.growth and closed_up(*self.growth))


class Bets:
    """The walk, as runs of inputs that have one outcome and one stake."""

    def __init__(self, outcomes: Outcomes, sample: Sample, risk: float, staked: float) -> None:
        """The stakes are made for the risk `staked`."""
        places, inputs, sizes = sample.places, sample.inputs, [*sample.earlier, sample.inputs]
        stages = np.arange(math.ceil(math.log(inputs, _STAGE_GROWTH)) + 1)
        starts = np.unique(np.r_[0, _STAGE_GROWTH**stages, sizes].astype(np.int64))
        starts = starts[starts < inputs]
        self.risk = risk
        size_then = np.array(sizes)[np.searchsorted(sizes, starts, "right")]
        so_far: Array = np.searchsorted(places, starts)
        if sample.spreads is not None:
            so_far = np.r_[0, sample.spreads.cumsum()][so_far]
        stakes = _stakes(so_far, starts, size_then, staked)
        self.shares = _SHARES
        if sizes[0] < _SMALL_SET:
            self.shares = np.r_[(1 - _RESERVE) * _SHARES, _RESERVE]
            reserve = np.minimum(stakes[0], _BOLDEST_RESERVE) * (starts >= sizes[0])
            stakes = np.vstack([stakes, reserve])
        is_long = len(places) > _MOST_STEPS and outcomes.is_known.all()
        runs = _runs_by_stage if is_long else _runs_by_step
        self.values, self.counts, stage = runs(outcomes, places, starts, inputs)
        self.stakes = stakes[:, stage]

    def wealth(self, change: float) -> Floats:
        """After each run, from a capital of 1, betting that the change exceeds `change`."""
        affordable = np.minimum(self.stakes, MOST_AT_STAKE / (1 + change))
        growth = (self.counts * np.log1p(affordable * (self.values - change))).cumsum(axis=1)
        return self.shares @ np.exp(np.clip(growth, -100, 100))

    def rule_out(self, change: float) -> bool:
        return bool(self.wealth(change).max() >= 1 / self.risk)


Runs = tuple[Floats, Array, Ints]  # The outcome, the length and the stage of each.


def _runs_by_step(outcomes: Outcomes, places: Ints, starts: Ints, inputs: int) -> Runs:
    walked = min(outcomes.reach + 1, len(places))
    end = places[walked] if walked < len(places) else inputs
    early, late = places[:walked], places[walked:]
    cuts = np.unique(np.r_[starts, early, early + 1, end, inputs])
    values = np.zeros(len(cuts) - 1)
    values[np.searchsorted(cuts, early)] = outcomes.worst[:walked]
    counts = np.diff(cuts) - np.diff(np.searchsorted(late, cuts))
    stage = np.searchsorted(starts, cuts[:-1], "right") - 1
    # Past the labels only the final wealth is looked at. With the worst first, it is the peak.
    kinds, kind = np.unique(outcomes.worst[walked:], return_inverse=True)
    late_stage = np.searchsorted(starts, late, "right") - 1
    runs, lengths = np.unique(kind * len(starts) + late_stage, return_counts=True)
    values = np.r_[values, kinds[runs // len(starts)]]
    first = int(np.searchsorted(cuts, end))
    order = np.r_[np.arange(first), first + np.argsort(values[first:], kind="stable")]
    stage = np.r_[stage, runs % len(starts)]
    return values[order], np.r_[counts, lengths][order], stage[order]


def _runs_by_stage(outcomes: Outcomes, places: Ints, starts: Ints, inputs: int) -> Runs:
    """Each outcome is shared between two points of a grid. The logarithm is concave, so that can
    only lower the wealth. With the worst first, a stage's peak is at one of its ends."""
    width, stage = 2 * _GRID + 1, np.searchsorted(starts, places, "right") - 1
    point = (outcomes.worst + 1.0) * _GRID
    below = np.minimum(point.astype(np.int64), width - 2)
    cells, above, size = stage * width + below, point - below, len(starts) * width
    counts = np.bincount(cells, 1 - above, size) + np.bincount(cells + 1, above, size)
    counts[_GRID::width] += np.diff(starts, append=inputs) - np.bincount(stage, None, len(starts))
    (used,) = np.nonzero(counts)
    return used % width / _GRID - 1, counts[used], used // width


def _stakes(disagreements: Array, seen: Ints, inputs: Ints, risk: float) -> Floats:
    """(bettors, stages). The meekest is Kelly's for the least lead that all inputs can show.

    The rarer the disagreements so far, the less there is to lose. Without any, all are soon all in.
    """
    variance = VARIANCE * (disagreements + _PRIOR_DISAGREEMENTS) / (seen + 1)
    meekest = np.minimum(np.sqrt(-2 * math.log(risk) / (inputs * variance)), 1)
    return np.geomspace(meekest, np.maximum(meekest, _BOLD), len(_SHARES))


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else 0.0
