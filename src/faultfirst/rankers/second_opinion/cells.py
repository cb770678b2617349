"""Splits points into cells of similar ones, by halving along the widest direction."""

from dataclasses import dataclass

import numpy as np

from faultfirst.core.arrays import Floats, Ints
from faultfirst.rankers.second_opinion import constants


@dataclass(frozen=True)
class Split:
    direction: Floats
    threshold: float
    below: "Split | int"
    above: "Split | int"


def divide(points: Floats, most: int) -> tuple[Split | int, list[Ints]]:
    """A tree whose leaves are cell numbers, and each cell's positions: at most `most`."""
    cells: list[Ints] = []

    def grow(members: Ints) -> Split | int:
        if len(members) <= most:
            cells.append(members)
            return len(cells) - 1
        own = points[members]
        direction = _widest_direction(own[:: max(1, len(own) // 1000)])
        heights = own @ direction
        order, half = np.argsort(heights, kind="stable"), len(members) // 2
        threshold = float(heights[order[half]])
        return Split(direction, threshold, grow(members[order[:half]]), grow(members[order[half:]]))

    return grow(np.arange(len(points))), cells


def locate(tree: Split | int, points: Floats) -> Ints:
    """The cell into which each point falls."""
    if isinstance(tree, int):
        return np.full(len(points), tree)
    below = points @ tree.direction < tree.threshold
    cells = np.empty(len(points), int)
    cells[below] = locate(tree.below, points[below])
    cells[~below] = locate(tree.above, points[~below])
    return cells


def _widest_direction(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    direction = centred[0]
    for _ in range(constants.POWER_STEPS):
        direction = (centred @ direction) @ centred
        direction /= max(float(np.linalg.norm(direction)), 1e-30)
    return direction
