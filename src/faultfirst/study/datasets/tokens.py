"""Word ids for the recurrent networks, by the rules of Keras 2's `Tokenizer`."""

import re
from collections import Counter

import numpy as np

from faultfirst.core.arrays import Array, Ints

_PADDING = 0
_WORD = re.compile(r"""[^ \t\n!"#$%&()*+,\-./:;<=>?@[\\\]^_`{|}~]+""")


def tokenize(texts: Array, *, vocabulary: int, length: int) -> Ints:
    """Number words from 1 by their frequency, drop the rare ones, and cut or pad at the front."""
    words = [_WORD.findall(text.lower()) for text in texts]
    counts = Counter(word for text in words for word in text)
    ids = {word: number for number, (word, _) in enumerate(counts.most_common(vocabulary - 1), 1)}
    tokens = np.full((len(texts), length), _PADDING, np.int32)
    for row, text in enumerate(words):
        kept = [ids[word] for word in text if word in ids][-length:]
        tokens[row, length - len(kept) :] = kept
    return tokens
