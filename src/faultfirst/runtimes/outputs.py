"""Turn whatever a classifier emits into probabilities over known classes."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from faultfirst.arrays import Array, Floats
from faultfirst.errors import FaultfirstError

_SLACK = 1e-3  # Half-precision arithmetic overshoots 0 and 1 by about this much.
_SUM_TOLERANCE = 0.02


def to_probabilities(raw: ArrayLike, *, source: str) -> Floats:
    """Probabilities, (rows, classes). What the outputs are is decided once, over all rows."""
    scores = _checked(raw, source)
    if scores.shape[1] == 1:
        return _two_columns(scores, source)
    if _within(scores, 0, 1):
        if not _sums_to(scores, 1):
            warnings.warn(
                f"The outputs of {source} lie between 0 and 1 but do not sum to 1. They are "
                "taken for one sigmoid a class, and each row is divided by its sum.",
                stacklevel=2,
            )
        return _normalised(scores)
    for total in (100, 256):  # Percentages, and a uint8 output that nobody dequantized.
        if _within(scores, 0, total) and _sums_to(scores, total):
            return _normalised(scores)
    if _is_raw_int8(scores) and _sums_to(scores + 128, 256):
        return _normalised(scores + 128)
    # A softmax also undoes a log-softmax, so logits and log-probabilities need no telling apart.
    return _normalised(np.exp(scores - scores.max(axis=1, keepdims=True)))


def align_classes(
    probabilities: Floats,
    names: Sequence[str] | None,
    wanted: Sequence[str] | int,
    *,
    source: str,
    wanted_source: str,
) -> Floats:
    """Reorder columns called `names` into the `wanted` classes: their names, or only their count.

    One list may hold classes that the other lacks, such as a background class. Those that are
    not wanted are dropped and the rest renormalised; those that are missing get zero.
    """
    count = probabilities.shape[1]
    wanted_count = wanted if isinstance(wanted, int) else len(wanted)
    if names is not None and len(names) != count:
        raise FaultfirstError(
            f"{source} has {count:,} outputs but {len(names):,} class names. Give one name for "
            "each output, a background class included."
        )
    if names is not None and not isinstance(wanted, int):
        have, want = _keys(names), _keys(wanted)
        if set(have) <= set(want) or set(want) <= set(have):
            if count == wanted_count or _numbers(names) is None:
                return _select(probabilities, have, want)
        elif _numbers(names) is None and _numbers(wanted) is None:
            stray = next(name for name, key in zip(names, have, strict=True) if key not in want)
            raise FaultfirstError(
                f"{source} has {count:,} classes and {wanted_source} has {wanted_count:,}, and "
                f"their names differ: '{stray}' is only in the first. Give both the same names."
            )
    if count != wanted_count:
        raise FaultfirstError(
            f"{source} has {count:,} classes but {wanted_source} has {wanted_count:,}. Give the "
            "class names of each, so that they can be aligned by name."
        )
    have_numbers = _numbers(names) or range(count)
    want_numbers = (None if isinstance(wanted, int) else _numbers(wanted)) or range(count)
    return _select(probabilities, have_numbers, want_numbers)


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


def _two_columns(column: Floats, source: str) -> Floats:
    if _within(column, 0, 1):
        positive = np.clip(column, 0, 1)
        return np.hstack([1 - positive, positive])
    if column.min() >= 0 and (column == np.rint(column)).all():
        raise FaultfirstError(
            f"The outputs of {source} are one column of whole numbers, which looks like predicted "
            "classes. Ranking needs the score of every class, from before the argmax."
        )
    return np.exp(-np.logaddexp(0, np.hstack([column, -column])))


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


def _normalised(weights: Array) -> Floats:
    weights = np.maximum(weights, 0, dtype=np.float32)
    weights[~weights.any(axis=1)] = 1  # Quantization can round a flat answer to all zeros.
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def _keys(names: Sequence[str]) -> list[tuple[str, int]]:
    """Names without case or separators, numbered because ImageNet has two cranes."""
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        plain = " ".join(str(name).replace("_", " ").casefold().split())
        seen[plain] += 1
        keys.append((plain, seen[plain]))
    return keys


def _numbers(names: Sequence[str] | None) -> list[int] | None:
    """The positions that names such as '3' or 'LABEL_3' stand for; None for real names."""
    matches = [re.fullmatch(r"(?:LABEL_)?(\d+)", str(name)) for name in names or ()]
    numbers = [int(match[1]) for match in matches if match]
    return numbers if numbers and sorted(numbers) == list(range(len(matches))) else None


def _select(probabilities: Floats, have: Sequence[object], want: Sequence[object]) -> Floats:
    if list(have) == list(want):
        return probabilities
    column_of = {key: column for column, key in enumerate(have)}
    columns = np.array([column_of.get(key, -1) for key in want])
    selected = probabilities[:, columns]
    selected[:, columns < 0] = 0
    return _normalised(selected) if len(want) < len(have) else selected
