"""The one random order in which every candidate's disagreements are labelled."""

from hashlib import blake2b

import numpy as np

from faultfirst.core.arrays import Ints
from faultfirst.core.ids import Ids


def drawn_order(ids: Ids, seed: int) -> Ints:
    """All rows. Two inputs keep their order whatever else is given, in whatever order."""
    names = ids.names or range(len(ids))
    texts = (f"{seed}:{name}".encode(errors="backslashreplace") for name in names)
    keys = b"".join([blake2b(text, digest_size=8).digest() for text in texts])
    return np.argsort(np.frombuffer(keys, "<u8"))


def drawn_places(ids: Ids, seed: int) -> Ints:
    """Where each row stands in that order."""
    return np.argsort(drawn_order(ids, seed))
