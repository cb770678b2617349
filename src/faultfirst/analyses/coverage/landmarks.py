"""Thin a cloud to a size whose persistence is quick, at a known cost in accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faultfirst.analyses.coverage.persistence import TooManyHolesError
from faultfirst.analyses.coverage.rips import Rips, build_rips
from faultfirst.core.arrays import Floats, Ints

# The time for a ring, whose hole lives long, grows faster than the square of its size.
_CUBED_BUDGET = 1500**3
_TOTAL_BUDGET = 20_000  # in many dimensions, each landmark brings about two holes to locate
_USUAL_LIMITS = range(1500, 0, -50)
MOST_LANDMARKS = 2500
# Among equally distant points, the time grows with about the fourth power of the number of holes.
_MOST_HOLES = 3500


@dataclass(frozen=True)
class Landmarks:
    rows: Ints
    cover_radius: float  # no point is farther than this from a landmark

    @property
    def error_bound(self) -> float:
        """The most that a birth or a death can differ from the whole cloud's."""
        return 2 * self.cover_radius


def affordable_landmarks(class_sizes: Sequence[int]) -> int:
    """The most landmarks a class that keep all classes together within the time budget."""
    for limit in _USUAL_LIMITS:
        sizes = np.minimum(class_sizes, limit).astype(np.int64)
        if (sizes**3).sum() <= _CUBED_BUDGET and sizes.sum() <= _TOTAL_BUDGET:
            return limit
    return _USUAL_LIMITS[-1]


def thinned_rips(points: Floats, limit: int) -> tuple[Landmarks, Rips]:
    """The complex on at most `limit` landmarks, and on fewer if they would have too many holes."""
    while True:
        chosen = choose_landmarks(points, limit)
        try:
            return chosen, build_rips(points[chosen.rows], most_holes=_MOST_HOLES)
        except TooManyHolesError as error:
            # The holes grow with at most about the 1.5th power of the points.
            limit = int(0.97 * len(chosen.rows) * (_MOST_HOLES / error.holes) ** (1 / 1.5))


def choose_landmarks(points: Floats, limit: int) -> Landmarks:
    """Distinct points, in an order that depends on their coordinates and not on their rows."""
    distinct, rows = np.unique(points, axis=0, return_index=True)
    if len(rows) <= limit:
        return Landmarks(rows, cover_radius=0.0)
    chosen, cover_radius = _farthest_first(distinct.astype(np.float64), limit)
    return Landmarks(rows[np.sort(chosen)], cover_radius)


def _farthest_first(points: Floats, count: int) -> tuple[Ints, float]:
    centred = points - points.mean(axis=0)
    norms = np.einsum("ij,ij->i", centred, centred)
    gaps = np.full(len(points), np.inf)
    chosen = np.empty(count, dtype=np.intp)
    for step in range(count):
        row = chosen[step] = gaps.argmax()
        np.minimum(gaps, norms + norms[row] - 2 * (centred @ centred[row]), out=gaps)
        gaps[row] = -np.inf
    return chosen, float(np.sqrt(max(gaps.max(), 0)))
