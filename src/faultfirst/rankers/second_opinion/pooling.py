"""Weighted geometric pooling of several views of the class, and fitting its weights."""

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import log_softmax

from faultfirst.core.arrays import Floats, Ints
from faultfirst.rankers.second_opinion import constants


def fit_weights(
    terms: Floats, targets: Floats, prior: Floats, spread: Floats, least: Floats | float = 0
) -> Floats:
    """The likeliest weights for softmax(weights · terms), under a Gaussian prior.

    `terms` is terms × rows × classes, `targets` rows × classes, and `spread` the prior's
    covariance. With few rows the weights stay near `prior`. None falls below `least`.
    """
    precision = np.linalg.inv(spread)
    flat = terms.reshape(len(terms), -1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(pooled(terms, weights), axis=1)
        penalty = (weights - prior) @ precision @ (weights - prior) / 2
        return float(penalty - np.vdot(targets, logs)), logs

    weights = prior.astype(np.float64)
    current, logs = loss(weights)
    for _ in range(constants.NEWTON_STEPS):
        chances = np.exp(logs)
        gradient = flat @ (chances - targets).ravel() + precision @ (weights - prior)
        means = np.einsum("trc,rc->tr", terms, chances)
        curvature = (flat * chances.ravel()) @ flat.T - means @ means.T + precision
        step = _newton_step(curvature, gradient, weights - least)
        if gradient @ step < 1e-4:
            break
        while (tried := loss(weights - step))[0] > current:
            step /= 2
        weights, (current, logs) = weights - step, tried
    return weights


def _newton_step(curvature: Floats, gradient: Floats, longest: Floats) -> Floats:
    factor = np.linalg.cholesky(curvature)
    return lsq_linear(factor.T, np.linalg.solve(factor, gradient), (-np.inf, longest), "bvls").x


def pooled(terms: Floats, weights: Floats) -> Floats:
    return np.tensordot(weights, terms, axes=1)


def one_hot(labels: Ints, classes: int) -> Floats:
    return (labels[:, None] == np.arange(classes)).astype(np.float64)
