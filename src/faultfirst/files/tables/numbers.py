"""A table of numbers, with or without a header and a column of ids."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array, Floats
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import Ids
from faultfirst.core.remarks import quoted
from faultfirst.files.reading import JSON_SUFFIXES, PARQUET_SUFFIXES, is_path, read_json, suffix_of
from faultfirst.files.tables.reading import (
    ID_COLUMNS,
    ROW_NUMBER_COLUMNS,
    FileTable,
    column_key,
    find_table,
    grids_of,
    has_any,
    table_of_records,
)
from faultfirst.files.tables.typed import read_parquet, records_of
from faultfirst.files.tables.writing import unguarded

_ROWS_A_CHUNK = 512


@dataclass(frozen=True, eq=False)
class NumberColumn:
    name: str
    values: Floats  # NaN where a cell is no number.
    words: Mapping[int, str] = field(default_factory=dict)  # Those cells, by position.

    @property
    def is_text(self) -> bool:
        """Words in every row, such as a device's name. An empty or NaN column is a fault."""
        if len(self.words) < len(self.values):
            return False
        return not self.name or any(
            x.strip().lower() not in ("", "nan") for x in self.words.values()
        )

    @property
    def cells(self) -> list[str]:
        numbers = (f"{value:.15g}" for value in self.values.tolist())
        return [unguarded(self.words.get(row, x).strip()) for row, x in enumerate(numbers)]


@dataclass(frozen=True)
class NumberTable:
    source: str
    every_column: list[NumberColumn]  # Without the ids.
    ids: Ids | None
    row_numbers: list[int] | None = None

    @property
    def columns(self) -> list[NumberColumn]:
        return [column for column in self.every_column if not column.is_text]

    def stack(self, columns: Sequence[NumberColumn]) -> Floats:
        if not columns:
            raise FaultfirstError(f"{self.source} has no column of numbers. Check its separator.")
        if bad := [(*min(column.words.items()), column.name) for column in columns if column.words]:
            row, cell, name = min(bad)
            number = self.row_numbers[row] if self.row_numbers else row
            where = f"row {number}, column {quoted(name)}" if name else f"row {number}"
            what = quoted(cell) if cell.strip() else "an empty cell"
            raise FaultfirstError(
                f"{self.source}, {where}: {what} is not a number (NaN). Mend or remove the row."
            )
        return np.stack([column.values for column in columns], axis=1)


def read_number_table(source: Any, name: str) -> NumberTable:
    """From a file, or from a data frame, which messages call `name`."""
    if not is_path(source):
        return _from_frame(source, name)
    path = Path(source)
    if suffix_of(path) in PARQUET_SUFFIXES:
        return _from_frame(read_parquet(path), str(path))
    if suffix_of(path) not in JSON_SUFFIXES:
        return _from_cells(*_find_table(path))
    table = table_of_records(_as_records(read_json(path)), str(path))
    return _from_cells(table, table.id_column())


def _as_records(document: Any) -> Any:
    """Bare rows of scores, or an object from id to scores, are records too."""
    if isinstance(document, list):
        return [row if isinstance(row, Mapping) else {"outputs": row} for row in document]
    if not isinstance(document, Mapping) or has_any(map(column_key, document), ID_COLUMNS):
        return document
    return [
        {"id": name, **(row if isinstance(row, Mapping) else {"outputs": row})}
        for name, row in document.items()
    ]


def _from_cells(table: FileTable, id_column: int | None) -> NumberTable:
    path = table.source
    chunks: list[Floats] = []
    words: list[dict[int, str]] = [{} for _ in table.header]
    names: list[str] = []
    row_numbers: list[int] = []
    rows = table.rows()
    while chunk := list(islice(rows, _ROWS_A_CHUNK)):
        cells = np.array([row for _, row in chunk], dtype=object)
        if id_column is not None:
            names += map(unguarded, cells[:, id_column])
            cells[:, id_column] = 0
        chunks.append(values := _numbers(cells).T.copy())
        for column, row in np.argwhere(np.isnan(values)).tolist():
            words[column][len(row_numbers) + row] = cells[row, column]
        row_numbers += (number for number, _ in chunk)
    if not row_numbers:
        raise FaultfirstError(f"{path} has no rows of numbers. Give one row an input.")
    if names and names[-1].strip().lower() in ("total", "totals", "sum", "grand total"):
        raise FaultfirstError(f"{path}, row {row_numbers[-1]}: this is a row of totals. Remove it.")
    columns = list(map(NumberColumn, map(unguarded, table.header), np.hstack(chunks), words))
    kept = [x for position, x in enumerate(columns) if position != id_column]
    ids = None if id_column is None else Ids.named(names, path, row_numbers)
    return NumberTable(path, kept, ids, row_numbers)


def _from_frame(frame: Any, source: str) -> NumberTable:
    if not len(frame):
        raise FaultfirstError(f"{source} has no rows of numbers. Give one row an input.")
    id_names = (*ID_COLUMNS, *ROW_NUMBER_COLUMNS)
    keys = [key for name in id_names for key in frame if column_key(str(key)) == name]
    index = frame[keys[0]] if keys else frame.index
    is_plain = not keys and list(index) == list(range(len(frame)))
    frame = frame.drop(columns=keys)
    numbers = frame.select_dtypes("number").items()
    columns = [NumberColumn(str(key), x.to_numpy(float, na_value=np.nan)) for key, x in numbers]
    if (rest := frame.select_dtypes(exclude="number")).shape[1]:
        columns += _from_cells(table_of_records(records_of(rest), source), None).every_column
    return NumberTable(source, columns, None if is_plain else Ids.named([*map(str, index)], source))


def _find_table(path: Path) -> tuple[FileTable, int | None]:
    grids = grids_of(path)
    table = find_table(grids, lambda keys: sum(map(bool, keys)) > 1 and has_any(keys, ID_COLUMNS))
    if table is not None:
        return table, table.id_column()
    split = (x for x in grids if sum(len(cells) > 1 for _, cells in x.head) > len(x.head) / 2)
    grid = next(split, None) or next(x for x in grids if x.separator == ",")
    head = grid.head
    if not head:
        raise FaultfirstError(f"{path} has no rows of numbers. Give one row an input.")
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    # Titles and export details above the table have fewer cells, and start with words.
    number, cells = next(
        (number, cells)
        for (number, cells), count in zip(head, filled, strict=True)
        if count >= usual or not cells[0].strip() or _is_number(cells[0])
    )
    if _is_header(cells, [cell for row, later in head if row > number for cell in later]):
        table = grid.table(cells, after=number)
        return table, table.id_column()
    table = grid.table([""] * len(cells), after=number - 1)
    return table, None if _is_number(cells[0]) or not cells[0].strip() else 0


def _is_header(cells: list[str], later_cells: list[str]) -> bool:
    """Names, or the 0, 1, 2, … that pandas writes for columns without names."""
    numbers = [cell.strip() for cell in cells if _is_number(cell)]
    if not numbers:
        return True
    counts_up = numbers == [str(index) for index in range(len(numbers))]
    # 0,1 is also a sure answer of two classes. Unlike a device, pandas writes that as 0.0,1.0.
    is_from_device = len(cells) == 2 and any(cell.strip() in ("0", "1") for cell in later_cells)
    has_fractions = any("." in cell for cell in later_cells)
    return counts_up and (len(numbers) > 2 or (has_fractions and not is_from_device))


def _is_number(cell: str) -> bool:
    return cell.strip().lower() == "nan" or not math.isnan(number_in(cell))


def _numbers(cells: Array) -> Floats:
    """All at once, or else a column at a time, or else cell by cell."""
    try:
        return cells.astype(np.float64)
    except ValueError:
        return np.array([*map(_numbers if cells.ndim > 1 else number_in, cells.T)]).T


def number_in(cell: str) -> float:
    """Takes a decimal comma and a percent sign too."""
    text = cell.strip().replace("\u2212", "-")
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        return math.nan
    return value / 100 if text.endswith("%") else value
