"""The paper's Algorithm 1: find holes, add points to them, compare, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from faultfirst.analyses.coverage.rips import Rips, build_rips
from faultfirst.core.arrays import Bools, Floats, Ints


class Stop(StrEnum):
    FILLED = "no hole is left to fill"
    HOMOGENEOUS = "the mean persistence fell enough"
    CONVERGED = "the mean persistence stopped changing"
    NO_TRUST = "a hole cannot be filled: in it the model is unsure or answers otherwise"
    NO_DATA = "a hole cannot be filled: no input of the pool lies in it"
    BUDGET = "the budget of points is spent"
    ROUNDS = "the last round was reached"


@dataclass(frozen=True)
class Batch:
    """Proposed points. Only those that the model trusts join the complex."""

    points: Floats
    trusted: Bools
    shortfall: Stop = Stop.NO_TRUST  # why, if none is trusted


Generator = Callable[[Rips, Ints, int], Batch]  # (complex, holes to fill, most points) -> batch
StoppingRule = Callable[[list[Floats]], Stop | None]  # sees every diagram so far


@dataclass(frozen=True)
class Filling:
    points: Floats
    trusted: Bools
    diagrams: list[Floats]  # before, then after each round
    stop: Stop


def fill(
    rips: Rips,
    *,
    wanted: Callable[[Rips], Ints],
    generate: Generator,
    budget: int,
    rounds: int,
    enough: StoppingRule = lambda diagrams: None,
) -> Filling:
    """Add points to the `wanted` holes. Those that can be filled are, before any other ends it."""
    points, trusted = np.empty((0, rips.points.shape[1])), np.empty(0, dtype=bool)
    diagrams = [rips.diagram]

    def reason_to_stop(holes: Ints) -> Stop | None:
        if reason := enough(diagrams):
            return reason
        if not len(holes):
            return Stop.FILLED
        if len(points) >= budget:
            return Stop.BUDGET
        return Stop.ROUNDS if len(diagrams) > rounds else None

    while not (stop := reason_to_stop(holes := wanted(rips))):
        batch = generate(rips, holes, budget - len(points))
        points = np.vstack([points, batch.points])
        trusted = np.concatenate([trusted, batch.trusted])
        if not batch.trusted.any():
            stop = Stop.BUDGET if len(points) >= budget else batch.shortfall
            break
        rips = build_rips(np.vstack([rips.points, batch.points[batch.trusted]]))
        diagrams.append(rips.diagram)
    return Filling(points, trusted, diagrams, stop)


def large_holes(rips: Rips, beta: float) -> Ints:
    return np.flatnonzero(rips.persistence >= beta)
