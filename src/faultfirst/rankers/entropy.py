"""The entropy of the compressed model's probabilities."""

from faultfirst.core.arrays import Floats
from faultfirst.core.uncertainty import entropy
from faultfirst.rankers.evidence import Evidence


def score(evidence: Evidence) -> Floats:
    return entropy(evidence.compressed[evidence.ranked])
