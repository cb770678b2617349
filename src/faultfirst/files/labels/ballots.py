"""Read one source of labels, as written: a table, an array, a folder or Label Studio's export."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import quoted
from faultfirst.files.matrices import as_array, ids_in
from faultfirst.files.numpy_files import NumpyFile, as_strings, is_numpy_file
from faultfirst.files.reading import JSON_SUFFIXES, is_path, read_json, suffix_of
from faultfirst.files.tables.reading import (
    FileTable,
    has_any,
    open_table,
    table_of_frame,
    table_of_records,
)
from faultfirst.files.tables.writing import unguarded

LABEL_COLUMNS = ("label", "labels", "true_label", "class", "choice", "category", "target")

_YES, _NO = ("1", "1.0", "true", "yes", "y", "x"), ("", "0", "0.0", "false", "no", "n")
_UNSORTED_FOLDERS = ("unlabelled", "unlabeled", "unsorted")
_LOCAL_FILE = "?d="


class Vote(NamedTuple):
    row: int  # In its file, for messages.
    id: str
    label: str  # Empty where none was given.
    seen_in_training: bool = False


@dataclass(frozen=True)
class Ballot:
    source: str
    votes: list[Vote]
    is_positional: bool = False  # It has no ids, but one row for each input, in order.
    has_many_voters: bool = False  # Two labels for one input are then two votes, not a slip.
    row_word: str = "row"

    def at(self, vote: Vote) -> str:
        return f"{self.source}, {self.row_word} {vote.row}"


def read_ballot(source: Any) -> Ballot:
    if not is_path(source):
        return _from_python(source)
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
    wanted = "the columns id and label"
    return _from_table(open_table(path, lambda keys: has_any(keys, LABEL_COLUMNS), wanted))


def _from_table(table: FileTable) -> Ballot:
    label, seen = table.find(*LABEL_COLUMNS), table.find("seen_in_training")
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
    if isinstance(records, list) and all(_is_task(record) for record in records):
        votes = [vote for n, task in enumerate(records, 1) for vote in _votes_on(task, n, source)]
        return Ballot(source, votes, has_many_voters=True, row_word="task")
    if isinstance(document, Mapping) and not has_any(document, LABEL_COLUMNS):
        return _from_pairs(document.items(), source)
    return _from_table(table_of_records(document, source))


def _is_task(record: Any) -> bool:
    return isinstance(record, Mapping) and isinstance(record.get("data"), Mapping)


def _votes_on(task: Mapping[str, Any], number: int, source: str) -> Iterator[Vote]:
    data = task["data"]
    given = [data.get("input_id"), data.get("image"), task.get("file_upload"), data.get("id")]
    name = next((str(value) for value in given if value is not None), None)
    if name is None:
        raise _tasks_without_ids(source)
    try:
        for annotation in task.get("annotations") or ():
            results = () if annotation.get("was_cancelled") else annotation.get("result") or ()
            choices = [choice for part in results for choice in part["value"].get("choices", ())]
            if len(choices) > 1:
                raise FaultfirstError(
                    f"{source}, task {number}: one annotation holds {len(choices)} choices. "
                    "Allow a single choice, as the exported labelling configuration does."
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

    votes = []
    for number, name in enumerate(list_images(folder), start=1):
        subfolder, slash, _ = name.partition("/")
        if slash and subfolder.lower() not in _UNSORTED_FOLDERS:
            votes.append(Vote(number, name, subfolder))
    if not votes:
        raise FaultfirstError(f"{folder} has no subfolders of images. Give one for each class.")
    return Ballot(str(folder), votes, row_word="image")


def _from_python(labels: Any) -> Ballot:
    source = "the labels"
    if hasattr(labels, "columns"):
        return _from_table(table_of_frame(labels, source))
    if hasattr(labels, "items"):  # A mapping, or a series with the ids as its index.
        return _from_pairs(labels.items(), source)
    return _from_array(as_array(labels, source), source, None)


def _from_pairs(pairs: Any, source: str) -> Ballot:
    votes = [Vote(n, str(name), _label_text(label)) for n, (name, label) in enumerate(pairs, 1)]
    return Ballot(source, votes, row_word="entry")


def _from_array(values: Any, source: str, names: list[str] | None) -> Ballot:
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise FaultfirstError(
            f"{source} has shape {values.shape}. Give one label an input, and -1 for none."
        )
    labels = as_strings(values) if values.dtype.kind == "S" else values.tolist()
    votes = [
        Vote(row, names[row] if names else str(row), _label_text(label))
        for row, label in enumerate(labels)
    ]
    return Ballot(source, votes, is_positional=names is None)


def _label_text(label: Any) -> str:
    if label is None or (not isinstance(label, str) and label == -1):
        return ""
    return str(int(label) if isinstance(label, bool) else label).strip()


def _is_yes(cell: str, where: str) -> bool:
    answer = cell.strip().lower()
    if answer not in _YES + _NO:
        raise FaultfirstError(f"{where}: seen_in_training is {quoted(cell)}. Write yes or no.")
    return answer in _YES
