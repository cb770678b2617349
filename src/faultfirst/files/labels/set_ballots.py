"""Read one source of labels where an input may have several, with all of them in one vote."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.errors import FaultfirstError
from faultfirst.files.labels.ballots import (
    Ballot,
    Vote,
    ballot_in_table,
    ballot_of_tasks,
    is_task,
    read_ballot,
    with_labels_whole,
)
from faultfirst.files.labels.columns import LABEL_COLUMNS, label_column
from faultfirst.files.labels.label_sets import as_cell
from faultfirst.files.matrices import as_array, ids_in
from faultfirst.files.numpy_files import NumpyFile, is_numpy_file
from faultfirst.files.reading import JSON_SUFFIXES, is_path, read_json, suffix_of
from faultfirst.files.tables.reading import (
    ID_COLUMNS,
    ROW_NUMBER_COLUMNS,
    FileTable,
    Row,
    column_key,
    has_any,
    open_table,
    table_of_frame,
    table_of_records,
)

_NUMBERED_LABEL = re.compile(rf"(?:{'|'.join(LABEL_COLUMNS)})_?\d+")
_ABOUT_THE_INPUT = (*ID_COLUMNS, *ROW_NUMBER_COLUMNS, "", "seen_in_training", "annotation_id")
_MARKS = ("", "0", "1", "-1", "0.0", "1.0", "-1.0", "true", "false")
_ROWS_LOOKED_AT = 200


def read_set_ballot(source: Any) -> Ballot:
    if not is_path(source):
        return _from_python(source, "the labels")
    path = Path(source)
    if path.is_dir():
        return read_ballot(path)
    if is_numpy_file(source):
        file = NumpyFile(source)
        values = file.load(file.main_key(("labels", "label", "y")))
        ids = ids_in(file, len(values)) if values.ndim else None
        ballot = _from_rows(values, str(file.path), None if ids is None else ids.names)
        names = file.strings("classes") or ()
        are_columns = values.dtype.kind in "biuf" and values.shape[1:] == (len(names),)
        return replace(ballot, columns=tuple(names)) if are_columns else ballot
    if suffix_of(path) in JSON_SUFFIXES:
        return _from_json(read_json(path), str(path))
    wanted = "the columns id and label, or a column of 0 and 1 for each label"
    return _from_table(open_table(path, _is_header, wanted))


def _is_header(keys: list[str]) -> bool:
    are_names = len(keys) > 1 and all(re.search(r"[^\W\d]", key) for key in keys[1:])
    return are_names or has_any(keys, (*LABEL_COLUMNS, *ID_COLUMNS))


def _from_python(labels: Any, source: str) -> Ballot:
    if hasattr(labels, "columns"):
        return _from_table(table_of_frame(labels, source))
    if hasattr(labels, "items"):
        votes = [Vote(n, str(name), _cell(x)) for n, (name, x) in enumerate(labels.items(), 1)]
        return Ballot(source, votes, row_word="entry")
    rows = labels if isinstance(labels, list | tuple) else as_array(labels, source)
    return _from_rows(rows, source, None)


def _from_json(document: Any, source: str) -> Ballot:
    records = [document] if isinstance(document, Mapping) else document
    if isinstance(records, list) and all(map(is_task, records)):
        return ballot_of_tasks(records, source, several=True)
    is_record = isinstance(document, Mapping) and has_any(document, LABEL_COLUMNS)
    if is_record or (isinstance(document, list) and isinstance(document[0], Mapping)):
        return _from_table(table_of_records(with_labels_whole(records), source))
    return _from_python(document, source)


def _from_rows(rows: Array | list[Any] | tuple[Any, ...], source: str, ids: Any) -> Ballot:
    if isinstance(rows, np.ndarray) and rows.ndim not in (1, 2):
        raise FaultfirstError(
            f"{source} has shape {rows.shape}. Give a row of 0 and 1 an input, and -1 for no label."
        )
    votes = [Vote(n, ids[n] if ids else str(n), _cell(row)) for n, row in enumerate(rows)]
    return Ballot(source, votes, is_positional=ids is None)


def _cell(labels: Any) -> str:
    labels = labels.tolist() if hasattr(labels, "tolist") else labels
    if isinstance(labels, list | tuple | set | frozenset):
        return "" if labels and all(_is_absent(x) for x in labels) else as_cell(labels)
    text = labels.decode(errors="replace") if isinstance(labels, bytes) else str(labels).strip()
    return "" if _is_absent(labels) else text


def _is_absent(mark: Any) -> bool:
    return mark is None or str(mark) in ("", "-1", "-1.0")


def _from_table(table: FileTable) -> Ballot:
    """The labels are in one cell, in label_1, label_2, …, or marked in a column each."""
    keys = list(map(column_key, table.header))
    numbered = [n for n, key in enumerate(keys) if _NUMBERED_LABEL.fullmatch(key)]
    marking = _marking_columns(table, keys)
    whole = label_column(table)
    is_marked = len(marking) > 1 and not numbered and (whole is None or whole in marking)
    if whole is None and not (numbered or is_marked):
        raise FaultfirstError(
            f"{table.source} has no column 'label', nor a column of 0 and 1 for each label. Give "
            "id and label, with several labels as a|b."
        )
    spread = marking if is_marked else numbered
    kept = [n for n, key in enumerate(keys) if key not in LABEL_COLUMNS and n not in spread]

    def rows() -> Iterator[Row]:
        for number, cells in table.rows():
            own = [cells[n].strip() for n in spread]
            cell = "" if is_marked or whole is None else cells[whole]
            if not (cell or all(map(_is_absent, own))):
                cell = as_cell(own if is_marked else filter(None, own))
            yield number, [*(cells[n] for n in kept), cell]

    header = [*(table.header[n] for n in kept), "label"]
    ballot = ballot_in_table(FileTable(table.source, header, rows))
    return replace(ballot, columns=tuple(table.header[n] for n in spread)) if is_marked else ballot


def _marking_columns(table: FileTable, keys: list[str]) -> list[int]:
    head = [cells for _, cells in islice(table.rows(), _ROWS_LOOKED_AT)]
    columns = [{cell.strip().lower() for cell in cells} for cells in zip(*head, strict=True)]
    return [
        place
        for place, cells in enumerate(columns)
        if keys[place] not in _ABOUT_THE_INPUT and cells <= set(_MARKS) and cells != {""}
    ]
