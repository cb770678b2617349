"""A model's saved outputs, with their ids and class names."""

import re
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from faultfirst.core.arrays import Bools, Floats
from faultfirst.core.ids import Ids
from faultfirst.core.outputs import Outputs
from faultfirst.core.remarks import some_of
from faultfirst.files.limits import check_classes
from faultfirst.files.matrices import FileRows, Matrix, read_unchecked, without_labels
from faultfirst.files.numpy_files import NUMPY_SUFFIXES, split_key
from faultfirst.files.reading import is_path
from faultfirst.files.tables.numbers import NumberColumn
from faultfirst.files.tables.reading import column_key

_SUFFIXES = (*NUMPY_SUFFIXES, ".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".pkl", ".pickle")
_KEYS = ("probabilities", "probs", "outputs", "logits", "scores", "predictions")
_SAMPLE = 1000  # Rows by which a column is judged.
_PREFIX = r"(?:p|q|prob|proba|probability|logit|score|class|output|out)"
_NUMBERED = re.compile(rf"(?:{_PREFIX}|c|y|label)?[ _]?(\d+)", re.IGNORECASE)
_PREFIXED = re.compile(rf"{_PREFIX}[_:](.+)", re.IGNORECASE)
_LOGGED_BESIDE = re.compile(r"(?:timestamp|latency|duration|elapsed)(?:_.*)?|.*_(?:ms|id)")


class SavedOutputs(NamedTuple):
    outputs: Outputs
    rows: FileRows


def is_saved_output(source: Any) -> bool:
    """Whether `source` holds a model's answers, as opposed to being a model."""
    if is_path(source):
        return split_key(source)[0].suffix.lower() in _SUFFIXES
    return not (callable(source) or hasattr(source, "forward"))


def read_outputs(source: Any, what: str = "outputs") -> SavedOutputs:
    if hasattr(source, "probabilities"):  # What `predict` returned.
        names = source.ids.tolist() if source.ids.dtype == object else None
        ids = None if names is None else Ids(len(names), names)
        kept = getattr(source, "_outputs", None)
        is_unedited = kept and np.array_equal(replace(kept).probabilities, source.probabilities)
        outputs = kept if kept and is_unedited else Outputs(source.probabilities)
        outputs = replace(outputs, source=f"the {what}", class_names=source.classes)
        return SavedOutputs(outputs, FileRows(outputs.source, len(outputs), ids))
    matrix = read_unchecked(source, what, _KEYS, _class_columns)
    check_classes(matrix.values.shape[1], matrix.source)
    highest = matrix.values.max(axis=1)
    matrix.rows.refuse_first(
        ~np.isfinite(highest), "a value is NaN or infinite. Mend or remove the row."
    )
    if matrix.values.shape[1] > 1:
        _refuse_stray_rows(matrix)
    matrix = _with_class_names(matrix)
    outputs = Outputs.from_raw(matrix.values, source=matrix.source, class_names=matrix.columns)
    return SavedOutputs(outputs, matrix.rows)


def _refuse_stray_rows(matrix: Matrix) -> None:
    """One broken row must not make a file of probabilities pass for logits."""
    in_range = (matrix.values.min(axis=1) >= -1e-3) & (matrix.values.max(axis=1) <= 1 + 1e-3)
    if not in_range.all() and (in_range & _sums_to_one(matrix.values)).mean() > 0.5:
        matrix.rows.refuse_first(
            ~in_range,
            "a value lies outside 0 to 1, though the other rows are probabilities. Mend or remove "
            "the row.",
        )


def _class_columns(columns: list[NumberColumn]) -> list[NumberColumn]:
    """Leave out what a device logs beside the scores, such as a time or a latency."""
    unsuspected = [
        column
        for column in without_labels(columns)
        if not _LOGGED_BESIDE.fullmatch(column_key(column.name))
    ]
    chosen = _summing_to_one(unsuspected, columns) or _named_alike(unsuspected)
    kept = {id(column) for column in chosen}
    if others := [column.name or "unnamed" for column in unsuspected if id(column) not in kept]:
        warnings.warn(f"Not taken for class scores: the columns {some_of(others)}.", stacklevel=2)
    return chosen


def _summing_to_one(
    unsuspected: list[NumberColumn], every: list[NumberColumn]
) -> list[NumberColumn]:
    """Probabilities tell their own columns, even where a class is called `target`."""
    likely, possible = (
        [c for c in columns if _holds_fractions(c)] for columns in (unsuspected, every)
    )
    candidates = [likely, possible]
    if len(likely) > 2 and not _are_probabilities(likely):  # One may be a confidence or a flag.
        excess = _sample(likely).sum(axis=1) - 1
        odd = min(likely, key=lambda c: np.abs(np.nan_to_num(c.values[:_SAMPLE] - excess)).sum())
        candidates.append([column for column in likely if column is not odd])
    fitting = [
        columns for columns in candidates if len(columns) > 1 and _are_probabilities(columns)
    ]
    return min(fitting, key=lambda c: np.abs(_sample(c).sum(axis=1) - 1).sum().round(6), default=[])


def _named_alike(columns: list[NumberColumn]) -> list[NumberColumn]:
    """Logits tell nothing, but logit_0, logit_1, … stand out from a few other columns."""
    families = ([c for c in columns if form.fullmatch(c.name)] for form in (_NUMBERED, _PREFIXED))
    family = max(families, key=len)
    return family if len(family) > max(1, len(columns) - 4) else columns


def _holds_fractions(column: NumberColumn) -> bool:
    return bool((np.abs(column.values[:_SAMPLE] - 0.5) > 0.501).mean() < 0.5)


def _are_probabilities(columns: list[NumberColumn]) -> bool:
    return bool(_sums_to_one(_sample(columns)).mean() > 0.5)


def _sample(columns: list[NumberColumn]) -> Floats:
    return np.nan_to_num(
        np.stack([column.values[:_SAMPLE] for column in columns], axis=1), posinf=2, neginf=2
    )


def _sums_to_one(values: Floats) -> Bools:
    return np.abs(values.sum(axis=1) - 1) <= 0.02


def _with_class_names(matrix: Matrix) -> Matrix:
    """p0, p1, … give an order and no names; prob_cat names the class cat."""
    names = matrix.columns
    if names is None or len(names) < 2:
        return replace(matrix, columns=None)
    numbers = [int(match[1]) for name in names if (match := _NUMBERED.fullmatch(name))]
    from_zero = sorted(numbers) == list(range(len(names)))
    from_one = sorted(numbers) == list(range(1, len(names) + 1)) and not names[0].isdecimal()
    if (from_zero or from_one) and len(names) == matrix.values.shape[1]:
        return replace(matrix, values=matrix.values[:, np.argsort(numbers)], columns=None)
    bare = tuple(match[1] for name in names if (match := _PREFIXED.fullmatch(name)))
    return replace(matrix, columns=bare) if len(bare) == len(names) else matrix
