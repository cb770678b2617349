"""How early a ranking finds the faults."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from faultfirst.core.arrays import Bools, Ints
from faultfirst.core.errors import FaultfirstError


def apfd(is_fault: ArrayLike, *, order: ArrayLike | None = None) -> float:
    """Average percentage of faults detected, in (0, 1); NaN when there is no fault.

    `is_fault` tells, for each input, whether the model misclassifies it. Give it in ranked
    order, or give `order`: the inputs' row numbers from first ranked to last.
    """
    ranked = _in_ranked_order(is_fault, order)
    positions = np.flatnonzero(ranked) + 1
    if not len(positions):
        return math.nan
    return float(1 - positions.mean() / len(ranked) + 1 / (2 * len(ranked)))


def pfd(is_fault: ArrayLike, percent: float, *, order: ArrayLike | None = None) -> float:
    """Share of all faults in the first `percent` % of inputs (rounded down); NaN with no fault."""
    if not 0 <= percent <= 100:
        raise FaultfirstError(f"percent is {percent}. Give a number from 0 to 100.")
    ranked = _in_ranked_order(is_fault, order)
    if not ranked.any():
        return math.nan
    # In binary floating point, 29% of 100 inputs would round down to 28.
    inspected = math.floor(Fraction(str(percent)) * len(ranked) / 100)
    return float(ranked[:inspected].sum() / ranked.sum())


def best_apfd(faults: int, inputs: int) -> float:
    """The APFD of a ranking that puts every fault first."""
    return 1 - faults / (2 * inputs) if faults else math.nan


def kappa(answers: Ints, others: Ints) -> float:
    """Cohen's: 1 where two lists of classes agree, and 0 where they do so only by chance."""
    count = max(answers.max(), others.max()) + 1
    first, second = (np.bincount(x, minlength=count) / len(x) for x in (answers, others))
    by_chance = first @ second
    return float((np.mean(answers == others) - by_chance) / max(1 - by_chance, 1e-12))


def _in_ranked_order(is_fault: ArrayLike, order: ArrayLike | None) -> Bools:
    flags = np.asarray(is_fault)
    if flags.ndim != 1 or not len(flags):
        raise FaultfirstError(
            f"is_fault has shape {flags.shape}. Give one true or false value for each input."
        )
    if flags.dtype != bool and not np.isin(flags, (0, 1)).all():
        raise FaultfirstError(
            "is_fault holds values other than true and false. Pass `predicted != labels`."
        )
    if order is None:
        return flags.astype(bool)
    rows = np.asarray(order)
    if rows.dtype.kind not in "iu" or not np.array_equal(np.sort(rows), np.arange(len(flags))):
        raise FaultfirstError(
            f"order must hold each row number from 0 to {len(flags) - 1} exactly once."
        )
    return flags[rows].astype(bool)
