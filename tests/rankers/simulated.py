"""Simulated classifiers whose true posterior is known."""

import numpy as np
from evidence_of import evidence_of
from scipy.special import softmax

from faultfirst.core.metrics import apfd
from faultfirst.core.task import UNLABELLED
from faultfirst.core.uncertainty import gini
from faultfirst.rankers.evidence import order_by


def subject(rows=1000, classes=5, *, labels=0, skill=2.0, separation=0.6, tail=0.0, seed=0):
    """A calibrated model, its quantized twin, and an embedding with independent information."""
    rng = np.random.default_rng(seed)
    prior = softmax(-tail * np.log(np.arange(1, classes + 1)))
    truth = rng.choice(classes, rows, p=prior)
    signal = rng.normal(size=(rows, classes)) + skill * np.eye(classes)[truth]
    logits = skill * signal + np.log(prior)
    steps = np.round(256 * softmax(logits + 0.3 * rng.normal(size=logits.shape), axis=1))
    centres = separation * rng.normal(size=(classes, 32))
    evidence = evidence_of(
        compressed=(steps / steps.sum(axis=1, keepdims=True)).astype(np.float32),
        original=softmax(logits, axis=1).astype(np.float32),
        embeddings=(centres[truth] + rng.normal(size=(rows, 32))).astype(np.float32),
        labels=np.where(np.arange(rows) < labels, truth, UNLABELLED),
    )
    return evidence, truth


def faults(evidence, truth):
    return (evidence.predicted != truth)[evidence.ranked]


def gain_over_deepgini(scores, evidence, truth):
    baseline = gini(evidence.compressed[evidence.ranked])
    ours, theirs = (apfd(faults(evidence, truth), order=order_by(s, 0)) for s in (scores, baseline))
    return ours - theirs
