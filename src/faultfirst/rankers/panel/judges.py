"""A judge's scores, as logits that can be pooled with the models' own."""

import numpy as np
from scipy.special import softmax

from faultfirst.core.arrays import Bools, Floats, Ints
from faultfirst.core.outputs import ZERO_SHOT, Outputs
from faultfirst.core.pool import Pool
from faultfirst.rankers.panel import constants


class Judge:
    def __init__(self, outputs: Outputs, pool: Pool, sample: Ints, own_logits: Floats) -> None:
        self.outputs, self.answers = outputs, pool.candidate.answers
        scores = outputs.scores if outputs.are_logits else outputs.probabilities
        self.knows = scores.max(axis=0) > (-np.inf if outputs.are_logits else 0)
        self.floor, self.bias = 0.0, np.zeros(outputs.class_count, np.float32)
        if not outputs.are_logits:  # In quantized outputs a zero means "less than half a step".
            self.floor = min(scores[sample][scores[sample] > 0].min() / 4, constants.MOST_FLOOR)
        if outputs.name == ZERO_SHOT:
            self.bias = _balancing(self[sample], softmax(own_logits, axis=1).sum(axis=0))

    def __getitem__(self, rows: Ints) -> Floats:
        outputs = self.outputs
        if outputs.are_logits:
            return bounded(outputs.scores[rows] + self.bias)
        with np.errstate(divide="ignore"):
            return bounded(np.log(outputs.probabilities[rows] + self.floor))

    def has_a_say(self, rows: Ints) -> Bools:
        """Not on an answer that it could never give."""
        return self.knows[self.answers[rows]]


def bounded(logits: Floats) -> Floats:
    """From 0 for the likeliest class down, and finite."""
    below = logits - logits.max(axis=1, keepdims=True)
    return np.maximum(below, constants.LOWEST_LOG).astype(np.float32)


def _balancing(logits: Floats, wanted: Floats) -> Floats:
    """A name can attract or repel by its wording, so each class is made about as common as the
    models find it."""
    bias, added = np.zeros(logits.shape[1], np.float32), constants.CLASS_PSEUDO_COUNT
    for _ in range(constants.BALANCING_STEPS):
        bias += np.log((wanted + added) / (softmax(logits + bias, axis=1).sum(axis=0) + added))
    return bias
