"""A logistic model of an answer being a fault, which starts from set weights and learns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from faultfirst.core.arrays import Array, Bools, Floats, Ints

SHARES = {"candidate": 1, "original": 3, "judge": 3}  # of a pooled belief
SUREST = 12.0  # Log-odds beyond it tell little more.

_GROUP_SPREAD = 0.5


@dataclass(frozen=True)
class Clue:
    values: Array | float  # one an input, or one for all
    weight: float  # before any label
    spread: float  # how far labels may move it at the price of one standard deviation


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a kind of pool says of each input, whatever the labels."""

    clues: list[Clue]
    groups: sparse.csr_array  # Each column marks inputs that may share a bias, as a class's do.
    suggested: Array  # the likeliest truth
    original_share: Floats  # the chance that the original is right, given a flip that is a fault


def log_odds(reading: Reading, rows: Ints, outcomes: Bools) -> Floats:
    """For every input, given whether some `rows` are faults."""
    clues, groups = reading.clues, reading.groups
    count, classes = groups.shape
    columns = np.column_stack([np.broadcast_to(clue.values, count) for clue in clues]).astype(float)
    before = columns @ [clue.weight for clue in clues]
    if not len(rows):
        return before
    spreads = np.concatenate([[clue.spread for clue in clues], np.full(classes, _GROUP_SPREAD)])
    design = sparse.hstack([sparse.csr_array(columns), groups], format="csr") * spreads
    design = sparse.csr_array(design)
    known = design[rows]

    def loss(moves: Floats) -> tuple[float, Floats]:
        odds = before[rows] + known @ moves
        misfit = np.logaddexp(0, odds).sum() - odds @ outcomes
        return misfit + moves @ moves / 2, known.T @ (expit(odds) - outcomes) + moves

    return before + design @ minimize(loss, np.zeros(len(spreads)), jac=True, method="L-BFGS-B").x


def softened(odds: Floats) -> Floats:
    """Keeps the order of extreme log-odds, without letting them rule a fit."""
    return SUREST * np.arcsinh(np.clip(odds, -1e6, 1e6) / SUREST)


def one_group_each(answers: Ints, classes: int) -> sparse.csr_array:
    rows = np.arange(len(answers))
    return sparse.csr_array((np.ones(len(rows)), (rows, answers)), shape=(len(rows), classes))
