"""Read cells that each hold all of an input's labels, as rows of 0 and 1."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import quoted, some_of
from faultfirst.core.task import NO_LABELS, SEPARATOR
from faultfirst.files.tables.reading import column_key

_SEPARATORS = (re.escape(SEPARATOR), ";", ",", r"\n", r"\s+")
_MARKS = {"0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1, "-1": -1, "-1.0": -1}
_AFFIX = re.compile(r"^(?:labels?|is|has|y|true|class|target)_(?=.)")


class NoLabelSetError(FaultfirstError):
    """Says what is wrong with a cell; the caller knows where it is."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


def as_cell(labels: Iterable[Any]) -> str:
    """A list, a set or an array, as a table would hold it."""
    if isinstance(labels, set | frozenset):  # A set of numbers is never a row of 0 and 1.
        return json.dumps({"choices": sorted(map(str, labels))})
    plain = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    return json.dumps(plain, default=str, ensure_ascii=False)


def rows_by_cell(
    cells: Iterable[str], classes: Classes, columns: Sequence[str] | None
) -> dict[str, Array]:
    """A cell names labels, or marks each with 0 or 1: in `columns`' order, if there are any."""
    parts = {cell: _parts(cell, classes) for cell in cells}
    marks = {cell: [_MARKS.get(x.lower()) for x in own] for cell, own in parts.items()}
    if columns is not None:
        places = _places_among(columns, classes)
        return {
            cell: _marked(cell, [own[x] for x in places], [columns[x] for x in places])
            for cell, own in marks.items()
        }
    names = list(map(classes.name, range(classes.count)))
    # Of two labels, 0|1 names both, while [0, 1] marks the second.
    may_mark = all(cell[0] in "[(" or (classes.count > 2 and cell[0] != "{") for cell in parts)
    if may_mark and all(len(own) == classes.count and None not in own for own in marks.values()):
        return {cell: _marked(cell, own, names) for cell, own in marks.items()}
    return {cell: _named(cell, own, classes) for cell, own in parts.items()}


def named_row(cell: str, classes: Classes) -> Array:
    return _named(cell, _parts(cell, classes) if cell else [cell], classes)


def names_several(cell: str, classes: Classes) -> bool:
    parts = _parts(cell, classes)
    return len(parts) > 1 and all(classes.find(part) is not None for part in parts)


def _parts(cell: str, classes: Classes) -> list[str]:
    if classes.find(cell) is not None and not re.fullmatch(r"\d+,0+", cell):
        return [cell]
    if cell.casefold() == NO_LABELS:
        return []
    if (listed := _literal(cell)) is not None:
        parts = [str(item).strip() for item in listed]
        return [] if parts == [NO_LABELS] and classes.find(NO_LABELS) is None else parts
    inner = cell[1:-1] if cell[0] + cell[-1] in ("[]", "()", "{}") else cell
    splits = [
        [part.strip(" \t'\"") for part in re.split(separator, inner) if part.strip()]
        for separator in _SEPARATORS
        if re.search(separator, inner)
    ]
    fitting = (parts for parts in splits if all(classes.find(x) is not None for x in parts))
    return next(fitting, splits[0] if splits else [inner])


def _literal(cell: str) -> Iterable[Any] | None:
    """A list as JSON or Python write it, or Label Studio's {"choices": […]}."""
    if cell[0] not in "[({":
        return None
    cell = re.sub(r"'\s+'", "', '", cell)  # NumPy writes ['a' 'b'], which Python reads as one word.
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(cell)
            if isinstance(value, dict):
                value = value.get("choices")
            return value if isinstance(value, list | tuple | set) else None
    return None


def _named(cell: str, parts: list[str], classes: Classes) -> Array:
    if len(set(parts)) < len(parts) and all(part.lower() in _MARKS for part in parts):
        raise NoLabelSetError(
            cell,
            f"this looks like a 0 or 1 for each of {len(parts):,} labels, but the model has "
            f"{classes.count:,}, or other rows are written otherwise. Give one for each label.",
        )
    row = np.zeros(classes.count, np.int8)
    for part in parts:
        if (index := classes.find(part)) is None:
            raise NoLabelSetError(
                cell,
                f"{quoted(part)} is not a label. {classes.advice(part)} Write several as "
                f"a{SEPARATOR}b, and no label as {NO_LABELS}.",
            )
        row[index] = 1
    return row


def _marked(cell: str, marks: list[int | None], names: Sequence[str]) -> Array:
    if unsettled := [name for name, mark in zip(names, marks, strict=True) if mark not in (0, 1)]:
        raise NoLabelSetError(
            cell,
            f"there is no 0 or 1 for {some_of(unsettled)}. An input is judged by all its labels, "
            "so settle each, or leave the whole row empty (-1 in an array).",
        )
    return np.array(marks, np.int8)


def _places_among(columns: Sequence[str], classes: Classes) -> list[int]:
    """Which column is each class's."""
    for names in (columns, [_AFFIX.sub("", column_key(name)) for name in columns]):
        found = [classes.find(name) for name in names]
        if all(found.count(index) == 1 for index in range(classes.count)):
            return list(map(found.index, range(classes.count)))
    if classes.names is None and len(columns) == classes.count:
        return list(range(classes.count))
    wanted = some_of(classes.names) if classes.names else "not named; --classes names them"
    raise NoLabelSetError(
        "",
        f"the columns of 0 and 1 ({some_of(columns)}) are not the model's {classes.count:,} labels "
        f"({wanted}). Give one column for each.",
    )
