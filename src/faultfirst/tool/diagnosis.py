"""Warn when the answers point to wrong preprocessing, and name the setting to try.

Nothing here changes a setting: that is the user's decision.
"""

import math
from collections.abc import Mapping

import numpy as np

from faultfirst.arrays import Bools, Floats, Ints
from faultfirst.features.uncertainty import entropy
from faultfirst.inputs.cache import Cache
from faultfirst.inputs.remarks import Remarks, quoted
from faultfirst.rankers.evidence import UNLABELLED
from faultfirst.tool.classifiers import Classifier
from faultfirst.tool.neighbours import AS_GIVEN, answers_by_setting
from faultfirst.tool.pool import Pool

Classifiers = Mapping[str, Classifier]

_FEWEST_INPUTS = 30
_FEWEST_LABELS = 10
_SAMPLE = 200
_LOWEST_AGREEMENT = 0.8
_FALSE_ALARM_RATE = 0.05
_CHECK = "Check the preprocessing: --pixels (0-1, 0-255, -1..1, imagenet), --channels, --resize."


def check_feed(classifier: Classifier, remarks: Remarks) -> None:
    """Say how pixels are passed, and whether a quantized input can hold them."""
    if not classifier.takes_pixels:
        return
    source, stored = classifier.inputs.source, classifier.inputs.stored_range
    if classifier.settings.pixels is None:
        span = f" ({stored[0]:g} to {stored[1]:g})" if stored else ""
        remarks.note(f"No --pixels was given, so values are passed as they are stored{span}.")
    elif stored is None:
        remarks.warn(
            f"The values in {source} fit none of the usual pixel ranges, so --pixels is not "
            "applied. Leave it out if they are preprocessed already, or store them as 0 to 255."
        )
    elif stored != (0, 255):
        remarks.note(f"The pixels in {source} are taken to run from {stored[0]} to {stored[1]}.")
    if classifier.model.input_range:
        _check_quantized_range(classifier, *classifier.model.input_range, remarks)


def check_answers(pool: Pool, classifiers: Classifiers, cache: Cache) -> None:
    roles = {"compressed": pool.compressed, "original": pool.original}
    for role, answers in roles.items():
        if answers is not None:
            checker = _Checker(pool, role, answers, classifiers.get(role), cache)
            checker.check_spread()
            checker.check_labels()
    if pool.original is not None and len(pool.ids) >= _FEWEST_INPUTS:
        agreement = (pool.compressed.argmax(axis=1) == pool.original.argmax(axis=1)).mean()
        if agreement < _LOWEST_AGREEMENT:
            advice = _agreement_advice(pool, classifiers, cache)
            pool.remarks.warn(
                f"The two models agree on only {agreement:.1%} of the inputs, which is too little "
                f"for a model and its compressed copy. {advice}"
            )


def _check_quantized_range(
    classifier: Classifier, low: float, high: float, remarks: Remarks
) -> None:
    rows = np.unique(np.linspace(0, len(classifier.inputs) - 1, 8).astype(np.int64))
    given = classifier.settings.pixels or classifier.inputs.stored_range
    if given is None:
        values = np.concatenate([np.ravel(x) for x in classifier.inputs.load(rows, 256).items])
        given = float(values.min()), float(values.max())
    mean, std = np.array(classifier.settings.mean or 0), np.array(classifier.settings.std or 1)
    lowest, highest = ((given[0] - mean) / std).min(), ((given[1] - mean) / std).max()
    overlap = min(high, highest) - max(low, lowest)
    if overlap < 0.6 * (highest - lowest) or overlap < 0.1 * (high - low):
        ranges = {"0-1": (0, 1), "0-255": (0, 255), "-1..1": (-1, 1), "imagenet": (-2.1, 2.6)}
        ranges["-128..127"] = (-128, 127)
        nearest = min(ranges, key=lambda name: math.dist(ranges[name], (low, high)))
        remarks.warn(
            f"The quantized input of {classifier.model.source} spans {low:.3g} to {high:.3g}, but "
            f"it is given values from {lowest:.3g} to {highest:.3g}. Try --pixels {nearest}."
        )


class _Checker:
    def __init__(
        self, pool: Pool, role: str, answers: Floats, classifier: Classifier | None, cache: Cache
    ) -> None:
        self.pool, self.answers, self.classifier, self.cache = pool, answers, classifier, cache
        self.name = pool.record[role]["source"]
        self.predicted = answers.argmax(axis=1)

    def check_spread(self) -> None:
        count, classes = self.answers.shape
        shares = np.bincount(self.predicted, minlength=classes) / count
        in_effect = math.exp(entropy(shares[None])[0])
        is_collapsed = shares.max() >= 0.97 or in_effect <= min(0.25 * classes, count / 20, 5)
        if count >= _FEWEST_INPUTS and is_collapsed:
            self.pool.remarks.warn(
                f"The predictions of {self.name} collapse onto few classes: {shares.max():.0%} "
                f"are {quoted(self.pool.classes.name(int(shares.argmax())))}. Unless the inputs "
                f"really are so uneven, something is wrong. {self._spread_advice()}"
            )
        elif count >= _FEWEST_INPUTS and self._is_saturated():
            self.pool.remarks.warn(
                f"{self.name} is entirely sure of nearly every input, as happens when pixels are "
                "too large. If it was trained on 0-1, give --pixels 0-1; if not, --pixels 0-255."
            )

    def check_labels(self) -> None:
        labelled = np.flatnonzero(self.pool.labels != UNLABELLED)
        if len(labelled) < _FEWEST_LABELS:
            return
        accuracy = (self.predicted[labelled] == self.pool.labels[labelled]).mean()
        are_hard = self._are_hard_cases(labelled)
        chance = 1 / self.pool.classes.count
        if advice := self._better_setting(_sample(labelled), are_hard):
            self.pool.remarks.warn(f"The preprocessing of {self.name} looks wrong. {advice}")
        elif not are_hard and len(labelled) >= 20 and accuracy < chance + 0.1 * (1 - chance):
            self.pool.remarks.warn(
                f"The accuracy of {self.name} on the {len(labelled):,} labels is {accuracy:.1%}, "
                "which is implausible. Check that the labels number the classes as the model "
                f"does, from 0. {_CHECK}"
            )

    def _is_saturated(self) -> bool:
        classifier = self.classifier
        if not (classifier and classifier.takes_pixels and classifier.settings.pixels is None):
            return False
        is_large = classifier.inputs.stored_range == (0, 255)
        return is_large and (self.answers.max(axis=1) > 1 - 1e-6).mean() > 0.9

    def _are_hard_cases(self, labelled: Ints) -> bool:
        """Labels from the top of a ranking are mostly faults, even with the right settings."""
        confidence = self.answers.max(axis=1)
        error = confidence.std() / math.sqrt(len(labelled))
        return bool(confidence[labelled].mean() < confidence.mean() - 2 * error)

    def _tried(self, rows: Ints) -> dict[str, Floats]:
        if self.classifier is None:
            return {}
        return answers_by_setting(self.classifier, self.pool.input_rows[rows], self.cache)

    def _spread_advice(self) -> str:
        tried = self._tried(_sample(np.arange(len(self.answers))))
        information = {name: _information(answers) for name, answers in tried.items()}
        best = max(information, key=information.__getitem__, default=AS_GIVEN)
        if best == AS_GIVEN or information[best] < 2 * information[AS_GIVEN] + 0.1:
            return _CHECK
        return f"Try --{best}, with which it tells the inputs apart far better."

    def _better_setting(self, rows: Ints, are_hard: bool) -> str | None:
        tried = _in_pool_classes(self._tried(rows), self.answers[rows])
        right = {name: predicted == self.pool.labels[rows] for name, predicted in tried.items()}
        best = max(right, key=lambda name: right[name].sum(), default=AS_GIVEN)
        if best == AS_GIVEN or (are_hard and right[best].mean() < 2 / 3):
            return None
        is_clear = _sign_test(right[best], right[AS_GIVEN]) < _FALSE_ALARM_RATE / (len(right) - 1)
        if not is_clear:
            return None
        return (
            f"On {len(rows)} labelled inputs its accuracy is {right[AS_GIVEN].mean():.0%}, and "
            f"{right[best].mean():.0%} with a neighbouring setting. Try --{best}."
        )


def _agreement_advice(pool: Pool, classifiers: Classifiers, cache: Cache) -> str:
    rows = _sample(np.arange(len(pool.ids)))
    options = []
    for role, answers in (("compressed", pool.compressed), ("original", pool.original)):
        given = np.asarray(answers)[rows]
        tried = {}
        if role in classifiers:
            tried = answers_by_setting(classifiers[role], pool.input_rows[rows], cache)
        options.append(_in_pool_classes(tried, given) or {AS_GIVEN: given.argmax(axis=1)})
    compressed, original = options
    pairs = {
        f"--{name}": (compressed[name], original[name]) for name in compressed.keys() & original
    }
    pairs |= {f"--compressed-{name}": (q, original[AS_GIVEN]) for name, q in compressed.items()}
    pairs |= {f"--original-{name}": (compressed[AS_GIVEN], p) for name, p in original.items()}
    # One change for both models is the likelier mistake, so it wins a near tie.
    merit = {
        flag: _kappa(*pair) + 0.03 * (not flag.startswith(("--compressed-", "--original-")))
        for flag, pair in sorted(pairs.items())
    }
    best = max(merit, key=merit.__getitem__)
    agreement = np.equal(*pairs[best]).mean()
    if merit[best] < merit["--"] + 0.1 or agreement < _LOWEST_AGREEMENT:
        return f"Check that they list their classes and inputs in the same order. {_CHECK}"
    return f"Try {best}: they then agree on {agreement:.0%} of {len(rows)} inputs."


def _in_pool_classes(tried: Mapping[str, Floats], aligned: Floats) -> dict[str, Ints]:
    """Predictions, renumbered from the model's own columns to the pool's.

    `aligned` is the pool's copy of the answers as given, so each column finds its like there.
    """
    if not tried:
        return {}
    own = tried[AS_GIVEN]
    if own.shape == aligned.shape and (own.argmax(axis=1) == aligned.argmax(axis=1)).mean() > 0.95:
        return {name: answers.argmax(axis=1) for name, answers in tried.items()}
    from sklearn.metrics import pairwise_distances_argmin

    column = pairwise_distances_argmin(own.T, aligned.T)
    return {name: column[answers.argmax(axis=1)] for name, answers in tried.items()}


def _sample(rows: Ints) -> Ints:
    if len(rows) <= _SAMPLE:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, _SAMPLE, replace=False))


def _information(answers: Floats) -> float:
    """High when answers are both sure and varied (the mutual information of input and class)."""
    return float(entropy(answers.mean(axis=0, keepdims=True))[0] - entropy(answers).mean())


def _kappa(first: Ints, second: Ints) -> float:
    """Agreement beyond chance, which two models that collapse onto one class do not have."""
    by_chance = np.equal.outer(first, second).mean()
    return float(((first == second).mean() - by_chance) / max(1 - by_chance, 0.05))


def _sign_test(challenger: Bools, holder: Bools) -> float:
    wins, losses = int((challenger & ~holder).sum()), int((holder & ~challenger).sum())
    return sum(math.comb(wins + losses, k) for k in range(losses + 1)) / 2 ** (wins + losses)
