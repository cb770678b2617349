"""Rankers as the release's docs/extending.md says to write them."""

import sys

import numpy as np

DOCUMENTED = (
    "compressed original deviation embeddings labels labelled ranked predicted labelled_is_fault "
    "seed threads"
).split()


def disagreement(evidence):
    rows = evidence.ranked
    return abs(evidence.original[rows] - evidence.compressed[rows]).sum(axis=1)


def witness(evidence, *, file):
    seen = {name: getattr(evidence, name) for name in DOCUMENTED}
    given = {name: value for name, value in seen.items() if value is not None}
    np.savez(file, modules=list(sys.modules), **given)
    return np.zeros(len(evidence.ranked))


def broken(evidence):
    raise RuntimeError("broken on purpose")
