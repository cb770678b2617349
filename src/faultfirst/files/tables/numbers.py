"""Read a CSV file of numbers, with or without a header and a column of ids."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from faultfirst.core.arrays import Floats
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import Ids
from faultfirst.core.remarks import quoted
from faultfirst.files.tables.reading import ID_COLUMNS, DelimitedFile, FileTable, has_any
from faultfirst.files.tables.writing import unguarded

_ROWS_A_CHUNK = 512


@dataclass
class NumberColumn:
    name: str
    chunks: list[Floats] = field(default_factory=list)
    first_bad: tuple[int, str] | None = None  # The row number and the cell.
    first_cell: str = ""

    @property
    def values(self) -> Floats:
        self.chunks = [np.concatenate(self.chunks)] if len(self.chunks) > 1 else self.chunks
        return self.chunks[0]

    def add(self, cells: Sequence[str], row_numbers: Sequence[int]) -> None:
        try:
            numbers = np.array(cells, dtype=np.float64)
        except ValueError:
            numbers = np.array([_number(cell) for cell in cells])
        if self.first_bad is None and (bad := np.flatnonzero(np.isnan(numbers))).size:
            self.first_bad = row_numbers[bad[0]], cells[bad[0]]
        self.first_cell = self.first_cell or cells[0].strip()
        self.chunks.append(numbers)

    @property
    def is_text(self) -> bool:
        """Words in every row, such as a device's name. An empty or NaN column is a fault."""
        is_missing = self.first_cell.lower() in ("", "nan") and bool(self.name)
        return bool(self.first_bad and not is_missing and np.isnan(self.values).all())


@dataclass(frozen=True)
class NumberTable:
    source: str
    columns: list[NumberColumn]  # Without the ids and the columns of text.
    ids: Ids | None
    row_numbers: list[int]

    def stack(self, columns: Sequence[NumberColumn]) -> Floats:
        if not columns:
            raise FaultfirstError(f"{self.source} has no column of numbers. Check its separator.")
        bad = [(column.first_bad, column.name) for column in columns if column.first_bad]
        if bad:
            (number, cell), name = min(bad)
            where = f"row {number}, column {quoted(name)}" if name else f"row {number}"
            what = quoted(cell) if cell.strip() else "an empty cell"
            raise FaultfirstError(
                f"{self.source}, {where}: {what} is not a number (NaN). Mend or remove the row."
            )
        return np.stack([column.values for column in columns], axis=1)


def read_number_table(path: Path) -> NumberTable:
    table, id_column = _find_table(DelimitedFile(path))
    columns = [NumberColumn(unguarded(name)) for name in table.header]
    names: list[str] = []
    row_numbers: list[int] = []
    rows = table.rows()
    while chunk := list(islice(rows, _ROWS_A_CHUNK)):
        numbers, cells = zip(*chunk, strict=True)
        row_numbers += numbers
        for position, column_cells in enumerate(zip(*cells, strict=True)):
            if position == id_column:
                names += map(unguarded, column_cells)
            else:
                columns[position].add(column_cells, numbers)
    if not row_numbers:
        raise FaultfirstError(f"{path} has no rows of numbers. Give one row an input.")
    if names and names[-1].strip().lower() in ("total", "totals", "sum", "grand total"):
        raise FaultfirstError(f"{path}, row {row_numbers[-1]}: this is a row of totals. Remove it.")
    kept = [column for column in columns if column.chunks and not column.is_text]
    ids = None if id_column is None else Ids.named(names, str(path), row_numbers)
    return NumberTable(str(path), kept, ids, row_numbers)


def _find_table(file: DelimitedFile) -> tuple[FileTable, int | None]:
    table = file.with_header(lambda keys: sum(map(bool, keys)) > 1 and has_any(keys, ID_COLUMNS))
    if table is not None:
        return table, table.id_column()
    separator = file.likeliest_separator()
    head = file.head(separator)
    if not head:
        raise FaultfirstError(f"{file.path} has no rows of numbers. Give one row an input.")
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    # Titles and export details above the table have fewer cells, and start with words.
    number, cells = next(
        (number, cells)
        for (number, cells), count in zip(head, filled, strict=True)
        if count >= usual or not cells[0].strip() or _is_number(cells[0])
    )
    if _is_header(cells, [cell for row, later in head if row > number for cell in later]):
        table = file.table(separator, cells, after=number)
        return table, table.id_column()
    table = file.table(separator, [""] * len(cells), after=number - 1)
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
    return cell.strip().lower() == "nan" or not math.isnan(_number(cell))


def _number(cell: str) -> float:
    """Takes a decimal comma and a percent sign too."""
    text = cell.strip().replace("\u2212", "-")
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        return math.nan
    return value / 100 if text.endswith("%") else value
