"""How one class's complex differs between a model and its compressed twin."""

from dataclasses import dataclass

import numpy as np

from faultfirst.analyses.coverage.frames import frame_of
from faultfirst.analyses.coverage.holes import TrustRips, trust_rips
from faultfirst.analyses.coverage.interior import Interiors
from faultfirst.analyses.coverage.trust import Sample, is_trusted
from faultfirst.core.arrays import Bools, Floats, Ints
from faultfirst.core.errors import needs_extra

_HOLES_AT_ONCE = 500


@dataclass(frozen=True)
class Change:
    lost: int  # inputs that only the original trusts
    gained: int
    opened: Ints  # the compressed model's holes that hold a lost input
    original_diagram: Floats
    bottleneck: float  # between the two diagrams, to within 1%
    error_bound: float  # what landmarks alone may add to that distance


def compare(compressed: TrustRips, original: Sample, *, landmarks: int) -> Change:
    trusted = is_trusted(original.probabilities, compressed.label, compressed.alpha)
    lost, gained = trusted & ~compressed.trusted, compressed.trusted & ~trusted
    opened = _holes_holding(compressed, original.points, lost)
    if not (lost.any() or gained.any()):
        return Change(0, 0, opened, compressed.rips.diagram, bottleneck=0.0, error_bound=0.0)
    before = trust_rips(original, compressed.label, compressed.alpha, landmarks=landmarks)
    distance = bottleneck_distance(before.rips.diagram, compressed.rips.diagram)
    error_bound = before.error_bound + compressed.error_bound
    counts = int(lost.sum()), int(gained.sum())
    return Change(*counts, opened, before.rips.diagram, distance, error_bound)


def _holes_holding(complex_: TrustRips, points: Floats, lost: Bools) -> Ints:
    rips = complex_.rips
    holes = np.arange(len(rips.diagram) if lost.any() else 0)
    holding = np.zeros(len(holes), dtype=bool)
    for start in range(0, len(holes), _HOLES_AT_ONCE):
        some = holes[start : start + _HOLES_AT_ONCE]
        frames = [frame_of(rips, hole) for hole in some]
        insides = Interiors(rips, frames, points[complex_.trusted]).rows_inside(points[lost])
        holding[some] = [len(rows) > 0 for rows in insides]
    return holes[holding]


def bottleneck_distance(one: Floats, other: Floats) -> float:
    """By Hera, which GUDHI bundles under the BSD licence; GUDHI's own version needs GPL code."""
    if np.array_equal(one, other):
        return 0.0
    with needs_extra("coverage", "Comparing diagrams"):
        from gudhi import hera
    return float(hera.bottleneck_distance(one, other, delta=0.01))
