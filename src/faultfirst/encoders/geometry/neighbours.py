"""Exact nearest neighbours by cosine similarity, in bounded memory."""

from collections.abc import Iterator

import numpy as np

from faultfirst.core.arrays import Floats, Ints

_PAIRS_AT_ONCE = 2**24


def nearest(
    embeddings: Floats, queries: Ints, among: Ints, count: int
) -> Iterator[tuple[slice, Ints, Floats]]:
    """For each slice of `queries`: up to `count` other rows of `among`, and their cosines."""
    candidates = _directions(embeddings[among])
    count = min(count, len(among) - int(np.isin(queries, among).any()))
    step = max(1, _PAIRS_AT_ONCE // len(among))
    for start in range(0, len(queries), step):
        part = slice(start, start + step)
        cosines = _directions(embeddings[queries[part]]) @ candidates.T
        cosines[queries[part, None] == among] = -np.inf
        best = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        yield part, among[best], np.take_along_axis(cosines, best, axis=1)


def _directions(rows: Floats) -> Floats:
    rows = np.asarray(rows, np.float32)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
