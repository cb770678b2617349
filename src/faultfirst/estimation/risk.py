"""A guess at each input's chance of a fault, by which the audit is stratified."""

import numpy as np

from faultfirst.arrays import Floats
from faultfirst.rankers import second_opinion
from faultfirst.rankers.evidence import UNLABELLED, Evidence


def label_free_risk(
    compressed: Floats, original: Floats | None, embeddings: Floats | None
) -> Floats:
    """It must not read labels, or the sample would change as it is being labelled."""
    labels = np.full(len(compressed), UNLABELLED)
    return second_opinion.score(
        Evidence(compressed=compressed, original=original, embeddings=embeddings, labels=labels)
    )
