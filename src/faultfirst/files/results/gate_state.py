"""What `estimate` and `compare` keep of the models, so that more labels need no model again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import Ids
from faultfirst.core.task import recorded_task
from faultfirst.files.labels.known import KnownLabels
from faultfirst.files.storage import atomic_path

STATE_FILE = "faultfirst-state.npz"
_FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class GateState:
    command: str
    known: KnownLabels  # Those that the command was given. The sheets stay in their own files.
    inputs: dict[str, Any] | None  # Where they are, as in a ranking's record.
    facts: dict[str, Any]
    arrays: Mapping[str, Array]


def write_state(folder: Path, state: GateState) -> None:
    known = state.known
    record = {
        "format_version": _FORMAT_VERSION,
        "command": state.command,
        "ids": known.ids.names,
        "classes": [known.classes.count, known.classes.names],
        **known.task.record,
        "inputs": state.inputs,
        "facts": state.facts,
    }
    arrays: dict[str, Any] = {"labels": known.labels, "was_seen": known.was_seen, **state.arrays}
    with atomic_path(folder / STATE_FILE) as partial:
        np.savez(partial, record=np.frombuffer(json.dumps(record).encode(), np.uint8), **arrays)


def read_state(folder: Path) -> GateState:
    file = folder / STATE_FILE
    remedy = "Run `faultfirst estimate` or `faultfirst compare` into this folder again."
    if not file.is_file():
        raise FaultfirstError(f"{folder} has no {STATE_FILE}. {remedy} Its labels still count.")
    try:
        with file.open("rb") as content, np.load(content, allow_pickle=False) as stored:
            arrays = dict(stored)
        record = json.loads(arrays.pop("record").tobytes())
        if record["format_version"] == _FORMAT_VERSION:
            return _state_of(record, arrays)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise FaultfirstError(f"{file} is damaged. Remove it. {remedy}") from error
    raise FaultfirstError(f"{file} is from a later faultfirst. Upgrade, or give another --out.")


def _state_of(record: dict[str, Any], arrays: dict[str, Array]) -> GateState:
    labels, (count, names) = arrays.pop("labels"), record["classes"]
    known = KnownLabels(
        Ids(len(labels), record["ids"]),
        Classes(count, names and tuple(names)),
        recorded_task(record),
        labels,
        arrays.pop("was_seen"),
    )
    return GateState(
        command=record["command"],
        known=known,
        inputs=record["inputs"],
        facts=record["facts"],
        arrays=arrays,
    )
