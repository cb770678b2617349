"""About how far down the order a verdict lies. It sizes the next round, and decides nothing."""

import math

import numpy as np

from faultfirst.analyses.sequential.bets import USUAL_LEAD, VARIANCE, bell
from faultfirst.analyses.sequential.verdicts import Risks
from faultfirst.core.arrays import Ints

_PRICE_OF_HEDGING = 0.3  # In log wealth: the best bettor holds only a part of the capital.
_GUESS_ERROR = 0.1
_BLIND_GUESS, _BLIND_ERROR = -0.15, 0.2  # Without scores: compression breaks more than it mends.
_VAGUE_SHARE = 0.25
_EARLY = 0.15


def steps_to_a_verdict(
    drawn: Ints, count: int, limit: float, guess: float | None, risks: Risks, *, is_finite: bool
) -> tuple[float, float]:
    """An early quantile and the median, given the outcomes `drawn` so far of `count`.

    `limit` and `guess` are for their mean. A population may take more than `count` steps.
    """
    done = len(drawn)
    rest = np.linspace(-1, 1, 400)  # The mean of the outcomes to come.
    guess, error = (_BLIND_GUESS, _BLIND_ERROR) if guess is None else (guess, _GUESS_ERROR)
    informed = bell(rest - guess, math.sqrt(error**2 + VARIANCE / count))
    chances = _VAGUE_SHARE * bell(rest - limit, USUAL_LEAD) + (1 - _VAGUE_SHARE) * informed
    if done:
        surprise = done * (rest - drawn.mean()) ** 2 / (2 * VARIANCE)
        chances *= np.exp(surprise.min() - surprise)
    leads = (drawn.sum() + rest * (count - done)) / count - limit
    evidence = _PRICE_OF_HEDGING - np.log(np.where(leads > 0, risks.low, risks.high))
    steps = 2 * VARIANCE * evidence / np.maximum(leads**2, 1e-12)
    if is_finite:
        steps = 1 / (1 / steps + 1 / count)
    chances = chances * (steps > done) + 1e-300
    early, median = np.quantile(steps, [_EARLY, 0.5], weights=chances, method="inverted_cdf")
    return float(early), float(median)
