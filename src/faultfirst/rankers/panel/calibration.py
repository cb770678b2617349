"""How sure each voice deserves to be, told from how the voices agree and from any labels.

A voice is taken to guess now and then, and otherwise to be right as often as its scores say, once
they are multiplied by its sharpness. Those two numbers are chosen to make it likeliest that all the
voices speak of one class. A useless or misleading voice comes out as always guessing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.task import UNLABELLED
from faultfirst.rankers.panel import constants


@dataclass(frozen=True)
class Calibration:
    sharpness: Floats  # one a voice, as is the next
    guessing: Floats
    frequency: Floats  # of each class, by which a voice guesses

    def logs(self, logits: Floats) -> Floats:
        """Log-probabilities. Both are voices × rows × classes.

        Voices that share their mistakes make each other look too sharp, so that is capped. The
        first never guesses here, since that would level the inputs of which it is surest.
        """
        excess = max(1, self.sharpness[0] / constants.MOST_OWN_SHARPNESS)
        logs = log_softmax(_each(self.sharpness / excess) * logits, axis=2)
        logs[1:] = np.log(self._mixed(np.exp(logs))[1:])
        return logs

    def _meant(self, logits: Floats) -> Floats:
        return softmax(_each(self.sharpness) * logits, axis=2)

    def _mixed(self, meant: Floats) -> Floats:
        return (1 - _each(self.guessing)) * meant + _each(self.guessing) * self.frequency


def calibrate(logits: Floats, labels: Ints) -> Calibration:
    """`logits` is voices × rows × classes. The first voice is the models', and is doubted least."""
    voices, _, classes = logits.shape
    counts = softmax(logits, axis=2).sum(axis=1).mean(axis=0) + 1
    frequency = (counts / counts.sum()).astype(np.float32)
    is_known = labels != UNLABELLED
    allowed = ~is_known[:, None] | (labels[:, None] == np.arange(classes))
    worth = np.where(is_known, 1, min(1, constants.UNLABELLED_WORTH / max((~is_known).sum(), 1)))
    spread, price = np.full(voices, constants.JUDGE_SHARPNESS_SPREAD), np.zeros(voices)
    spread[0], price[0] = constants.OWN_SHARPNESS_SPREAD, constants.OWN_GUESS_PRICE

    def as_calibration(values: Floats) -> Calibration:
        return Calibration(np.exp(values[:voices]), expit(values[voices:]), frequency)

    def loss(values: Floats) -> tuple[float, Floats]:
        tried = as_calibration(values)
        meant = tried._meant(logits)
        said = tried._mixed(meant)
        joint = np.log(said).sum(axis=0) - (voices - 1) * np.log(frequency)
        joint[~allowed] = -np.inf
        top = joint.max(axis=1, keepdims=True)
        truth = np.exp(joint - top)
        total = truth.sum(axis=1, keepdims=True)
        pull = truth * (worth[:, None] / total).astype(np.float32) / said
        centred = logits - np.einsum("vrc,vrc->vr", meant, logits)[..., None]
        by_sharpness = np.einsum("vrc,vrc,vrc->v", pull, meant, centred) * tried.sharpness
        by_guessing = np.einsum("vrc,vrc->v", pull, frequency - meant) - price
        deviations = values[:voices] / spread
        penalty = deviations @ deviations / 2 + price @ tried.guessing
        gradient = [
            deviations / spread - (1 - tried.guessing) * by_sharpness,
            -by_guessing * tried.guessing * (1 - tried.guessing),
        ]
        return penalty - worth @ (np.log(total) + top)[:, 0], np.concatenate(gradient)

    start = np.concatenate([np.zeros(voices), [-5], np.full(voices - 1, -2)])
    bounds = [(-5, 5)] * voices + [(np.log(constants.LEAST_GUESSING), 7)] * voices
    options = {"maxiter": 40, "ftol": 1e-5}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return as_calibration(found.x)


def _each(values: Floats) -> Floats:
    return values.astype(np.float32)[:, None, None]
