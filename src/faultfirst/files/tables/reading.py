"""Tables as people save them: any separator and encoding, titles above, blank rows between."""

import csv
import re
import unicodedata
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import quoted
from faultfirst.files.reading import (
    JSON_SUFFIXES,
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    open_text,
    read_json,
    suffix_of,
    text_encoding,
)
from faultfirst.files.tables.typed import flattened, read_parquet, records_of, sheet_rows

Row = tuple[int, list[str]]  # The row's number as an editor shows it, and its cells.

ID_COLUMNS = (
    *("input_id", "id", "image_id", "filename", "file_name", "file", "path", "image"),
    *("sample_id", "image_name", "image_path", "file_path", "filepath"),
)
ROW_NUMBER_COLUMNS = ("index", "idx", "row", "unnamed_0")

_SEPARATORS = "\t;,| "
_HEAD_ROWS = 60
_NAMED_LIKE_IDS = re.compile(r"(?:.*_)?(?:id|uuid|name|path)")
_FILE_NAME = re.compile(r".+\.(?:jpe?g|png|hei[cf]|webp|tiff?|bmp|gif|txt)", re.IGNORECASE)
_MAX_CELL_CHARACTERS = 2**24


@dataclass(frozen=True)
class FileTable:
    source: str
    header: list[str]
    rows: Callable[[], Iterator[Row]]  # Without blank rows, and each as wide as the header.

    def find(self, *names: str) -> int | None:
        """The position of the first of `names` that is a column."""
        keys = [column_key(cell) for cell in self.header]
        for key in map(column_key, names):
            if keys.count(key) > 1:
                raise FaultfirstError(f"{self.source} has two columns called '{key}'. Keep one.")
            if key in keys:
                return keys.index(key)
        return None

    def id_column(self) -> int | None:
        found = self.find(*ID_COLUMNS, *ROW_NUMBER_COLUMNS)
        is_pandas_index = len(self.header) > 1 and not self.header[0] and all(self.header[1:])
        if found is None and not is_pandas_index:
            self._warn_of_unread_ids()
        return 0 if found is None and is_pandas_index else found

    def _warn_of_unread_ids(self) -> None:
        """Taking such rows in order could pair each with the wrong input, unnoticed."""
        head = [cells for _, cells in islice(self.rows(), _HEAD_ROWS)]
        for name, cells in zip(self.header, zip(*head, strict=True), strict=False):
            is_like_ids = _NAMED_LIKE_IDS.fullmatch(column_key(name)) or all(
                map(_FILE_NAME.fullmatch, cells)
            )
            if name and is_like_ids and len(set(cells)) == len(cells) > 2:
                warnings.warn(
                    f"{self.source} has no column 'id', so its rows are taken in order, numbered "
                    f"from 0. If the column {quoted(name)} holds the ids, call it 'id'.",
                    stacklevel=2,
                )
                return


@dataclass(frozen=True)
class Grid:
    """One way to split a file into cells, before its header is known."""

    source: str
    head: list[Row]
    rows: Callable[[], Iterator[Row]]
    separator: str = ","

    def table(self, header: Sequence[str], *, after: int) -> FileTable:
        def rows() -> Iterator[Row]:
            for number, cells in self.rows():
                if number <= after:
                    continue
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise FaultfirstError(
                        f"{self.source}, row {number}: there are {len(cells)} cells where the "
                        f"table has {width} columns. Put a cell that holds a separator between "
                        "double quotes."
                    )
                yield number, cells if len(cells) == width else (cells + [""] * width)[:width]

        width = len(header)
        return FileTable(self.source, [cell.strip() for cell in header], rows)


def grids_of(path: Path) -> list[Grid]:
    if suffix_of(path) in WORKBOOK_SUFFIXES:
        sheet = sheet_rows(path)
        return [Grid(str(path), sheet[:_HEAD_ROWS], partial(iter, sheet))]
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    read = partial(_delimited, path, text_encoding(path))

    def rows(separator: str) -> Iterator[Row]:
        try:
            deque(read(separator, strict=True) if separator == "\t" else (), maxlen=0)
        except FaultfirstError:  # Many tab-separated files quote nothing, not even a quote.
            return read(separator, quoting=csv.QUOTE_NONE)
        return read(separator, strict=True)

    return [
        Grid(str(path), list(islice(read(each), _HEAD_ROWS)), partial(rows, each), each)
        for each in _SEPARATORS
    ]


def find_table(grids: Sequence[Grid], is_header: Callable[[list[str]], bool]) -> FileTable | None:
    """The table under the first row that passes for its header, whatever the separator.

    A row that also names the ids wins, since a title such as "Labels" passes as well.
    """
    found = [
        ((not has_any(keys, ID_COLUMNS), number, -len(cells), grid.separator != ","), cells, grid)
        for grid in grids
        for number, cells in grid.head
        if grid.separator != " " and is_header(keys := [column_key(cell) for cell in cells])
    ]
    if not found:
        return None
    (_, number, *_), cells, grid = min(found, key=lambda each: each[0])
    return grid.table(cells, after=number)


def open_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> FileTable:
    """A table in any format. `is_header` sees column keys; `wanted` words it for the user."""
    table = table_with_names(path) or find_table(grids_of(path), is_header)
    if table is None or not is_header([column_key(cell) for cell in table.header]):
        raise FaultfirstError(f"{path} has no header row with {wanted}. Add or rename it.")
    return table


def table_with_names(path: Path) -> FileTable | None:
    """The table in a format that names its columns; None where a header has to be found."""
    if suffix_of(path) in PARQUET_SUFFIXES:
        return table_of_frame(read_parquet(path), str(path))
    is_json = suffix_of(path) in JSON_SUFFIXES
    return table_of_records(read_json(path), str(path)) if is_json else None


def table_of_frame(frame: Any, source: str) -> FileTable:
    """An index gives the ids where it is called so, or holds names."""
    has_ids = has_any(map(column_key, map(str, frame)), ID_COLUMNS)
    is_called_so = column_key(str(frame.index.name)) in (*ID_COLUMNS, *ROW_NUMBER_COLUMNS)
    if not has_ids and (is_called_so or frame.index.inferred_type == "string"):
        frame = frame.rename_axis("id").reset_index()
    elif not has_ids and _is_shuffled(frame.index.tolist()):
        warnings.warn(
            f"The rows of {source} are taken in order, though their index is shuffled. If it holds "
            "the ids, call it 'id'.",
            stacklevel=2,
        )
    return table_of_records(records_of(frame), source)


def table_of_records(records: Any, source: str) -> FileTable:
    """A table from a list of mappings, as JSON and data frames give them."""
    listed = [records] if isinstance(records, Mapping) else records
    if not isinstance(listed, list) or not all(isinstance(row, Mapping) for row in listed):
        raise FaultfirstError(f"{source} is not a list of objects. Give one object an input.")
    listed = list(map(flattened, listed))
    header = list(dict.fromkeys(key for row in listed for key in row))

    def rows() -> Iterator[Row]:
        for number, row in enumerate(listed, start=1):
            yield number, ["" if row.get(key) is None else str(row[key]) for key in header]

    return FileTable(source, header, rows)


def column_key(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "_", plain).strip("_")


def has_any(keys: Iterable[str], names: Sequence[str]) -> bool:
    return any(key in names for key in keys)


def _is_shuffled(index: list[Any]) -> bool:
    in_order = list(range(len(index)))
    return index != in_order and set(index) == set(in_order)


def _delimited(path: Path, encoding: str, separator: str, **dialect: Any) -> Iterator[Row]:
    with open_text(path, encoding) as file:
        reader, number = csv.reader(file, delimiter=separator, skipinitialspace=True, **dialect), 1
        try:
            for cells in reader:
                if cells and not _is_filler(cells):
                    yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise FaultfirstError(
                f"{path}, row {number}: a quotation mark is not closed or not doubled ({error}). "
                "Save the table again as CSV."
            ) from error


def _is_filler(cells: list[str]) -> bool:
    """A blank row, or the code fence that comes along with a table copied from a chat."""
    first = cells[0].strip()
    if first:
        return len(cells) == 1 and re.fullmatch(r"```\w*", first) is not None
    return not "".join(cells).strip()
