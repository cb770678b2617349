"""Score the options as lm-eval did, and tell which one it held to be right.

A log states neither how long an option is without its delimiter, nor whether a target is an
option's position or its text. It does say which questions the model got right, so a reading
is used only if it reproduces that on every line.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.core.task import UNLABELLED
from faultfirst.files.lm_eval.samples import METRICS, Sample

_DELIMITER_LENGTHS = (1, 0, 2, 3)


def judged(samples: Sequence[Sample], metric: str, path: Path) -> tuple[list[Floats], Ints]:
    """Each question's scores, whose highest is the answer, and its right option or UNLABELLED."""
    logged = [name for name in METRICS if all(name in sample.is_right for sample in samples)]
    if metric not in logged:
        raise FaultfirstError(
            f"{path} was not judged by '{metric}'. With --output: {suggestion(metric, logged)}"
        )
    for delimiter in _DELIMITER_LENGTHS:
        scores = [_scores(sample, metric, delimiter) for sample in samples]
        answers = np.array([np.argmax(row) for row in scores])
        is_right = np.array([sample.is_right[metric] for sample in samples])
        fits = [
            targets
            for targets in (list(map(read, samples)) for read in (_by_position, _by_text, _deduced))
            if UNLABELLED not in targets and np.array_equal(answers == targets, is_right)
        ]
        if fits:
            return scores, np.where(np.equal(fits, fits[0]).all(axis=0), fits[0], UNLABELLED)
    if metric != "acc":
        raise FaultfirstError(
            f"The {metric} in {path} does not follow from the options and targets that it holds. "
            "Judge by the plain log-likelihoods, with --output acc."
        )
    return scores, np.array(list(map(_deduced, samples)))


def options_of(sample: Sample) -> list[str]:
    """As in WinoGrande, options may share their end and differ in how they begin."""
    if len(set(sample.contexts)) == 1:
        return sample.continuations
    shared = len(shared_prompt(sample))
    return [x[shared:] + y for x, y in zip(sample.contexts, sample.continuations, strict=True)]


def shared_prompt(sample: Sample) -> str:
    shared = os.path.commonprefix(sample.contexts)  # noqa: RUF071 (these are no paths)
    return shared if len(set(sample.contexts)) == 1 else shared[: shared.rfind("\n") + 1]


def _scores(sample: Sample, metric: str, delimiter: int) -> Floats:
    if metric == "acc":
        return sample.likelihoods
    if metric == "acc_mutual_info" and sample.unconditional is not None:
        return sample.likelihoods - sample.unconditional
    texts = [text[delimiter:] for text in sample.continuations]
    lengths = np.maximum([len(x.encode() if metric == "acc_bytes" else x) for x in texts], 1)
    # Times the mean length, which keeps the order, and the scale of a log-likelihood.
    return sample.likelihoods / lengths * lengths.mean()


def _by_position(sample: Sample) -> int:
    positions = list(map(str, range(len(sample.likelihoods))))
    return _place_in(positions, sample.target.strip("[]"))


def _by_text(sample: Sample) -> int:
    texts = [text.strip() for text in sample.continuations]
    return _place_in(texts, sample.target.strip()) if len(set(sample.contexts)) == 1 else UNLABELLED


def _deduced(sample: Sample) -> int:
    """The model's answer if that was right, and else the other of two options."""
    if "acc" not in sample.is_right:
        return UNLABELLED
    answer = int(np.argmax(sample.likelihoods))
    if sample.is_right["acc"]:
        return answer
    return 1 - answer if len(sample.likelihoods) == 2 else UNLABELLED


def _place_in(texts: list[str], wanted: str) -> int:
    return texts.index(wanted) if wanted in texts else UNLABELLED
