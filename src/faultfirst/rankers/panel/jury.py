"""Pools the models' own view with the judges', each as far as it can be trusted."""

import numpy as np

from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.metrics import kappa
from faultfirst.core.pool import Pool
from faultfirst.core.task import ONE_CLASS, UNLABELLED
from faultfirst.rankers.panel import constants
from faultfirst.rankers.panel.calibration import calibrate
from faultfirst.rankers.panel.judges import Judge, bounded
from faultfirst.rankers.second_opinion.pooling import fit_weights, one_hot, pooled


class Jury:
    """`shares` has the models' first, and then one for each of `judges`."""

    def __init__(self, judges: list[Judge], pool: Pool, sample: Ints, own_logits: Floats) -> None:
        self.judges = judges
        labels = pool.labels[sample]
        if pool.seen_in_training is not None:
            labels = np.where(pool.seen_in_training[sample], UNLABELLED, labels)
        self.calibration = calibrate(self._logits(sample, own_logits), labels)
        terms = self._terms(sample, own_logits)
        chances = np.exp(terms[:-1] + terms[-1])
        information = np.maximum(np.einsum("vrc,vrc->v", chances, terms[:-1]), 1e-9)
        errors = np.maximum(1 - chances.max(axis=2).mean(axis=1), 1e-4)
        skill = information**constants.INFORMATION_POWER / errors**constants.ERROR_POWER
        self.weights = np.append(skill / skill.max(), 1)
        if (is_known := labels != UNLABELLED).any():
            self.weights = _fitted(terms[:, is_known], labels[is_known], self.weights)
        parts = self.weights[:-1] * information
        self.shares = parts / max(parts.sum(), 1e-30)

    def logits(self, rows: Ints, own_logits: Floats) -> Floats:
        return pooled(self._terms(rows, own_logits), self.weights)

    def _logits(self, rows: Ints, own_logits: Floats) -> Floats:
        return np.stack([bounded(own_logits), *(judge[rows] for judge in self.judges)])

    def _terms(self, rows: Ints, own_logits: Floats) -> Floats:
        """What each voice adds to the log of how common a class is, and last that log."""
        common = np.log(self.calibration.frequency)
        said = np.log(self.calibration(self._logits(rows, own_logits))) - common
        for place, judge in enumerate(self.judges, 1):
            said[place, ~judge.has_a_say(rows)] = 0
        return np.concatenate([said, np.broadcast_to(common, (1, *own_logits.shape))])


def worth_hearing(judges: list[Judge], sample: Ints, own_logits: Floats) -> list[Judge]:
    """Those that agree with some other voice more than chance would have it."""
    own, *answers = (ONE_CLASS.answers(x) for x in (own_logits, *(j[sample] for j in judges)))
    return [
        judge
        for judge, said in zip(judges, answers, strict=True)
        if max(kappa(said, other) for other in (own, *answers) if other is not said)
        >= constants.LEAST_AGREEMENT
    ]


def _fitted(known: Floats, labels: Ints, prior: Floats) -> Floats:
    spread = constants.WEIGHT_SPREAD**2 * np.eye(len(prior))
    spread += constants.SCALE_SPREAD**2 * np.outer(prior, prior)
    return fit_weights(known.astype(float), one_hot(labels, known.shape[2]), prior, spread)
