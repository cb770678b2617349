"""Find the labels in a table: one of several columns that could hold them, or a column a class."""

import re
import warnings
from collections.abc import Iterator
from itertools import islice

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import quoted, some_of
from faultfirst.files.tables.numbers import number_in
from faultfirst.files.tables.reading import (
    ID_COLUMNS,
    ROW_NUMBER_COLUMNS,
    FileTable,
    Row,
    column_key,
)

_TRUTH_COLUMNS = (
    *("true_label", "true_labels", "true_class", "truelabel", "label_true", "y_true", "truth"),
    *("ground_truth", "groundtruth", "ground_truth_label", "gt", "gt_label", "gold", "gold_label"),
    *("actual", "actual_label", "actual_class", "expected_label", "correct_label", "human_label"),
)
LABEL_COLUMNS = ("label", "labels", "class", "choice", "category", "target", *_TRUTH_COLUMNS)

_LIKE_LABELS = re.compile(r"(?:.*_)?(?:labels?|class|category|target|truth|expected)(?:_.*)?")
_LIKE_ANSWERS = re.compile(r"(?:.*_)?(?:pred|model|suggest|original|compressed|top).*")
_CLASS_PREFIX = re.compile(r"(?:labels?|class|category|target|is|y)[ _:=]+(.+)", re.IGNORECASE)
_NO_CLASS = (
    *(*ID_COLUMNS, *ROW_NUMBER_COLUMNS, "", "seen_in_training"),
    *("unlabeled", "unlabelled", "no_label"),
)
_MARKS = {"true": 1, "x": 1, "false": 0, "": 0}
_ROWS_LOOKED_AT = 5000


def label_column(table: FileTable) -> int | None:
    """A column that says it is the truth wins: `label` is also what models call their answers."""
    keys = list(map(column_key, table.header))
    found = [place for place in map(table.find, LABEL_COLUMNS) if place is not None]
    if not found:
        return None
    columns = [[cell.strip().casefold() for cell in cells] for cells in _head_columns(table)]
    filled = [place for place in found if columns and any(columns[place])] or found
    chosen = next((place for place in filled if keys[place] in _TRUTH_COLUMNS), filled[0])
    for place, cells in enumerate(columns):
        is_rival = place in found or _LIKE_LABELS.fullmatch(keys[place])
        if place != chosen and is_rival and not _LIKE_ANSWERS.fullmatch(keys[place]):
            _question_rival(table, chosen, place, columns[chosen], cells)
    if keys[chosen] not in _TRUTH_COLUMNS and {"confidence", "conf"} & set(keys):
        warnings.warn(
            f"{table.source} has a confidence beside {quoted(table.header[chosen])}, as a model's "
            "answers do. Check that this column holds the true classes; if so, call it true_label.",
            stacklevel=2,
        )
    return chosen


def _question_rival(
    table: FileTable, chosen: int, rival: int, labels: list[str], others: list[str]
) -> None:
    """Only a column that speaks of the same classes can contradict the labels."""
    pairs = [(label, other) for label, other in zip(labels, others, strict=True) if other]
    known = set(labels)
    is_alike = sum(other in known for _, other in pairs) > len(pairs) / 2
    if not is_alike or all(label == other for label, other in pairs):
        return
    first, second = table.header[chosen], table.header[rival]
    both = f"The columns {quoted(first)} and {quoted(second)} of {table.source} differ."
    if column_key(second) in _TRUTH_COLUMNS:
        raise FaultfirstError(f"{both} Keep the one with the true classes.")
    warnings.warn(
        f"{both} The labels are read from {quoted(first)} alone. If that is wrong, remove it, and "
        "call the other one true_label.",
        stacklevel=2,
    )


def with_marks_as_labels(table: FileTable) -> FileTable | None:
    """A one-hot table, with its columns of 0 and 1 turned into the column `label`."""
    marking = [
        place
        for place, cells in enumerate(_head_columns(table))
        if column_key(table.header[place]) not in _NO_CLASS
        and None not in map(_mark, set(cells))
        and any(cells)
    ]
    if len(marking) < 2:
        return None
    names = [table.header[place] for place in marking]
    bare = [match[1] for name in names if (match := _CLASS_PREFIX.fullmatch(name))]
    name_at = dict(zip(marking, bare if len(bare) == len(names) else names, strict=True))
    kept = [place for place in range(len(table.header)) if place not in name_at]
    _refuse_broken_marks(table, kept)

    def rows() -> Iterator[Row]:
        for number, cells in table.rows():
            marked = [place for place in marking if _mark(cells[place]) != 0]
            if len(marked) > 1:
                listed = some_of([table.header[place] for place in marked])
                raise several_labels(f"{table.source}, row {number}", listed)
            yield number, [*(cells[place] for place in kept), name_at[marked[0]] if marked else ""]

    return FileTable(table.source, [*(table.header[place] for place in kept), "label"], rows)


def several_labels(where: str, listed: str) -> FaultfirstError:
    return FaultfirstError(
        f"{where} has several labels: {listed}. Mark one class an input, or give --task multi."
    )


def _refuse_broken_marks(table: FileTable, others: list[int]) -> None:
    """One bad cell must not hide a whole class."""
    head = list(islice(table.rows(), _ROWS_LOOKED_AT))
    for place in (x for x in others if column_key(table.header[x]) not in _NO_CLASS):
        marks = [cells[place].strip().lower() for _, cells in head]
        odd = [row for row, mark in enumerate(marks) if _mark(mark) is None]
        if odd and sum(bool(mark) for mark in marks) > 4 * len(odd):
            raise FaultfirstError(
                f"{table.source}, row {head[odd[0]][0]}, column {quoted(table.header[place])}: "
                f"{quoted(marks[odd[0]])} is neither 0 nor 1. Mend it, or remove the column."
            )


def _mark(cell: str) -> int | None:
    """0 or 1, however it is spelt."""
    value = _MARKS.get(cell.strip().lower(), number_in(cell))
    return int(value) if value in (0, 1) else None


def _head_columns(table: FileTable) -> list[tuple[str, ...]]:
    return list(zip(*(cells for _, cells in islice(table.rows(), _ROWS_LOOKED_AT)), strict=True))
