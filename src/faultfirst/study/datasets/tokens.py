"""Word ids for the recurrent networks."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from faultfirst.core.arrays import Array, Ints

_PADDING, _UNKNOWN = 0, 1


def tokenize(texts: Array, training_rows: int, *, vocabulary: int, length: int) -> Ints:
    """Number words by their frequency in the first `training_rows` texts; pad at the front."""
    words = [re.findall(r"[\w']+", text.lower()) for text in texts]
    ids = _commonest(words[:training_rows], vocabulary)
    tokens = np.full((len(texts), length), _PADDING, np.int32)
    for row, text in enumerate(words):
        kept = [ids.get(word, _UNKNOWN) for word in text[:length]]
        tokens[row, length - len(kept) :] = kept
    return tokens


def _commonest(texts: Iterable[list[str]], vocabulary: int) -> dict[str, int]:
    counts = Counter(word for text in texts for word in text)
    first_id = _UNKNOWN + 1
    commonest = counts.most_common(vocabulary - first_id)
    return {word: number for number, (word, _) in enumerate(commonest, first_id)}
