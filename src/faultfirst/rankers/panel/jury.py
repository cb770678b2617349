"""Pools the models' own view with the judges', each as far as it can be trusted."""

import numpy as np

from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.metrics import kappa
from faultfirst.core.pool import Pool
from faultfirst.core.task import ONE_CLASS, UNLABELLED
from faultfirst.core.uncertainty import log_odds_against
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
        pairs = zip(judges, self.calibration.guessing[1:], strict=True)
        self.soundness = [_soundness(judge[sample], x, own_logits) for judge, x in pairs]
        skill[1:] *= self.soundness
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
        said = self.calibration.logs(self._logits(rows, own_logits)) - common
        for place, judge in enumerate(self.judges, 1):
            said[place, ~judge.has_a_say(rows)] = 0
        return np.concatenate([said, np.broadcast_to(common, (1, *own_logits.shape))])


def convene(judges: list[Judge], pool: Pool, sample: Ints, own_logits: Floats) -> Jury | None:
    """Of the judges worth hearing, if any. One that often guesses is heard only on many labels."""
    if not (heard := _agreeing(judges, sample, own_logits)):
        return None
    jury = Jury(heard, pool, sample, own_logits)
    sound = [judge for judge, x in zip(heard, jury.soundness, strict=True) if x > 0]
    if sound == heard or pool.is_labelled[sample].sum() >= constants.LABELS_TO_OVERRULE:
        return jury
    return convene(sound, pool, sample, own_logits)


def _agreeing(judges: list[Judge], sample: Ints, own_logits: Floats) -> list[Judge]:
    """Those that agree with some other voice more than chance would have it."""
    own, *answers = (ONE_CLASS.answers(x) for x in (own_logits, *(j[sample] for j in judges)))
    return [
        judge
        for judge, said in zip(judges, answers, strict=True)
        if max(kappa(said, other) for other in (own, *answers) if other is not said)
        >= constants.LEAST_AGREEMENT
    ]


def _soundness(logits: Floats, guessing: float, own_logits: Floats) -> float:
    """0 for a judge that often guesses, and dissents as readily where the models are surest."""
    answers = ONE_CLASS.answers(own_logits)
    dissents = ONE_CLASS.differ(answers, ONE_CLASS.answers(logits))
    doubt = log_odds_against(own_logits, answers)
    is_sure = doubt <= np.quantile(doubt, constants.SUREST_SHARE)
    blindness = dissents[is_sure].mean() / max(dissents.mean(), 1e-9)
    guessing -= constants.GUESSES_FORGIVEN / len(logits)
    return max(
        float(np.interp(guessing, constants.GUESSING_TO_SILENCE, (1, 0))),
        float(np.interp(blindness, constants.BLINDNESS_TO_SILENCE, (1, 0))),
    )


def _fitted(known: Floats, labels: Ints, prior: Floats) -> Floats:
    spread = constants.WEIGHT_SPREAD**2 * np.eye(len(prior))
    spread += constants.SCALE_SPREAD**2 * np.outer(prior, prior)
    return fit_weights(known.astype(float), one_hot(labels, known.shape[2]), prior, spread)
