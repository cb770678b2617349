"""Tables that are not text: Excel workbooks, Parquet files and data frames."""

import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import quoted
from faultfirst.files.limits import MAX_LOADED_BYTES, check_bytes
from faultfirst.files.reading import first_bytes

_SPLIT = "Split it into parts."


def sheet_rows(path: Path) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, with their numbers, of a workbook's longest visible sheet."""
    import openpyxl

    with _blaming_damage(path), path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles.
        unpacked = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
        check_bytes(unpacked, MAX_LOADED_BYTES, str(path), _SPLIT)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        shown = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        sheets = {sheet.title: rows for sheet in shown if (rows := list(_rows_in(sheet)))}
    if not sheets:
        raise FaultfirstError(f"{path} has no rows. Give one row an input.")
    title = max(sheets, key=lambda title: len(sheets[title]))
    if len(sheets) > 1:
        warnings.warn(
            f"Of the {len(sheets)} sheets in {path}, only {quoted(title)} is read.", stacklevel=2
        )
    margin = min(next(n for n, cell in enumerate(cells) if cell) for _, cells in sheets[title])
    return [(number, cells[margin:]) for number, cells in sheets[title]]


def read_parquet(path: Path) -> Any:
    from pyarrow import parquet

    with _blaming_damage(path), parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        values = sum(x.column(n).num_values for x in groups for n in range(x.num_columns))
        check_bytes(4 * values, MAX_LOADED_BYTES, str(path), _SPLIT)
        return file.read().to_pandas(integer_object_nulls=True)


def records_of(frame: Any) -> list[dict[Any, Any]]:
    """A data frame's rows, with None for every kind of missing value."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def flattened(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """A list or an object inside a record becomes columns: scores_0, scores_1 or scores_cat."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        inner = dict(enumerate(value)) if isinstance(value, list | tuple | np.ndarray) else value
        is_nested = isinstance(inner, Mapping) and bool(inner)  # An empty list is still an answer.
        flat |= flattened(inner, f"{prefix}{key}_") if is_nested else {f"{prefix}{key}": value}
    return flat


def _rows_in(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = ["" if value is None else str(value) for value in values]
        if "".join(cells).strip():
            yield number, cells


@contextmanager
def _blaming_damage(path: Path) -> Iterator[None]:
    first_bytes(path)
    try:
        yield
    except (FaultfirstError, MemoryError):
        raise
    except Exception as error:  # These libraries raise every kind of exception on a bad file.
        raise FaultfirstError(
            f"{path} cannot be read as {path.suffix}: {str(error).rstrip('.')}. Save it again."
        ) from error
