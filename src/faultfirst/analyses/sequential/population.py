"""Bounds on the change in the population from which the inputs were drawn independently.

The walk passes every input, since the share of disagreements is uncertain too. Where the models
agree, the outcome is 0 without a label. The stakes read nothing of the inputs but their number.
"""

import math

import numpy as np

from faultfirst.analyses.sequential.bets import MOST_AT_STAKE, stakes_from
from faultfirst.analyses.sequential.outcomes import Outcomes
from faultfirst.analyses.sequential.verdicts import Interval, Risks, within
from faultfirst.core.arrays import Ints

_HALVINGS = 24


def change_in_population(
    outcomes: Outcomes,
    places: Ints,
    inputs: int,
    risks: Risks,
    estimate: float | None = None,
) -> Interval:
    """`places` tells where the disagreements stand in the order of all the inputs."""
    low = _lower_bound(outcomes, places, inputs, risks.low)
    high = -_lower_bound(-outcomes, places, inputs, risks.high)
    return within(Interval(estimate, low, high), -1, 1)


def _lower_bound(outcomes: Outcomes, places: Ints, inputs: int, risk: float) -> float:
    # Wealth peaks just before or after a disagreement, or at the end.
    early = places[: outcomes.reach + 1]
    steps = np.unique(np.r_[early, early + 1, inputs])
    gains, losses = (np.searchsorted(places[outcomes.worst == sign], steps) for sign in (1, -1))
    tallies = np.column_stack([losses, steps - gains - losses, gains]).astype(float)
    stakes = stakes_from(3 / math.sqrt(inputs), MOST_AT_STAKE)

    def is_ruled_out(change: float) -> bool:
        affordable = np.minimum(stakes, MOST_AT_STAKE / (1 + change))
        growth = tallies @ np.log1p(np.outer(np.array([-1, 0, 1]) - change, affordable))
        return bool(np.exp(np.clip(growth, -100, 100)).mean(axis=1).max() >= 1 / risk)

    low, high = -1.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_ruled_out(middle) else (low, middle)
    return low
