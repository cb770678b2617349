"""Bounds on the net gain over these very inputs, which are drawn without replacement."""

import math
from bisect import bisect_left

import numpy as np

from faultfirst.analyses.sequential.bets import MOST_AT_STAKE, shares_of_capital, stakes_from
from faultfirst.analyses.sequential.outcomes import Outcomes
from faultfirst.analyses.sequential.verdicts import Interval, Risks, within
from faultfirst.core.arrays import Floats

# Bettors who subtract a judge's hint from each outcome face less noise, and so stake more. The
# others keep enough capital that a useless judge costs few labels.
_HINTED_SHARE, _HINT_WEIGHT, _HINTED_BOLDNESS = 0.5, 0.6, 1.3


def net_gain(outcomes: Outcomes, risks: Risks, estimate: float | None = None) -> Interval:
    """Gains minus losses."""
    least, most = int(outcomes.worst.sum()), int(outcomes.best.sum())
    if least == most:
        return Interval(least, least, most)
    low, high = _lower_bound(outcomes, risks.low), -_lower_bound(-outcomes, risks.high)
    return within(Interval(estimate, low, high), least, most)


def _lower_bound(outcomes: Outcomes, risk: float) -> int:
    least, most = int(outcomes.worst.sum()), int(outcomes.best.sum())
    if not outcomes.reach:
        return least
    walk = Walk(outcomes, outcomes.reach)
    totals = range(least, most + 1)
    return least + bisect_left(totals, True, key=lambda total: walk.wealth(total).max() < 1 / risk)


class Walk:
    """The first `steps` outcomes, with unlabelled ones at their worst."""

    def __init__(self, outcomes: Outcomes, steps: int) -> None:
        count = len(outcomes)
        self.seen = outcomes.worst[:steps].astype(float)
        self.before = np.cumsum(self.seen) - self.seen
        self.left = count - np.arange(steps)
        first = stakes_from(1.2 / math.sqrt(count))
        shares = shares_of_capital(first, count)
        # A lead in the total is shared by ever fewer inputs, so each of them tells more.
        stakes = first[:, None] * (count / self.left)
        # Each team has its capital, its stakes, its outcomes, and the least that one could be.
        self.teams: list[tuple[Floats, Floats, Floats, Floats | float]]
        self.teams = [(shares, stakes, self.seen, -1.0)]
        if outcomes.hints is not None:
            hints = _HINT_WEIGHT * outcomes.hints.astype(float)
            mean = np.cumsum(hints[::-1])[::-1][:steps] / self.left
            highest = np.maximum.accumulate(hints[::-1])[::-1][:steps]
            corrected, floor = self.seen - hints[:steps] + mean, mean - highest - 1
            self.teams = [
                ((1 - _HINTED_SHARE) * shares, stakes, self.seen, -1.0),
                (_HINTED_SHARE * shares, _HINTED_BOLDNESS * stakes, corrected, floor),
            ]

    def wealth(self, total: int) -> Floats:
        """After each step, from a capital of 1, betting that the net gain exceeds `total`."""
        fair = (total - self.before) / self.left
        wealth = np.zeros(len(fair))
        for shares, stakes, outcomes, floor in self.teams:
            affordable = MOST_AT_STAKE / np.maximum(fair - floor, 1e-9)
            growth = np.log1p(np.minimum(stakes, affordable) * (outcomes - fair)).cumsum(axis=1)
            wealth += shares @ np.exp(np.clip(growth, -100, 100))
        return wealth
