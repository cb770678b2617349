"""A cloud's Rips filtration and its holes.

Persistence is computed on the edges' ranks, not their lengths. The diagram is the same, ties cannot
confuse it, and every birth and death then names the very edge that caused it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from faultfirst.analyses.coverage.persistence import persistent_pairs
from faultfirst.core.arrays import Floats, Ints

_ROUNDING = 1e-12  # a hole this short-lived, relative to its death, is a tie between two edges


@dataclass(frozen=True)
class Rips:
    """Holes are numbered from the most persistent. The radius r is an edge's length."""

    points: Floats
    distances: Floats
    ranks: Ints  # each edge's place in the filtration, from 1; the diagonal is 0
    birth_edges: Ints  # (holes, 2)
    death_edges: Ints

    @property
    def diagram(self) -> Floats:
        """One row (birth, death) a hole."""
        edges = np.stack([self.birth_edges, self.death_edges], axis=1)
        return self.distances[edges[..., 0], edges[..., 1]]

    @property
    def persistence(self) -> Floats:
        births, deaths = self.diagram.T
        return deaths - births


def build_rips(points: Floats, *, most_holes: int | None = None) -> Rips:
    points = np.asarray(points, dtype=np.float64)
    if not len(points):
        no_edges = np.empty((0, 2), dtype=np.intp)
        return Rips(points, np.empty((0, 0)), np.empty((0, 0), np.int32), no_edges, no_edges)
    lengths = pdist(points)
    by_length = np.argsort(lengths, kind="stable")
    places = np.empty(len(lengths), dtype=np.int32)
    places[by_length] = np.arange(1, len(lengths) + 1)
    ranks = squareform(places)

    edges = np.column_stack(np.triu_indices(len(points), k=1))[by_length]
    pairs = persistent_pairs(edges, ranks, most_holes=most_holes) - 1
    births, deaths = lengths[by_length[pairs]].T
    order = np.lexsort((pairs[:, 0], births - deaths))
    pairs = pairs[order[(deaths - births > _ROUNDING * deaths)[order]]]
    return Rips(points, squareform(lengths), ranks, edges[pairs[:, 0]], edges[pairs[:, 1]])
