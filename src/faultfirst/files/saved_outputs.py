"""A model's saved outputs, with their ids and class names."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import Ids
from faultfirst.core.outputs import Outputs
from faultfirst.core.remarks import quoted
from faultfirst.core.task import ONE_CLASS, SeveralLabels, Task
from faultfirst.files.limits import check_classes
from faultfirst.files.lm_eval.samples import is_log
from faultfirst.files.matrices import (
    FileRows,
    Matrix,
    as_array,
    as_rows,
    ids_in,
    is_table,
    matrix_in,
    matrix_of_columns,
)
from faultfirst.files.numpy_files import NUMPY_SUFFIXES, NumpyFile, split_key
from faultfirst.files.reading import TABLE_SUFFIXES, is_path, suffix_of
from faultfirst.files.saved_answers import (
    Place,
    answers_in_array,
    answers_in_columns,
    is_confidence,
    places_among,
)
from faultfirst.files.score_columns import (
    NUMBERED,
    PREFIXED,
    is_telemetry,
    named_alike,
    score_columns,
    summing_to_a_whole,
    unsuspected,
)
from faultfirst.files.tables.numbers import NumberColumn, NumberTable, read_number_table

_SUFFIXES = (*NUMPY_SUFFIXES, *TABLE_SUFFIXES, ".xls", ".ods", ".feather", ".pkl", ".pickle")
_KEYS = ("probabilities", "probs", "outputs", "logits", "scores", "predictions", "answers")


class SavedOutputs(NamedTuple):
    outputs: Outputs
    rows: FileRows


def is_saved_output(source: Any) -> bool:
    """Whether `source` holds a model's answers, as opposed to being a model."""
    if is_path(source):
        return suffix_of(split_key(source)[0]) in _SUFFIXES or is_log(source)
    return not (callable(source) or hasattr(source, "forward"))


def read_outputs(
    source: Any, what: str = "outputs", classes: Sequence[str] | None = None, task: Task = ONE_CLASS
) -> SavedOutputs:
    """`classes`, the names that the user gave, tell a table's scores from its other columns."""
    if isinstance(source, SavedOutputs):
        return source
    if hasattr(source, "probabilities"):  # What `predict` returned.
        names = source.ids.tolist() if source.ids.dtype == object else None
        ids = None if names is None else Ids(len(names), names)
        kept = getattr(source, "_outputs", None)
        is_unedited = kept and np.array_equal(replace(kept).probabilities, source.probabilities)
        outputs = kept if kept and is_unedited else Outputs(source.probabilities, task=task)
        if kept and kept.task.name != task.name:
            raise FaultfirstError(
                f"The {what} were predicted for the task '{kept.task.name}', and this is "
                f"'{task.name}'. Give both calls the same task."
            )
        outputs = replace(outputs, source=f"the {what}", class_names=source.classes)
        return SavedOutputs(outputs, FileRows(outputs.source, len(outputs), ids))
    name = f"the array of {what}"
    if isinstance(task, SeveralLabels):
        return _from_scores(_scores_by_label(source, name, classes), task)
    if hasattr(source, "to_frame") and source.index.inferred_type == "string":
        source = source.to_frame("outputs")
    if is_table(source):
        return _from_table(read_number_table(source, name), classes)
    if is_path(source):
        return _from_numpy_file(NumpyFile(source))
    if _are_answers(values := as_array(source, name)):
        rows = FileRows(name, len(values))
        return SavedOutputs(answers_in_array(values, None, rows), rows)
    return _from_scores(Matrix(as_rows(values, name), name))


def _scores_by_label(source: Any, name: str, classes: Sequence[str] | None) -> Matrix:
    if is_table(source):
        table = read_number_table(source, name)
        columns = score_columns(table.columns, table.source, classes, may_sum=False)
        return matrix_of_columns(table, columns)
    if is_path(source):
        file = NumpyFile(source)
        return matrix_in(file, file.load(file.main_key(_KEYS)))
    return Matrix(as_rows(as_array(source, name), name), name)


def _from_numpy_file(file: NumpyFile) -> SavedOutputs:
    key = file.main_key(_KEYS)
    values = file.load(key)
    if key in ("probabilities", "probs") and "logits" in file.keys:
        values = _finer(values, file.load("logits"))
    confidences = file.load("confidences") if "confidences" in file.keys else None
    is_paired = key == "answers" and confidences is not None and values.size and values.ndim
    if not (is_paired or _are_answers(values)):
        return _from_scores(matrix_in(file, values))
    rows = FileRows(str(file.path), len(values), ids_in(file, len(values)))
    answers = answers_in_array(values, confidences, rows)
    if names := file.strings("classes"):
        answers = answers.among(Classes(len(names), tuple(names)))
    return SavedOutputs(answers, rows)


def _finer(probabilities: Array, logits: Array) -> Array:
    """Logits tell apart what a softmax rounds to 1, provided that they are these probabilities'."""
    is_pair = probabilities.dtype.kind == logits.dtype.kind == "f" and logits.ndim == 2
    if not is_pair or logits.shape != probabilities.shape or not logits.size:
        return probabilities
    is_same = np.allclose(ONE_CLASS.probabilities(logits), probabilities, atol=1e-5)
    return logits if is_same and (probabilities >= 1).any() else probabilities


def _from_table(table: NumberTable, classes: Sequence[str] | None) -> SavedOutputs:
    every = table.every_column
    rows = FileRows(
        table.source, len(every[0].values) if every else 0, table.ids, table.row_numbers
    )
    places = places_among(every, by_number=len(set(classes or ())) < len(classes or ()))
    if places and not _has_scores_beside(places, table.columns):
        return SavedOutputs(answers_in_columns(places, rows), rows)
    if len(every) == 1 and every[0].name == "outputs" and every[0].is_text:
        return SavedOutputs(answers_in_columns([Place(every[0], None)], rows), rows)
    columns = score_columns(table.columns, table.source, classes)
    matrix = matrix_of_columns(table, columns)
    if _are_answers(matrix.values) and not is_confidence(columns[0]):
        return SavedOutputs(answers_in_array(matrix.values, None, rows), rows)
    if len(columns) == 1 and _says_confidence(columns[0]):
        warnings.warn(
            f"The column {quoted(columns[0].name)} in {table.source} is taken for the probability "
            "of the second of two classes. If it is the model's confidence in its own answer, "
            "give those answers in a column 'prediction'.",
            stacklevel=2,
        )
    return _from_scores(matrix)


def _says_confidence(column: NumberColumn) -> bool:
    """Narrower than `is_confidence`: a 'score' may as well be one class's sigmoid."""
    return "conf" in column.name.lower()


def _are_answers(values: Array) -> bool:
    """One name or class number an input."""
    if not values.ndim or not 0 < values.size == len(values):
        return False
    if values.dtype.kind == "f":
        return bool(np.isfinite(values).all() and values.min() >= 0 and not (values % 1).any())
    if values.dtype.kind == "O":
        return all(isinstance(value, str | int) for value in values.flat)
    return values.dtype.kind in "buSU" or (values.dtype.kind == "i" and values.min() >= -1)


def _has_scores_beside(places: list[Place], columns: list[NumberColumn]) -> bool:
    """Whether the table also has every class's score, which says more than its answers."""
    first = places[0]
    used = {column for place in places for column in place if len(places) > 1}
    rest = [x for x in columns if x not in used]
    if summing_to_a_whole(rest) or named_alike(unsuspected(rest)):
        return True
    rest = [x for x in unsuspected(rest) if x not in first]
    written = set(first.answer.cells)
    names = Classes(0, tuple(column.name for column in rest))
    if len(rest) > 1 and any(names.find(cell) is not None for cell in written):
        return True
    plain = [column for column in rest if not is_telemetry(column)]
    if first.confidence and len(written) <= 2 and len(places) == 1 and len(plain) < 2:
        # The likelier of two classes has at least half, so this is one class's sigmoid.
        scores = first.confidence.values
        return not _says_confidence(first.confidence) and bool((scores < 0.5).mean() > 0.05)
    if len(plain) < 2:
        return (
            not (first.is_by_model or first.confidence)
            and any((x.values % 1).any() for x in plain)
            and len(written) <= 2
        )
    top = np.argmax([column.values for column in plain], axis=0)
    is_argmax = (top == first.answer.values).mean() > 0.9
    return bool(is_argmax or not (first.is_by_model or first.confidence or first.answer.is_text))


def _from_scores(matrix: Matrix, task: Task = ONE_CLASS) -> SavedOutputs:
    check_classes(matrix.values.shape[1], matrix.source)
    highest = matrix.values.max(axis=1)
    matrix.rows.refuse_first(
        ~np.isfinite(highest), "a value is NaN or infinite. Mend or remove the row."
    )
    if matrix.values.shape[1] > 1 and task is ONE_CLASS:
        _refuse_stray_rows(matrix)
        _question_top_k(matrix)
    matrix = _with_class_names(matrix)
    outputs = Outputs.from_raw(
        matrix.values, source=matrix.source, task=task, class_names=matrix.columns
    )
    return SavedOutputs(outputs, matrix.rows)


def _refuse_stray_rows(matrix: Matrix) -> None:
    """One broken row must not make a file of probabilities pass for logits."""
    if matrix.values.min() >= 0 and matrix.values.max() <= 1:
        return
    in_range = (matrix.values.min(axis=1) >= -1e-3) & (matrix.values.max(axis=1) <= 1 + 1e-3)
    sums_to_one = np.abs(matrix.values.sum(axis=1) - 1) <= 0.02
    if not in_range.all() and (in_range & sums_to_one).mean() > 0.5:
        matrix.rows.refuse_first(
            ~in_range,
            "a value lies outside 0 to 1, though the other rows are probabilities. Mend or remove "
            "the row.",
        )


def _question_top_k(matrix: Matrix) -> None:
    """Whole scores tie now and then, and bytes have a fixed sum. The k likeliest classes do not."""
    values = matrix.values
    if (
        len(values) < 30
        or values.shape[1] > 10
        or values.min() < 0
        or (values != values.round()).any()
    ):
        return
    sums = values.sum(axis=1)
    if np.diff(np.sort(values), axis=1).all() and sums.std() > 0.05 * sums.mean():
        warnings.warn(
            f"The whole numbers in {matrix.source} are taken for class scores. If they are each "
            "input's likeliest classes, give only the first column, or call them top1, top2, …",
            stacklevel=2,
        )


def _with_class_names(matrix: Matrix) -> Matrix:
    """p0, p1, … give an order and no names; prob_cat names the class cat."""
    names = matrix.columns
    if names is None or len(names) < 2:
        return replace(matrix, columns=None)
    numbers = [int(match[1]) for name in names if (match := NUMBERED.fullmatch(name))]
    from_zero = sorted(numbers) == list(range(len(names)))
    from_one = sorted(numbers) == list(range(1, len(names) + 1)) and not names[0].isdecimal()
    if (from_zero or from_one) and len(names) == matrix.values.shape[1]:
        return replace(matrix, values=matrix.values[:, np.argsort(numbers)], columns=None)
    bare = tuple(match[1] for name in names if (match := PREFIXED.fullmatch(name)))
    return replace(matrix, columns=bare) if len(bare) == len(names) else matrix
