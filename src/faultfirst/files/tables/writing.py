"""Write CSV in which a user's text stays text, and undo that when it comes back."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.files.storage import atomic_path

# A spreadsheet runs such a cell as a formula unless an apostrophe leads. Text that already looks
# guarded gets one more, so that removing one always restores it.
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s|\s$')
_ROWS_A_WRITE = 2**15


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def text_cell(text: str) -> str:
    cell = guarded(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def write_csv(path: str | Path, columns: Mapping[str, Array | Sequence[Any]]) -> None:
    """Write equally long columns. None and NaN become empty cells."""
    count = max(map(len, columns.values()), default=0)
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(map(text_cell, columns)) + "\n")
        for start in range(0, count, _ROWS_A_WRITE):
            cells = [_cells(values[start : start + _ROWS_A_WRITE]) for values in columns.values()]
            file.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")


def _cells(values: Array | Sequence[Any]) -> list[str]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu":
        return list(map(str, values.tolist()))
    if isinstance(values, np.ndarray) and values.dtype.kind == "f" and not np.isnan(values).any():
        exact = "{:.9g}".format if values.itemsize <= 4 else repr
        return list(map(exact, values.tolist()))
    return list(map(_cell, values))


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return text_cell(value)
    return "" if value is None or value != value else str(value)
