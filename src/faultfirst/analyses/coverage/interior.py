"""Which other points lie inside a hole. See `frames` for what that means."""

from collections.abc import Sequence

import numpy as np

from faultfirst.analyses.coverage.frames import Frame
from faultfirst.analyses.coverage.rips import Rips
from faultfirst.core.arrays import Floats, Ints

_CHUNK = 4096
_CLEARLY = 1 - 1e-6  # a copy of a corner is on the rim, whichever way its distance rounds


class Interiors:
    """The insides of some holes of one complex, whose points are some of `trusted`."""

    def __init__(self, rips: Rips, frames: Sequence[Frame], trusted: Floats) -> None:
        corners = np.array([frame.corners for frame in frames], dtype=np.intp).reshape(-1, 4)
        used, self._corners = np.unique(corners.T.ravel(), return_inverse=True)
        self._origin = rips.points[used[:1]]
        self._points = rips.points[used] - self._origin
        deaths = rips.distances[corners[:, 0], corners[:, 2]]
        # A trusted point that is no landmark can lie in a hole, and then narrows it.
        nearest = self._reach(trusted).min(axis=1, initial=np.inf)
        self._limits = np.minimum(deaths, nearest) * _CLEARLY

    def rows_inside(self, points: Floats) -> list[Ints]:
        """For each hole, the rows of `points` inside it, the deepest first."""
        found: list[Ints] = []
        for reach, limit in zip(self._reach(points), self._limits, strict=True):
            rows = np.flatnonzero(reach < limit)
            found.append(rows[np.argsort(reach[rows], kind="stable")])
        return found

    def _reach(self, points: Floats) -> Floats:
        """The distance from each point to the farthest corner of each hole."""
        reach = np.empty((len(self._corners) // 4, len(points)))
        if not reach.size:
            return reach
        norms = (self._points**2).sum(axis=1)[:, None]
        for start in range(0, len(points), _CHUNK):
            chunk = points[start : start + _CHUNK] - self._origin
            squared = norms + (chunk**2).sum(axis=1) - 2 * self._points @ chunk.T
            farthest = squared[self._corners].reshape(4, len(reach), -1).max(axis=0)
            reach[:, start : start + _CHUNK] = np.sqrt(np.maximum(farthest, 0))
        return reach
