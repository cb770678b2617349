"""The space in which the holes among images or texts are sought."""

import numpy as np

from faultfirst.core.arrays import Floats
from faultfirst.encoders.layout import blocks_of


def as_points(embeddings: Floats) -> Floats:
    """The encoder's pretrained block at unit length, so that β means the same for any encoder."""
    block = np.asarray(embeddings[:, blocks_of(embeddings.shape[1])[0]], dtype=np.float32)
    lengths = np.linalg.norm(block, axis=1, keepdims=True)
    return block / np.where(lengths > 0, lengths, 1)
