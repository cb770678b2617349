"""Where a hole is: the four points that hold it open last.

A hole dies when one edge crosses it. Just before, that edge's two ends have common neighbours on
either side of the hole, which are not yet joined. The ends and one neighbour from each side are
the hole's frame. A new point that is nearer than the hole's death to all four closes it sooner,
which gives "inside the hole" a meaning in any dimension.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from faultfirst.analyses.coverage.rips import Rips
from faultfirst.core.arrays import Bools, Floats, Ints

_CENTRE_STEPS = 24


@dataclass(frozen=True)
class Frame:
    corners: Ints  # four of the complex's points, in order around the hole
    weights: Floats  # the centre, as a weighted mean of the corners

    def centre(self, rips: Rips) -> Floats:
        return self.weights @ rips.points[self.corners]

    def radius(self, rips: Rips) -> float:
        """The distance from the centre to the nearest point of the complex."""
        to_points = self.weights @ rips.distances[self.corners] ** 2
        spread = to_points[self.corners] @ self.weights / 2
        return float(np.sqrt(max(to_points.min() - spread, 0)))


def frame_of(rips: Rips, hole: int) -> Frame:
    """The centre is that of the smallest ball around the corners."""
    start, end = rips.death_edges[hole]
    death = rips.ranks[start, end]
    between = np.flatnonzero((rips.ranks[start] < death) & (rips.ranks[end] < death))
    ranks = rips.ranks[np.ix_(between, between)]
    one_side = _joined_to_first(ranks < death)
    across = ranks[np.ix_(one_side, ~one_side)]
    left, right = np.unravel_index(across.argmin(), across.shape)
    corners = np.array([start, between[one_side][left], end, between[~one_side][right]])

    # |Σ wᵢxᵢ − y|² = Σ wᵢ|xᵢ − y|² − ½ ΣΣ wᵢwⱼ|xᵢ − xⱼ|², at a cost that ignores the dimension.
    weights = lattice(_CENTRE_STEPS)
    to_corners = weights @ rips.distances[np.ix_(corners, corners)] ** 2
    farthest = np.maximum.reduce(to_corners.T.copy())
    spread = np.einsum("ij,ij->i", to_corners, weights) / 2
    return Frame(corners, weights[(farthest - spread).argmin()])


@cache
def lattice(steps: int) -> Floats:
    """Every way to weigh four corners in multiples of 1 / `steps`."""
    shares = [three for three in product(range(steps + 1), repeat=3) if sum(three) <= steps]
    return np.array([(*three, steps - sum(three)) for three in shares]) / steps


def _joined_to_first(adjacent: Bools) -> Bools:
    reached = frontier = adjacent[0]
    while frontier.any():
        frontier = adjacent[frontier].any(axis=0) & ~reached
        reached = reached | frontier
    return reached
