"""Seeded inputs for the tests of the method."""

import numpy as np
from evidence_of import evidence_of

from faultfirst.core.task import UNLABELLED


def softmax(logits):
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def random_probabilities(rows, classes, *, sharpness=2.0, seed=0):
    return softmax(np.random.default_rng(seed).normal(size=(rows, classes)) * sharpness)


def unlabelled(compressed, **more):
    compressed = np.asarray(compressed)
    return evidence_of(compressed=compressed, labels=np.full(len(compressed), UNLABELLED), **more)


def planted(signal, *, rows=900, labelled=600, classes=4, **changes):
    """Evidence whose faults only `signal` reveals, and which of the ranked rows are faults."""
    rng = np.random.default_rng(1)
    logits = rng.normal(size=(rows, classes))
    compressed = softmax(logits)
    is_fault = rng.random(rows) < 0.25
    if signal == "compressed":
        is_fault = compressed.argmax(axis=1) == 0
    drift = np.where(is_fault & (signal == "deviation"), 1.0, 0.02)
    original = softmax(logits + drift[:, None] * rng.normal(size=logits.shape))
    embeddings = rng.normal(size=(rows, 24)).astype(np.float32)
    embeddings[:, 5] += 8 * (is_fault & (signal == "embedding"))
    labels = (compressed.argmax(axis=1) + is_fault) % classes
    labels[labelled:] = UNLABELLED
    fields = {"original": original, "embeddings": embeddings, "labels": labels, **changes}
    return evidence_of(compressed=compressed, **fields), is_fault[labelled:]
