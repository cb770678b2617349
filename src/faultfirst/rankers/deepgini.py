"""DeepGini: the Gini impurity of the compressed model's probabilities."""

from faultfirst.core.arrays import Floats
from faultfirst.core.uncertainty import gini
from faultfirst.rankers.evidence import Evidence


def score(evidence: Evidence) -> Floats:
    return gini(evidence.compressed[evidence.ranked])
