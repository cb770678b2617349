"""Uncertainty of a probability vector. Higher always means less sure."""

import numpy as np

from faultfirst.core.arrays import Floats


def gini(probabilities: Floats) -> Floats:
    return 1 - np.einsum("ij,ij->i", probabilities, probabilities, dtype=np.float64)


def least_confidence(probabilities: Floats) -> Floats:
    return 1 - probabilities.max(axis=1).astype(np.float64)


def narrow_margin(probabilities: Floats) -> Floats:
    """One minus the lead of the likeliest class over the second."""
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].astype(np.float64).T
    return 1 - (first - second)


def entropy(probabilities: Floats) -> Floats:
    exact = probabilities.astype(np.float64)
    return -(exact * np.log(exact, out=np.zeros_like(exact), where=exact > 0)).sum(axis=1)
