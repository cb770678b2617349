"""The one-dimensional persistence of a Rips filtration, by GUDHI, from few of its triangles.

The whole complex has a triangle for every three points. Ripser avoids storing them, but it stalls
on points that are all about equally far apart, as unit-length embeddings can be. So GUDHI gets a
smaller complex with the same persistence. A new edge makes a triangle with each common neighbour
of its ends. Where two such neighbours are joined, either triangle bounds nothing that the other
and older triangles do not, so one triangle for each connected group of neighbours is enough.
"""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.errors import needs_extra

_LIKELY_NEIGHBOURS = 12


class TooManyHolesError(Exception):
    """Raised before the costly part, with the number of holes that there would be."""

    def __init__(self, holes: int) -> None:
        self.holes = holes


def persistent_pairs(edges: Ints, ranks: Ints, *, most_holes: int | None = None) -> Ints:
    """The ranks, from 1, of each hole's birth edge and death edge. `edges` are in rank order."""
    unfilled = _unfilled_edges(ranks)
    holes = len(unfilled) - (len(ranks) - 1)  # a spanning tree's edges join parts instead
    if most_holes is not None and holes > most_holes:
        raise TooManyHolesError(holes)
    if not holes:
        return np.empty((0, 2), dtype=np.intp)

    triangles, found = _triangles(edges, len(ranks)), np.empty((0, 2), dtype=np.intp)
    done, stop = 0, int(unfilled.max()) * 3 // 2
    while True:  # the whole complex is a simplex, in which every hole has died
        new = chain.from_iterable(islice(triangles, stop - done))
        found = np.vstack([found, np.fromiter(new, np.intp).reshape(-1, 2)])
        pairs = _intervals(edges[:stop], *found.T, count=len(ranks))
        if np.isfinite(pairs).all():
            return pairs.astype(np.intp)
        done, stop = stop, 2 * stop


def _intervals(edges: Ints, bases: Ints, apexes: Ints, *, count: int) -> Floats:
    with needs_extra("coverage", "Finding holes"):
        from gudhi import SimplexTree

    tree = SimplexTree()  # a tree that grows after `compute_persistence` crashes GUDHI 3.13
    tree.insert_batch(np.arange(count)[None], np.zeros(count))
    tree.insert_batch(edges.T, np.arange(len(edges)) + 1.0)
    if len(bases):
        tree.insert_batch(np.vstack([edges[bases].T, apexes]), bases + 1.0)
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=not len(bases))
    return tree.persistence_intervals_in_dimension(1).reshape(-1, 2)


def _triangles(edges: Ints, count: int) -> Iterator[list[int]]:
    """For each edge in turn, its triangles as a flat list: edge, apex, edge, apex, …"""
    near = [1 << point for point in range(count)]  # sets of points, as the bits of an integer
    ends = chain.from_iterable(block.tolist() for block in np.array_split(edges, count))
    for edge, (start, end) in enumerate(ends):
        common = unseen = near[start] & near[end]
        triangles: list[int] = []
        while unseen:
            apex = unseen.bit_length() - 1
            joined = near[apex] & common
            if joined & unseen == joined:  # joined to no neighbour seen so far
                triangles += edge, apex
            unseen &= ~joined
        yield triangles
        near[start] |= 1 << end
        near[end] |= 1 << start


def _unfilled_edges(ranks: Ints) -> Ints:
    """The ranks of edges whose ends have no common neighbour yet. Only these can make a hole."""
    found = []
    for start, nearest in enumerate(np.argsort(ranks)[:, :_LIKELY_NEIGHBOURS]):
        row = ranks[start]
        by_the_nearest = np.maximum(row[nearest, None], ranks[nearest, :start]).min(axis=0)
        ends = np.flatnonzero(by_the_nearest >= row[:start])
        found.append(row[ends[np.maximum(row, ranks[ends]).min(axis=1) >= row[ends]]])
    return np.concatenate(found)
