"""Prediction-confidence score, or margin: the closest race between two classes first."""

from faultfirst.arrays import Floats
from faultfirst.features.uncertainty import narrow_margin
from faultfirst.rankers.evidence import Evidence


def score(evidence: Evidence) -> Floats:
    return narrow_margin(evidence.compressed[evidence.ranked])
