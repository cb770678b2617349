"""Read one source of labels, as written: a table, an array, a folder or Label Studio's export."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import quoted
from faultfirst.files.class_names import class_folders
from faultfirst.files.labels.columns import (
    LABEL_COLUMNS,
    label_column,
    several_labels,
    with_marks_as_labels,
)
from faultfirst.files.labels.label_sets import as_cell
from faultfirst.files.lm_eval.log import Log, read_log
from faultfirst.files.lm_eval.samples import is_log
from faultfirst.files.matrices import as_array, ids_in
from faultfirst.files.numpy_files import NumpyFile, as_strings, is_numpy_file
from faultfirst.files.reading import JSON_SUFFIXES, is_path, read_json, suffix_of
from faultfirst.files.tables.reading import (
    ID_COLUMNS,
    FileTable,
    column_key,
    find_table,
    grids_of,
    has_any,
    table_of_frame,
    table_of_records,
    table_with_names,
)
from faultfirst.files.tables.writing import unguarded

_YES, _NO = ("1", "1.0", "true", "yes", "y", "x"), ("", "0", "0.0", "false", "no", "n")
_MISSING = ("None", "nan", "<NA>")
_BOOLEANS, MINUS_ONE = ("False", "True"), "-1"
_LOCAL_FILE = "?d="


class Vote(NamedTuple):
    row: int  # In its file, for messages.
    id: str
    label: str  # Empty where none was given.
    seen_in_training: bool = False
    literal: str = ""  # Of a boolean or -1, which as labels are a number and no label.


@dataclass(frozen=True)
class Ballot:
    source: str
    votes: list[Vote]
    is_positional: bool = False  # It has no ids, but one row for each input, in order.
    has_many_voters: bool = False  # Two labels for one input are then two votes, not a slip.
    row_word: str = "row"
    subfolders: tuple[str, ...] = ()  # Those that stand for classes, where it is a folder.
    columns: tuple[str, ...] | None = None  # The labels that each vote marks with 0 or 1.

    def at(self, vote: Vote) -> str:
        return f"{self.source}, {self.row_word} {vote.row}"

    def among(self, classes: Classes) -> "Ballot":
        """Booleans and -1 are names where the classes have those names."""
        names = [x for kind in (_BOOLEANS, [MINUS_ONE]) if classes.has_names(*kind) for x in kind]
        if not names:
            return self
        votes = [x._replace(label=x.literal) if x.literal in names else x for x in self.votes]
        return replace(self, votes=votes)


def read_ballot(source: Any) -> Ballot:
    if not is_path(source):
        return _from_python(source)
    if is_log(source):
        return _from_log(read_log(source))
    path = Path(source)
    if path.is_dir():
        return _from_subfolders(path)
    if is_numpy_file(source):
        file = NumpyFile(source)
        values = file.load(file.main_key(("labels", "label", "y")))
        ids = ids_in(file, len(values)) if values.ndim else None
        return _from_array(values, str(file.path), None if ids is None else ids.names)
    if suffix_of(path) in JSON_SUFFIXES:
        return _from_json(read_json(path), str(path))
    return ballot_in_table(_open_labels(path))


def _from_log(log: Log) -> Ballot:
    pairs = zip(log.questions.ids.names or (), log.targets.tolist(), strict=True)
    return _from_pairs(pairs, log.questions.source)


def _open_labels(path: Path) -> FileTable:
    if table := table_with_names(path):
        return table
    grids = grids_of(path)
    if table := find_table(grids, lambda keys: has_any(keys, LABEL_COLUMNS)):
        return table
    table = find_table(grids, _could_be_one_hot)
    if table := table and with_marks_as_labels(table):
        return table
    raise FaultfirstError(
        f"{path} has no header row with the columns id and label. Add or rename it."
    )


def _could_be_one_hot(keys: list[str]) -> bool:
    are_names = all(key and not key.isdecimal() for key in keys[1:])
    return len(keys) > 1 and (are_names or has_any(keys, ID_COLUMNS))


def ballot_in_table(table: FileTable) -> Ballot:
    if table.find(*LABEL_COLUMNS) is None:
        table = with_marks_as_labels(table) or table
    label, seen = label_column(table), table.find("seen_in_training")
    if label is None:
        raise FaultfirstError(f"{table.source} has no column 'label'. Give id and label.")
    is_export = table.find("annotation_id") is not None
    # In Label Studio's CSV and JSON-MIN exports, `id` is its own number for the task.
    found = map(table.find, ("input_id", "image")) if is_export else [table.id_column()]
    own = [column for column in found if column is not None]
    if is_export and not own:
        raise _tasks_without_ids(table.source)
    votes = []
    for position, (number, cells) in enumerate(table.rows()):
        name = (
            next((cells[column] for column in own if cells[column]), "") if own else str(position)
        )
        name = _id_in_address(name) if is_export else unguarded(name)
        is_seen = seen is not None and _is_yes(cells[seen], f"{table.source}, row {number}")
        votes.append(Vote(number, name, unguarded(cells[label].strip()), is_seen))
    return Ballot(table.source, votes, is_positional=not own, has_many_voters=is_export)


def _from_json(document: Any, source: str) -> Ballot:
    records = [document] if isinstance(document, Mapping) else document
    if isinstance(records, list) and all(is_task(record) for record in records):
        return ballot_of_tasks(records, source)
    if isinstance(document, Mapping) and not has_any(document, LABEL_COLUMNS):
        return _from_pairs(document.items(), source)
    return ballot_in_table(table_of_records(with_labels_whole(records), source))


def with_labels_whole(records: Any) -> Any:
    """A table would spread a nested label over new columns, and leave its own cell empty.

    Label Studio's JSON-MIN has one choice as a text, and several as {"choices": […]}.
    """
    if not isinstance(records, list) or not all(isinstance(x, Mapping) for x in records):
        return records
    plain = {key for x in records for key, value in x.items() if isinstance(value, str | int)}
    in_one_cell = {key for key in plain if column_key(key) in LABEL_COLUMNS}

    def cell(key: str, value: Any) -> Any:
        is_choice = isinstance(value, Mapping) and "choices" in value
        is_kept = is_choice or (key in in_one_cell and isinstance(value, Mapping | list))
        return json.dumps(value, ensure_ascii=False) if is_kept else value

    return [{key: cell(key, value) for key, value in record.items()} for record in records]


def ballot_of_tasks(tasks: list[Any], source: str, *, several: bool = False) -> Ballot:
    votes = [x for n, task in enumerate(tasks, 1) for x in _votes_on(task, n, source, several)]
    return Ballot(source, votes, has_many_voters=True, row_word="task")


def is_task(record: Any) -> bool:
    return isinstance(record, Mapping) and isinstance(record.get("data"), Mapping)


def _votes_on(task: Mapping[str, Any], number: int, source: str, several: bool) -> Iterator[Vote]:
    data = task["data"]
    given = [data.get("input_id"), data.get("image"), task.get("file_upload"), data.get("id")]
    name = next((str(value) for value in given if value is not None), None)
    if name is None:
        raise _tasks_without_ids(source)
    try:
        for annotation in task.get("annotations") or ():
            results = () if annotation.get("was_cancelled") else annotation.get("result") or ()
            choices = [choice for part in results for choice in part["value"].get("choices", ())]
            if len(choices) > 1 and several:
                choices = [as_cell(set(choices))]
            if len(choices) > 1:
                raise FaultfirstError(
                    f"{source}, task {number}: one annotation holds {len(choices)} choices. "
                    "Allow a single choice, or give --task multi."
                )
            yield from (Vote(number, _id_in_address(name), str(choice)) for choice in choices)
    except (AttributeError, KeyError, TypeError) as error:
        raise FaultfirstError(
            f"{source}, task {number}: this is not an annotation in Label Studio's format. "
            "Export the project again as JSON."
        ) from error


def _id_in_address(name: str) -> str:
    if not name.startswith(("/data/", "http://", "https://")):
        return name
    return unquote(name.partition(_LOCAL_FILE)[2] or name)


def _tasks_without_ids(source: str) -> FaultfirstError:
    return FaultfirstError(
        f"{source} is a Label Studio export whose tasks have neither input_id nor image. "
        "Import the tasks.json that faultfirst export writes."
    )


def _from_subfolders(folder: Path) -> Ballot:
    from faultfirst.files.inputs.folders import list_images

    votes, subfolders = [], class_folders(folder)
    known = set(subfolders)
    for number, name in enumerate(list_images(folder), start=1):
        subfolder, slash, _ = name.partition("/")
        if slash and subfolder in known:
            votes.append(Vote(number, name, subfolder))
    if not votes:
        raise FaultfirstError(f"{folder} has no subfolders of images. Give one for each class.")
    return Ballot(str(folder), votes, row_word="image", subfolders=tuple(subfolders))


def _from_python(labels: Any) -> Ballot:
    source = "the labels"
    if hasattr(labels, "columns"):
        return ballot_in_table(table_of_frame(labels, source))
    if isinstance(labels, list | tuple) and any(isinstance(label, str) for label in labels):
        labels = np.array(labels, dtype=object)  # Or NumPy would make a name of NaN.
    if hasattr(labels, "items"):  # A mapping, or a series with the ids as its index.
        return _from_pairs(labels.items(), source)
    return _from_array(as_array(labels, source), source, None)


def _from_pairs(pairs: Any, source: str) -> Ballot:
    votes = [_vote(n, str(name), label) for n, (name, label) in enumerate(pairs, 1)]
    return Ballot(source, votes, row_word="entry")


def _from_array(values: Any, source: str, names: list[str] | None) -> Ballot:
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and values.dtype.kind in "biuf" and np.isin(values, (-1, 0, 1)).all():
        values = _from_one_hot(values == 1, source)
    if values.ndim != 1:
        raise FaultfirstError(
            f"{source} has shape {values.shape}. Give one label an input, and -1 for none."
        )
    labels = as_strings(values) if values.dtype.kind == "S" else values.tolist()
    votes = [
        _vote(row, names[row] if names else str(row), label) for row, label in enumerate(labels)
    ]
    return Ballot(source, votes, is_positional=names is None)


def _from_one_hot(is_marked: Array, source: str) -> Array:
    if len(rows := np.flatnonzero(is_marked.sum(axis=1) > 1)):
        listed = ", ".join(map(str, np.flatnonzero(is_marked[rows[0]])))
        raise several_labels(f"{source}, row {rows[0]} (counting from 0)", listed)
    return np.where(is_marked.any(axis=1), is_marked.argmax(axis=1).astype(str), "")


def _vote(row: int, name: str, label: Any) -> Vote:
    text = str(label)
    if isinstance(label, str):
        return Vote(row, name, text.strip())
    if isinstance(label, bool | np.bool_):
        return Vote(row, name, str(int(label)), literal=text)
    if text in ("-1", "-1.0"):
        return Vote(row, name, "", literal=MINUS_ONE)
    return Vote(row, name, "" if text in _MISSING else text.strip())


def _is_yes(cell: str, where: str) -> bool:
    answer = cell.strip().lower()
    if answer not in _YES + _NO:
        raise FaultfirstError(f"{where}: seen_in_training is {quoted(cell)}. Write yes or no.")
    return answer in _YES
