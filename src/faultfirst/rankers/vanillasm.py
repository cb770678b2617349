"""Vanilla softmax, or least confidence: the lowest top probability first."""

from faultfirst.arrays import Floats
from faultfirst.features.uncertainty import least_confidence
from faultfirst.rankers.evidence import Evidence


def score(evidence: Evidence) -> Floats:
    return least_confidence(evidence.compressed[evidence.ranked])
