"""Tell what a classifier's raw outputs are: probabilities in some form, or logits."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from faultfirst.core.arrays import Array, Floats
from faultfirst.core.errors import FaultfirstError

_SLACK = 1e-3  # Half-precision arithmetic overshoots 0 and 1 by about this much.
_SUM_TOLERANCE = 0.02
_LARGE_LOGIT = 30
_FEWEST_TO_JUDGE = 10


def interpret(raw: ArrayLike, source: str) -> tuple[Floats, bool]:
    """Scores, (rows, classes), and whether they are logits. That is decided once, for all rows."""
    scores = _checked(raw, source)
    if scores.shape[1] == 1:
        return _two_columns(scores, source)
    if _within(scores, 0, 1):
        if not _sums_to(scores, 1):
            warnings.warn(
                f"The outputs of {source} lie between 0 and 1 but do not sum to 1. They are "
                "taken for one sigmoid a class, and each row is divided by its sum. If an input "
                "can have several labels, give --task multi.",
                stacklevel=2,
            )
        return normalised(scores), False
    for total in (100, 256):  # Percentages, and a uint8 output that nobody dequantized.
        if _within(scores, 0, total) and _sums_to(scores, total):
            return normalised(scores), False
    if _is_raw_int8(scores) and _sums_to(scores + 128, 256):
        return normalised(scores + 128), False
    # A softmax also undoes a log-softmax, so logits and log-probabilities need no telling apart.
    return scores, True


def interpret_by_label(raw: ArrayLike, source: str) -> tuple[Floats, bool]:
    """As `interpret`, where each label has a sigmoid of its own, and so no sum tells the form."""
    scores = _checked(raw, source)
    if scores.shape[1] == 1:
        raise FaultfirstError(
            f"{source} has one number an input, but --task multi needs one for each label. For "
            "two classes, leave out --task."
        )
    if _within(scores, 0, 1):
        is_softmax = (np.abs(scores.sum(axis=1) - 1) <= _SUM_TOLERANCE).all()
        if is_softmax and not _are_whole(scores):
            warnings.warn(
                f"Every row of {source} sums to 1, as after a softmax, so it can hardly give two "
                "labels. Give its logits or sigmoids; `predict` saves those with --task multi.",
                stacklevel=2,
            )
        return np.clip(scores, 0, 1), False
    if _within(scores, 0, 100):
        form, shares = "percentages", scores / 100
    elif _within(scores, 0, 255) and _are_whole(scores):
        form, shares = "sigmoids in steps of 1/256", scores / 256
    elif _is_raw_int8(scores):
        form, shares = "sigmoids in steps of 1/256, from -128", (scores + 128) / 256
    else:
        return scores, True
    warnings.warn(
        f"The outputs of {source} are taken for {form}. If they are not, as with quantized logits, "
        "give them dequantized.",
        stacklevel=2,
    )
    return np.clip(shares, 0, 1), False


def _checked(raw: ArrayLike, source: str) -> Floats:
    given = np.asarray(raw)
    if given.dtype.kind not in "biuf" or given.size == 0 or given.ndim == 0:
        raise FaultfirstError(f"{source} holds no class scores. Give one row of numbers an input.")
    if sum(size > 1 for size in given.shape[1:]) > 1:
        raise FaultfirstError(
            f"The outputs of {source} have shape {given.shape}. Give (inputs, classes)."
        )
    scores = given.reshape(len(given), -1).astype(np.float32, copy=False)
    # Minus infinity is a fair log-probability, unless it fills the row.
    broken = np.flatnonzero(~np.isfinite(scores.max(axis=1)))
    if len(broken):
        raise FaultfirstError(
            f"The outputs of {source} hold NaN or infinity in row {broken[0] + 1:,} (counting "
            f"from 1; {len(broken):,} such rows in all). Check those inputs and the preprocessing."
        )
    return scores


def _two_columns(column: Floats, source: str) -> tuple[Floats, bool]:
    if _within(column, 0, 1):
        positive = np.clip(column, 0, 1)
        return np.hstack([1 - positive, positive]), False
    if column.min() >= 0 and (column == np.rint(column)).all():
        raise FaultfirstError(
            f"The outputs of {source} are one column of whole numbers, which looks like predicted "
            "classes. Ranking needs the score of every class, from before the argmax."
        )
    _question_one_logit(column, source)
    return np.hstack([np.zeros_like(column), column]), True


def _question_one_logit(column: Floats, source: str) -> None:
    """A logit is small, and its sign is the answer. A price or an age is neither."""
    is_large, is_one_sided = np.median(np.abs(column)) > _LARGE_LOGIT, np.ptp(np.sign(column)) < 2
    doubt = (
        f"{source} does not look like a classifier: it has one output, from {column.min():.4g} to "
        f"{column.max():.4g}, where two classes would have a probability or a logit around 0. "
        "Regression is not supported. If it is a classifier, check the preprocessing, and give "
        "percentages as shares of 1."
    )
    if is_large and is_one_sided:
        raise FaultfirstError(doubt)
    if is_large or (is_one_sided and len(column) >= _FEWEST_TO_JUDGE):
        warnings.warn(doubt, stacklevel=2)


def _within(scores: Floats, low: float, high: float) -> bool:
    return bool(scores.min() >= low - _SLACK and scores.max() <= high + _SLACK)


def _is_raw_int8(scores: Floats) -> bool:
    """Small probabilities lie near -128; that tells them from two logits that sum to zero."""
    return _within(scores, -128, 127) and scores.min() < -64 and _are_whole(scores)


def _are_whole(values: Floats) -> bool:
    return bool(np.abs(values - np.rint(values)).max() < 0.02)


def _sums_to(scores: Floats, total: int) -> bool:
    """Whether every row sums to `total`, but for what rounding each value can explain."""
    errors = scores.sum(axis=1) / total - 1
    if np.abs(errors).max() <= _SUM_TOLERANCE:
        return True
    if total > 1 and abs(np.median(errors)) > 0.25:
        return False  # More likely logits that happen to be whole.
    # Any value may have been rounded down, but a zero was not rounded up.
    steps_off = np.where(errors > 0, np.count_nonzero(scores, axis=1), scores.shape[1]) / 2 + 1
    return any(
        _are_whole(scores * (levels / total)) and (np.abs(errors) * levels <= steps_off).all()
        for levels in ((256, 255, 100) if total == 1 else (total,))
    )


def normalised(weights: Array) -> Floats:
    weights = np.maximum(weights, 0, dtype=np.float32)
    weights[~weights.any(axis=1)] = 1  # Quantization can round a flat answer to all zeros.
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
