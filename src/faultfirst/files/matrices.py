"""One row of numbers an input, from an .npy, .npz or CSV file, an array or a data frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array, Bools, Floats
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import Ids
from faultfirst.files.numpy_files import NumpyFile, is_numpy_file
from faultfirst.files.reading import is_path
from faultfirst.files.tables.numbers import NumberColumn, NumberTable, read_number_table
from faultfirst.files.tables.reading import column_key

_NOT_MEASUREMENTS = ("label", "labels", "true_label", "target", "class", "predicted", "prediction")


@dataclass(frozen=True)
class FileRows:
    """Which inputs a file's rows are."""

    source: str
    count: int
    ids: Ids | None = None
    numbers: Sequence[int] | None = None  # As an editor shows them, for a text file.

    def refuse_first(self, is_bad: Bools, problem: str) -> None:
        if is_bad.any():
            row = int(is_bad.argmax())
            where = self.numbers[row] if self.numbers else f"{row} (counting from 0)"
            raise FaultfirstError(f"{self.source}, row {where}: {problem}")


@dataclass(frozen=True)
class Matrix:
    values: Floats
    source: str
    ids: Ids | None = None
    columns: tuple[str, ...] | None = None
    row_numbers: Sequence[int] | None = None

    @property
    def rows(self) -> FileRows:
        return FileRows(self.source, len(self.values), self.ids, self.row_numbers)


def read_matrix(source: Any, what: str = "points") -> Matrix:
    """Finite numbers, (rows, columns). `what` is their name in an .npz file and in messages."""
    name = f"the array of {what}"
    if is_table(source):
        table = read_number_table(source, name)
        matrix = matrix_of_columns(table, without_labels(table.columns))
    elif is_path(source):
        file = NumpyFile(source)
        matrix = matrix_in(file, file.load(file.main_key((what, "x", "features"))))
    else:
        matrix = Matrix(as_rows(as_array(source, name), name), name)
    is_finite = np.isfinite(matrix.values.min(axis=1)) & np.isfinite(matrix.values.max(axis=1))
    matrix.rows.refuse_first(~is_finite, "a value is NaN or infinite. Mend or remove the row.")
    return matrix


def is_table(source: Any) -> bool:
    return not is_numpy_file(source) if is_path(source) else hasattr(source, "columns")


def matrix_of_columns(table: NumberTable, columns: list[NumberColumn]) -> Matrix:
    names = tuple(column.name for column in columns)
    values = as_rows(table.stack(columns), table.source)
    return Matrix(values, table.source, table.ids, names if all(names) else None, table.row_numbers)


def without_labels(columns: list[NumberColumn]) -> list[NumberColumn]:
    return [column for column in columns if column_key(column.name) not in _NOT_MEASUREMENTS]


def as_array(values: Any, name: str) -> Array:
    try:
        return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    except (ValueError, TypeError) as error:
        raise FaultfirstError(f"{name} has rows of unequal shape. Give a plain array.") from error


def ids_in(file: NumpyFile, rows: int) -> Ids | None:
    names = file.strings("ids")
    if names is not None and len(names) != rows:
        raise FaultfirstError(
            f"{file.path} has {len(names):,} ids for {rows:,} rows. Give one id a row."
        )
    return None if names is None else Ids.named(names, str(file.path))


def matrix_in(file: NumpyFile, array: Array) -> Matrix:
    values = as_rows(array, str(file.path))
    names = file.strings("classes")
    columns = tuple(names) if names and len(names) == max(values.shape[1], 2) else None
    return Matrix(values, str(file.path), ids_in(file, len(values)), columns)


def as_rows(array: Array, source: str) -> Floats:
    if array.dtype.kind not in "biuf":
        raise FaultfirstError(f"{source} holds {array.dtype} values. Give real numbers.")
    if array.ndim == 0 or array.size == 0:
        raise FaultfirstError(f"{source} is empty (shape {array.shape}). Give one row an input.")
    if sum(size > 1 for size in array.shape[1:]) > 1:
        raise FaultfirstError(
            f"{source} has shape {array.shape}. Give one flat row of numbers an input."
        )
    rows = array.reshape(len(array), -1)
    return rows if rows.dtype.kind == "f" else rows.astype(np.promote_types(rows.dtype, np.float32))
