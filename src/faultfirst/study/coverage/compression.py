"""What compression did to a subject's complexes, class by class."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from faultfirst.arrays import Floats
from faultfirst.coverage import significance
from faultfirst.coverage.analysis import landmarks_for
from faultfirst.coverage.comparison import compare
from faultfirst.coverage.holes import Hole, locate_holes, trust_rips
from faultfirst.coverage.trust import Sample

LARGEST_HOLES = 20  # of each class, are searched for inputs that compression lost


def changes_by_class(sample: Sample, original: Floats, alpha: float) -> Iterator[dict[str, Any]]:
    """A hole has opened if it holds an input that only the original model trusts."""
    landmarks = landmarks_for(sample.probabilities, alpha)
    labels = range(sample.probabilities.shape[1])
    complexes = [trust_rips(sample, label, alpha, landmarks=landmarks) for label in labels]
    tested = sum(len(complex_.rips.diagram) for complex_ in complexes)
    for complex_ in complexes:
        change = compare(complex_, Sample(sample.points, original), landmarks=landmarks)
        opened: list[Hole] = []
        if change.lost:
            holes = locate_holes(
                complex_,
                sample,
                holes_tested=tested,
                examined=LARGEST_HOLES,
                smaller_too=False,
                original=original,
            )
            opened = [hole for hole in holes if hole.opened]
        yield {
            "alpha": alpha,
            "class": complex_.label,
            "trusted": int(complex_.trusted.sum()),
            "lost": change.lost,
            "gained": change.gained,
            "holes_original": len(change.original_diagram),
            "holes": len(complex_.rips.diagram),
            "significant_original": _significant(change.original_diagram, tested),
            "significant": _significant(complex_.rips.diagram, tested),
            "largest_original": float(np.diff(change.original_diagram).max(initial=0)),
            "largest": float(complex_.rips.persistence.max(initial=0)),
            "bottleneck": change.bottleneck,
            "error_bound": change.error_bound,
            "opened": [_described(hole, sample.probabilities, original) for hole in opened],
        }


def _significant(diagram: Floats, tested: int) -> int:
    return int(significance.is_significant(diagram, tested).sum())


def _described(hole: Hole, compressed: Floats, original: Floats) -> dict[str, Any]:
    assert hole.contents is not None
    lost = hole.contents.lost_rows
    return {
        "birth": hole.birth,
        "death": hole.death,
        "p_value": hole.p_value,
        "cycle": hole.cycle.tolist(),
        "lost_rows": lost.tolist(),
        "original_confidence": original[lost, hole.label].tolist(),
        "compressed_confidence": compressed[lost, hole.label].tolist(),
    }
