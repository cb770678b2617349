"""Warn when the answers point to wrong preprocessing, and name the setting to try.

Nothing here changes a setting: that is the user's decision. A warning is a doubt, and withholds a
gate's pass, where wrong settings could hide a loss and the user has yet to state them.

Labels from the top of a ranking are mostly faults under any setting. So where the labelled inputs
are clearly less certain than the rest, a low accuracy is no sign, and another setting has to get
most of them right.
"""

import math
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from faultfirst.core.arrays import Bools, Floats, Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.messages import quoted, some_of
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.task import UNLABELLED
from faultfirst.core.uncertainty import entropy
from faultfirst.io.arrays import ArrayInputs
from faultfirst.io.cache import Cache
from faultfirst.io.images import ImageFolder, Thumbnails
from faultfirst.io.streaming import stream
from faultfirst.loading.class_order import mixed_up_classes
from faultfirst.models.classifier import Classifier
from faultfirst.models.input_checks import CALIBRATION
from faultfirst.models.pixels import is_near
from faultfirst.models.preprocessing import IMAGENET

Classifiers = Mapping[str, Classifier]

_FEWEST_INPUTS = 30
_FEWEST_LABELS = 10
_SAMPLE, _FIRST_LOOK = 200, 50
_LOWEST_AGREEMENT = 0.8
MOST_SATURATED = 0.5
_FALSE_ALARM_RATE = 0.05
_CLEAR_GAIN = 0.1
_CHECK = "Check the preprocessing: --pixels (0-1, 0-255, -1..1, imagenet), --channels, --resize."

AS_GIVEN = ""

_RANGES = {"0-1": (0.0, 1.0), "0-255": (0.0, 255.0), "-1..1": (-1.0, 1.0)}


def check_answers(
    pool: Pool, classifiers: Classifiers, cache: Cache, task_was_stated: bool
) -> None:
    """The candidate's, alone and beside the original's."""
    check_model(pool, pool.candidate, classifiers, cache, task_was_stated)
    is_answered = pool.candidate.is_answered
    if not is_answered.all():
        pool.messages.warn(
            f"{pool.candidate.source} gives NaN, infinity or no answer for "
            f"{some_of(pool.ids.take(np.flatnonzero(~is_answered)))}. Those count as wrong."
        )
    if not pool.task.is_classifier or pool.original is None or is_answered.sum() < _FEWEST_INPUTS:
        return
    if (agreement := 1 - pool.is_flip[is_answered].mean()) < _LOWEST_AGREEMENT:
        advice = _agreement_advice(pool, classifiers, cache)
        other = _other_cause(classifiers.get(pool.candidate.name))
        is_unstated = any(map(_lacks_pixels, classifiers.values()))
        (pool.messages.doubt if is_unstated else pool.messages.warn)(
            f"The two models agree on only {agreement:.1%} of the inputs, which is too little "
            f"for a model and its compressed copy. {advice}{other}"
        )


def check_model(
    pool: Pool,
    outputs: Outputs,
    classifiers: Classifiers,
    cache: Cache,
    task_was_stated: bool = True,
) -> None:
    pool.task.check(pool, outputs, was_stated=task_was_stated)
    if pool.task.is_classifier and outputs.is_answered.any():
        checker = _Checker(pool, outputs, classifiers.get(outputs.name), cache)
        _remark_on_scores(outputs, pool)
        checker.check_spread()
        checker.check_labels()


def _remark_on_scores(outputs: Outputs, pool: Pool) -> None:
    if not outputs.has_scores:
        beside = "alone" if np.isnan(outputs.confidences).all() else "with their confidences"
        pool.messages.note(
            f"{outputs.source} holds answers {beside}. The scores of all classes would tell more."
        )
    elif not outputs.are_logits and len(outputs) >= _FEWEST_INPUTS:
        share = outputs.saturated_share
        if share > MOST_SATURATED:
            pool.messages.warn(
                f"The probabilities of {outputs.source} are saturated: {share:.0%} of its answers "
                "have exactly 1, so it cannot tell which of those are doubtful. To rank them, give "
                "its logits, from before the softmax."
            )


def _lacks_pixels(classifier: Classifier | None) -> bool:
    if classifier is None or not classifier.takes_pixels:
        return False
    return classifier.settings.pixels is None and classifier.inputs.stored_range is not None


def _other_cause(classifier: Classifier | None) -> str:
    """Wrong pixels and a wrong calibration set look alike, and one can even undo the other."""
    if classifier is None or not classifier.model.is_calibrated:
        return ""
    return f" Or the fault is in the quantized model. {CALIBRATION}"


class _Checker:
    def __init__(
        self, pool: Pool, outputs: Outputs, classifier: Classifier | None, cache: Cache
    ) -> None:
        self.pool, self.classifier, self.cache = pool, classifier, cache
        self.name, self.predicted = outputs.source, outputs.answers
        self.confidences = outputs.confidences
        self.is_right = pool.task.is_right(outputs.answers, pool.labels.values)
        self.role, self.is_unstated = outputs.role, _lacks_pixels(classifier)

    def _say(self, sentence: str, *, is_doubt: bool) -> None:
        messages = self.pool.messages
        (messages.doubt if is_doubt and self.role != "judge" else messages.warn)(sentence)

    def check_spread(self) -> None:
        count, classes = len(self.pool), self.pool.classes.count
        shares = np.bincount(self.predicted, minlength=classes) / count
        in_effect = math.exp(entropy(shares[None])[0])
        is_collapsed = shares.max() >= 0.97 or in_effect <= min(0.25 * classes, count / 20, 5)
        if count >= _FEWEST_INPUTS and is_collapsed:
            labelled = self.pool.labelled
            is_borne_out = len(labelled) >= _FEWEST_LABELS and self.is_right[labelled].mean() > 0.9
            # Such an original leaves nothing to lose. A candidate's collapse counts against it.
            is_blind = self.role == "original" and shares.max() == 1
            is_doubt = (self.is_unstated or is_blind) and not is_borne_out
            remedy = (
                f" If the inputs are so uneven, show it with {_FEWEST_LABELS} --labels." * is_doubt
            )
            self._say(
                f"The predictions of {self.name} collapse onto few classes: {shares.max():.0%} "
                f"are {quoted(self.pool.classes.name(int(shares.argmax())))}. Unless the inputs "
                f"really are so uneven, something is wrong. {self._spread_advice()}"
                + _other_cause(self.classifier)
                + remedy,
                is_doubt=is_doubt,
            )
        elif count >= _FEWEST_INPUTS and self._is_saturated():
            self._say(
                f"{self.name} is entirely sure of nearly every input, as happens when pixels are "
                "too large. If it was trained on 0-1, give --pixels 0-1; if not, --pixels 0-255.",
                is_doubt=True,
            )

    def check_labels(self) -> None:
        labelled = self.pool.labelled
        if len(labelled) < _FEWEST_LABELS:
            return
        accuracy = self.is_right[labelled].mean()
        are_hard = self._are_hard_cases(labelled)
        if better := self._better_setting(_sample(labelled), are_hard):
            advice, gain = better
            self._say(
                f"The preprocessing of {self.name} looks wrong. {advice}"
                + _other_cause(self.classifier),
                is_doubt=self.is_unstated or (self.role == "original" and gain >= _CLEAR_GAIN),
            )
        elif not are_hard and len(labelled) >= 20 and accuracy < self._least_plausible:
            self._say(
                f"The accuracy of {self.name} on the {len(labelled):,} labels is {accuracy:.1%}, "
                f"which is implausible. {self._on_the_labels(labelled)} "
                + (self._mixed_up(labelled) or _check(self.pool) + _other_cause(self.classifier)),
                is_doubt=2 * len(labelled) >= len(self.pool),  # A gate looks into fewer itself.
            )
        elif not are_hard and (mixed_up := self._mixed_up(labelled)):
            self._say(f"The classes of {self.name} look mixed up. {mixed_up}", is_doubt=True)

    @property
    def _least_plausible(self) -> float:
        return 0.1 + 0.9 / self.pool.classes.count

    def _on_the_labels(self, labelled: Ints) -> str:
        if (original := self.pool.original) is not None:
            fit = self.pool.task.is_right(original.answers, self.pool.labels.values)[labelled]
            if fit.mean() >= self._least_plausible + _CLEAR_GAIN:
                return f"The original gets {fit.mean():.1%} of them right."
        return "Check that the labels number the classes as the model does, from 0."

    def _mixed_up(self, labelled: Ints) -> str | None:
        answers, labels = self.predicted[labelled], self.pool.labels.values[labelled]
        return mixed_up_classes(answers, labels, self.pool.classes)

    def _is_saturated(self) -> bool:
        classifier = self.classifier
        if not (classifier and classifier.takes_pixels and classifier.settings.pixels is None):
            return False
        is_large = classifier.inputs.stored_range == (0, 255)
        return is_large and (self.confidences > 1 - 1e-6).mean() > 0.9

    def _are_hard_cases(self, labelled: Ints) -> bool:
        """Labels from the top of a ranking are mostly faults, even with the right settings."""
        is_flip = self.pool.is_flip
        if is_flip[labelled].mean() > is_flip.mean() + 0.3:
            return True
        confidence = self.confidences
        error = confidence.std() / math.sqrt(len(labelled))
        return bool(confidence[labelled].mean() < confidence.mean() - 2 * error)

    def _tried(self, rows: Ints, only: Collection[str] | None = None) -> dict[str, Outputs]:
        if self.classifier is None:
            return {}
        return answers_by_setting(self.classifier, self.pool.input_rows[rows], self.cache, only)

    def _right_by_setting(
        self, rows: Ints, only: Collection[str] | None = None
    ) -> dict[str, Bools]:
        tried, labels = self._tried(rows, only), self.pool.labels.values[rows]
        is_right = self.pool.task.is_right
        return {name: is_right(_predicted(x, self.pool), labels) for name, x in tried.items()}

    def _spread_advice(self) -> str:
        tried = self._tried(_sample(np.arange(len(self.pool)))[:_FIRST_LOOK])
        information = {name: _information(answers.probabilities) for name, answers in tried.items()}
        best = max(information, key=information.__getitem__, default=AS_GIVEN)
        if best == AS_GIVEN or information[best] < 2 * information[AS_GIVEN] + 0.1:
            return _check(self.pool)
        return f"Try --{best}, with which it tells the inputs apart far better."

    def _better_setting(self, rows: Ints, are_hard: bool) -> tuple[str, float] | None:
        """With the accuracy that it gains."""
        if self.is_right[rows].mean() > 0.97:
            return None
        # Only the neighbours that keep up on a few inputs are tried on the rest.
        first = self._right_by_setting(rows[:_FIRST_LOOK])
        rivals = [
            name for name, is_right in first.items() if is_right.sum() >= first[AS_GIVEN].sum()
        ]
        right = self._right_by_setting(rows, rivals)
        best = max(right, key=lambda name: right[name].sum(), default=AS_GIVEN)
        if best == AS_GIVEN or (are_hard and right[best].mean() < 2 / 3):
            return None
        is_clear = _sign_test(right[best], right[AS_GIVEN]) < _FALSE_ALARM_RATE / (len(first) - 1)
        if not is_clear:
            return None
        return (
            f"On {len(rows)} labelled inputs its accuracy is {right[AS_GIVEN].mean():.0%}, and "
            f"{right[best].mean():.0%} with a neighbouring setting. Try --{best}."
        ), float(right[best].mean() - right[AS_GIVEN].mean())


def _check(pool: Pool) -> str:
    are_texts = pool.inputs is not None and pool.inputs.kind == "texts"
    return "Check the preprocessing: --tokenizer." if are_texts else _CHECK


def _pairs_by_flag(
    pool: Pool, classifiers: Classifiers, cache: Cache, rows: Ints, only: Collection[str] | None
) -> dict[str, tuple[Ints, Ints]]:
    """The compressed model's answers and the original's."""
    options = []
    for outputs in filter(None, (pool.candidate, pool.original)):
        tried = {}
        if classifier := classifiers.get(outputs.name):
            tried = answers_by_setting(classifier, pool.input_rows[rows], cache, only)
        predicted = {name: _predicted(each, pool) for name, each in tried.items()}
        options.append(predicted or {AS_GIVEN: outputs.answers[rows]})
    compressed, original = options
    pairs = {
        f"--{name}": (compressed[name], original[name]) for name in compressed.keys() & original
    }
    pairs |= {f"--compressed-{name}": (q, original[AS_GIVEN]) for name, q in compressed.items()}
    return pairs | {f"--original-{name}": (compressed[AS_GIVEN], p) for name, p in original.items()}


def _agreement_advice(pool: Pool, classifiers: Classifiers, cache: Cache) -> str:
    rows = _sample(np.arange(len(pool.ids)))
    # Only the neighbours that come close on a few inputs are tried on the rest.
    first = _pairs_by_flag(pool, classifiers, cache, rows[:_FEWEST_INPUTS], None)
    rivals = {
        flag.removeprefix("--").removeprefix("compressed-").removeprefix("original-")
        for flag, pair in first.items()
        if np.equal(*pair).mean() >= _LOWEST_AGREEMENT - 0.15
        and _kappa(*pair) >= _kappa(*first["--"])
    }
    pairs = _pairs_by_flag(pool, classifiers, cache, rows, rivals)
    # One change for both models is the likelier mistake, so it wins a near tie.
    merit = {
        flag: _kappa(*pair) + 0.03 * (not flag.startswith(("--compressed-", "--original-")))
        for flag, pair in sorted(pairs.items())
    }
    best = max(merit, key=merit.__getitem__)
    agreement = np.equal(*pairs[best]).mean()
    if merit[best] < merit["--"] + 0.1 or agreement < _LOWEST_AGREEMENT:
        return f"Check that they list their classes and inputs in the same order. {_check(pool)}"
    return f"Try {best}: they then agree on {agreement:.0%} of {len(rows)} inputs."


def _predicted(outputs: Outputs, pool: Pool) -> Ints:
    """Classes as the pool numbers them, which may not be as the model does."""
    if outputs.class_names is None or outputs.class_names == pool.classes.names:
        return outputs.answers
    found = [pool.classes.find(name) for name in outputs.class_names]
    return np.array([UNLABELLED if index is None else index for index in found])[outputs.answers]


def _sample(rows: Ints) -> Ints:
    """At random, but much the same when rows are added, so that the cache serves the next run."""
    return rows[np.argsort(np.random.default_rng(0).random(rows.max() + 1)[rows])[:_SAMPLE]]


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


# Try the settings that are most often mistaken for the given ones, on a sample of the inputs.


def answers_by_setting(
    classifier: Classifier, rows: Ints, cache: Cache, only: Collection[str] | None = None
) -> dict[str, Outputs]:
    """The model's answers under the given settings and under each neighbour, or `only` some.

    A neighbour's key is its flag without the dashes, such as "pixels 0-255".
    """
    changes = {name: x for name, x in _neighbours(classifier) if only is None or name in only}
    if not changes:
        return {}
    steps = [
        replace(classifier.with_settings(**change).computation(name), is_optional=True)
        for name, change in {AS_GIVEN: {}, **changes}.items()
    ]
    inputs = classifier.inputs
    if isinstance(inputs, ImageFolder) and steps[0].side is not None:
        inputs = Thumbnails(inputs)
    answers = {}
    with warnings.catch_warnings(action="ignore"):  # A wrong setting may well overflow.
        streamed = stream(inputs, rows, steps, cache, "Checking the preprocessing")
        for name, raw in streamed.results.items():
            with suppress(FaultfirstError):
                answers[name] = classifier.outputs(raw)
    return answers if AS_GIVEN in answers and len(streamed.rows) == len(rows) else {}


def _neighbours(classifier: Classifier) -> Iterator[tuple[str, dict[str, Any]]]:
    settings = classifier.settings
    if not classifier.takes_pixels or classifier.inputs.stored_range is None:
        return
    current = (settings.pixels or classifier.inputs.stored_range, settings.mean, settings.std)
    remark = " (with no mean and std)" if settings.mean or settings.std else ""
    for name, pixels in _RANGES.items():
        held = classifier.model.input_range
        pixels = held if held and is_near(pixels, held) else pixels
        if (pixels, None, None) != current:
            yield f"pixels {name}{remark}", {"pixels": pixels, "mean": None, "std": None}
    if _sees_colour(classifier):
        if tuple(IMAGENET.values()) != current:
            yield "pixels imagenet", IMAGENET
        other = "bgr" if settings.channels == "rgb" else "rgb"
        yield f"channels {other}", {"channels": other}


def _sees_colour(classifier: Classifier) -> bool:
    if classifier.preparer and classifier.preparer.channels:
        return classifier.preparer.channels == 3
    return isinstance(classifier.inputs, ArrayInputs) and classifier.inputs.item_shape[-1] == 3
