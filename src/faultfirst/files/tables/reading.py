"""Tables as people save them: any separator and encoding, titles above, blank rows between."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import quoted
from faultfirst.files.reading import JSON_SUFFIXES, read_json, text_encoding

Row = tuple[int, list[str]]  # The row's number as an editor shows it, and its cells.

ID_COLUMNS = (
    *("input_id", "id", "image_id", "filename", "file_name", "file", "path", "image"),
    *("sample_id", "image_name", "image_path", "file_path", "filepath"),
)
ROW_NUMBER_COLUMNS = ("index", "idx", "row", "unnamed_0")

_SEPARATORS = ("\t", ";", ",", "|")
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


class DelimitedFile:
    """A text file of rows, whose separator and header are not yet known."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._encoding = text_encoding(path)
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))

    def head(self, separator: str) -> list[Row]:
        return list(islice(self._rows(separator, strict=False), _HEAD_ROWS))

    def with_header(self, is_header: Callable[[list[str]], bool]) -> FileTable | None:
        """The table under the first row that passes for its header, whatever the separator.

        A row that also names the ids wins, since a title such as "Labels" passes as well.
        """
        found = []
        for separator in _SEPARATORS:
            for number, cells in self.head(separator):
                if is_header(keys := [column_key(cell) for cell in cells]):
                    lacks_ids = not has_any(keys, ID_COLUMNS)
                    preference = (lacks_ids, number, -len(cells), separator != ",")
                    found.append((preference, number, separator, cells))
        if not found:
            return None
        _, number, separator, cells = min(found)
        return self.table(separator, cells, after=number)

    def likeliest_separator(self) -> str:
        for separator in (*_SEPARATORS, " "):
            head = self.head(separator)
            if sum(len(cells) > 1 for _, cells in head) > len(head) / 2:
                return separator
        return ","

    def table(self, separator: str, header: Sequence[str], *, after: int) -> FileTable:
        names = [cell.strip() for cell in header]
        has_quotes = separator != "\t" or self._quotes_pair_up(separator)

        def rows() -> Iterator[Row]:
            for number, cells in self._rows(separator, has_quotes=has_quotes):
                if number > after:
                    is_regular = len(cells) == len(names)
                    yield number, cells if is_regular else self._fitted(number, cells, len(names))

        return FileTable(str(self.path), names, rows)

    def _fitted(self, number: int, cells: list[str], width: int) -> list[str]:
        if "".join(cells[width:]).strip():
            raise FaultfirstError(
                f"{self.path}, row {number}: there are {len(cells)} cells where the table has "
                f"{width} columns. Put a cell that holds a separator between double quotes."
            )
        return (cells + [""] * width)[:width]

    def _quotes_pair_up(self, separator: str) -> bool:
        """Many tab-separated files quote nothing, so that a quotation mark is plain text."""
        try:
            for _ in self._rows(separator):
                pass
        except FaultfirstError:
            return False
        return True

    def _rows(
        self, separator: str, *, strict: bool = True, has_quotes: bool = True
    ) -> Iterator[Row]:
        with self.path.open(encoding=self._encoding, errors="replace") as file:
            reader = csv.reader(
                file,
                delimiter=separator,
                skipinitialspace=True,
                strict=strict,
                quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
            )
            number = 1
            try:
                for cells in reader:
                    if cells and not _is_filler(cells):
                        yield number, cells
                    number = reader.line_num + 1
            except csv.Error as error:
                raise FaultfirstError(
                    f"{self.path}, row {number}: a quotation mark is not closed or not doubled "
                    f"({error}). Save the table again as CSV."
                ) from error


def open_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> FileTable:
    """A CSV, TSV or JSON table. `is_header` sees column keys; `wanted` words it for the user."""
    if path.suffix.lower() in JSON_SUFFIXES:
        table: FileTable | None = table_of_records(read_json(path), str(path))
    else:
        table = DelimitedFile(path).with_header(is_header)
    if table is None or not is_header([column_key(cell) for cell in table.header]):
        raise FaultfirstError(f"{path} has no header row with {wanted}. Add or rename it.")
    return table


def table_of_records(records: Any, source: str) -> FileTable:
    """A table from a list of mappings, as JSON and data frames give them."""
    listed = [records] if isinstance(records, Mapping) else records
    if not isinstance(listed, list) or not all(isinstance(row, Mapping) for row in listed):
        raise FaultfirstError(f"{source} is not a list of objects. Give one object an input.")
    header = list(dict.fromkeys(key for row in listed for key in row))

    def rows() -> Iterator[Row]:
        for number, row in enumerate(listed, start=1):
            yield number, ["" if row.get(key) is None else str(row[key]) for key in header]

    return FileTable(source, [str(key) for key in header], rows)


def column_key(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "_", plain).strip("_")


def has_any(keys: Iterable[str], names: Sequence[str]) -> bool:
    return any(key in names for key in keys)


def _is_filler(cells: list[str]) -> bool:
    """A blank row, or the code fence that comes along with a table copied from a chat."""
    first = cells[0].strip()
    if first:
        return len(cells) == 1 and re.fullmatch(r"```\w*", first) is not None
    return not "".join(cells).strip()
