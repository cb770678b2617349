"""How much each bettor stakes, and how the capital is shared among them.

None of this can make a verdict invalid. A poor choice only costs labels.
"""

import math

import numpy as np

from faultfirst.core.arrays import Floats

VARIANCE = 0.65  # Of an outcome: on about a third of the disagreements, both models are wrong.
MOST_AT_STAKE = 0.95  # Of a bettor's wealth, on one input.
USUAL_LEAD = 0.5  # How far the mean outcome tends to lie from a limit.
_BOLDEST = 1.5
_STEP = 1.8


def stakes_from(meekest: float, boldest: float = _BOLDEST) -> Floats:
    count = max(math.ceil(math.log(boldest / meekest, _STEP)), 0) + 1
    return boldest / _STEP ** np.arange(count)


def shares_of_capital(stakes: Floats, count: int) -> Floats:
    """Each stake is Kelly's for one lead of the mean of `count` outcomes over the limit.

    It gets capital as that lead is likely, and as more capital would shorten its walk: not if it
    wins at once anyway, and not if it needs every label anyway.
    """
    leads = stakes * VARIANCE
    growth = count * leads**2 / (2 * VARIANCE)
    weights = bell(leads, USUAL_LEAD) * leads * growth / (3 + growth) ** 2
    return weights / weights.sum()


def bell(gaps: Floats, width: float) -> Floats:
    return np.exp(-0.5 * (gaps / width) ** 2) / width
