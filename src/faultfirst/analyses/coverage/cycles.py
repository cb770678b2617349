"""The ring of points around a hole: its birth edge, closed by a path over shorter edges."""

import numpy as np

from faultfirst.analyses.coverage.frames import Frame
from faultfirst.analyses.coverage.rips import Rips
from faultfirst.core.arrays import Bools, Floats, Ints


def shortest_cycle(rips: Rips, hole: int) -> Ints:
    """The cycle through the birth edge with the fewest points, and of those the shortest."""
    path = _quadrilateral(rips, hole)
    if path is None:
        path = _closing_path(rips, hole, np.zeros(len(rips.points)), odd=False)
    assert path is not None  # an edge that gives birth to a hole joins two connected points
    return path


def enclosing_cycle(rips: Rips, hole: int, frame: Frame) -> Ints:
    """As `shortest_cycle`, but around this hole's centre and not a neighbour's.

    An edge that splits an older hole in two closes a cycle on either side. The right one is told
    by its winding in the plane of the frame, which in two dimensions is exact.
    """
    shortest = shortest_cycle(rips, hole)
    if not _outlived_by_an_elder(rips, hole):
        return shortest
    angles = _angles_around(rips, frame)
    if _crosses_cut(angles[shortest], angles[np.roll(shortest, 1)]).sum() % 2:
        return shortest
    start, end = rips.birth_edges[hole]
    winding = _closing_path(rips, hole, angles, odd=not _crosses_cut(angles[start], angles[end]))
    return winding if winding is not None and len(set(winding)) == len(winding) else shortest


def _quadrilateral(rips: Rips, hole: int) -> Ints | None:
    """A shortcut: in many dimensions, most of the thousands of cycles have four points."""
    start, end = rips.birth_edges[hole]
    birth = rips.ranks[start, end]
    seconds, thirds = (np.flatnonzero(rips.ranks[point] < birth) for point in (start, end))
    joined = np.nonzero(rips.ranks[seconds][:, thirds] < birth)
    if not len(joined[0]):
        return None
    seconds, thirds, between = seconds[joined[0]], thirds[joined[1]], rips.distances
    best = (between[start, seconds] + between[seconds, thirds] + between[thirds, end]).argmin()
    return np.array([start, seconds[best], thirds[best], end])


def _outlived_by_an_elder(rips: Rips, hole: int) -> bool:
    """Without such a hole, every cycle through the birth edge dies exactly when this hole does."""
    births, deaths = rips.diagram[: hole + 1].T
    return bool(((births[:hole] <= births[hole]) & (deaths[:hole] > deaths[hole])).any())


def _angles_around(rips: Rips, frame: Frame) -> Floats:
    centre = frame.centre(rips)
    plane = np.linalg.svd(rips.points[frame.corners] - centre, full_matrices=False)[2][:2]
    x, y = plane @ rips.points.T - (plane @ centre)[:, None]
    return np.arctan2(y, x)


def _crosses_cut(from_angles: Floats, to_angles: Floats) -> Bools:
    return np.abs(from_angles - to_angles) > np.pi


def _closing_path(rips: Rips, hole: int, angles: Floats, *, odd: bool) -> Ints | None:
    """Breadth-first search between the birth edge's ends, over the edges that came before it.

    A state is a point and whether the way there crossed the cut at ±π an odd number of times.
    """
    start, end = rips.birth_edges[hole]
    birth, count = rips.ranks[start, end], len(rips.points)
    goal = end + count * odd
    lengths, previous = np.full(2 * count, np.inf), np.full(2 * count, -1)
    lengths[start] = 0

    def advance(sources: Ints, targets: Ints) -> Ints:
        points = sources % count
        crossed = _crosses_cut(angles[points], angles[targets])
        states = targets + count * ((sources >= count) ^ crossed)
        totals = lengths[sources] + rips.distances[points, targets]
        fresh = np.flatnonzero(np.isinf(lengths[states]))
        fresh = fresh[np.argsort(totals[fresh], kind="stable")]
        reached, first = np.unique(states[fresh], return_index=True)
        lengths[reached], previous[reached] = totals[fresh[first]], sources[fresh[first]]
        return reached

    frontier = np.array([start])
    while len(frontier) and previous[goal] < 0:
        points = frontier % count
        last_steps = rips.ranks[end, points] < birth
        if last_steps.any():  # in many dimensions, the last layer would cost more than all others
            crossed = _crosses_cut(angles[points], angles[end])
            last_steps &= ((frontier >= count) ^ crossed) == odd
        if last_steps.any():
            frontier = advance(frontier[last_steps], np.full(last_steps.sum(), end))
        else:
            sources, targets = np.nonzero(rips.ranks[points] < birth)
            frontier = advance(frontier[sources], targets)
    if previous[goal] < 0:
        return None
    path = [goal]
    while path[-1] != start:
        path.append(previous[path[-1]])
    return np.array(path[::-1]) % count
