"""A pool kept beside its results, so that labels can be worked in with no model or encoder."""

import json
import math
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from faultfirst.core.arrays import Array, Ints
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import UNKNOWN, Ids
from faultfirst.core.inputs import Inputs
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import Remarks, some_of
from faultfirst.core.task import TASKS, Task
from faultfirst.files.cache import Cache
from faultfirst.files.inputs.arrays import ArrayInputs
from faultfirst.files.inputs.opening import open_inputs
from faultfirst.files.inputs.texts import Texts
from faultfirst.files.storage import atomic_path

POOL_FILE = "labelling.npz"

_FORMAT_VERSION = 1
_CHECKED_INPUTS = 64
_MOST_KEPT_INPUT_BYTES = 2**28
_AGAIN = "Run the command that wrote the folder again."


@dataclass(frozen=True)
class SavedPool:
    pool: Pool  # Its inputs are there only if they came from memory, and so were kept.
    extras: dict[str, Any]  # What the command that wrote it added: arrays, or values for JSON.
    digests: list[str]  # Of a sample of the inputs.

    def with_inputs(self, moved_to: str | None = None, text_column: str | None = None) -> Pool:
        """The pool with its inputs opened again, provided that they are still the same."""
        if (inputs := reopen_inputs(self.pool.record.get("inputs"), moved_to, text_column)) is None:
            return self.pool
        pool = replace(self.pool, inputs=inputs, input_rows=rows_in(inputs, self.pool))
        pairs = zip(_sample(pool), self.digests, _digests(pool), strict=False)
        if changed := [pool.ids[row] for row, then, now in pairs if then != now]:
            raise FaultfirstError(
                f"In {inputs.source}, {some_of(changed)} changed after the run. {_AGAIN}"
            )
        return pool


def reopen_inputs(
    recorded: dict[str, Any] | None, moved_to: str | None, text_column: str | None
) -> Inputs | None:
    """`recorded` is what a pool's record says of its inputs."""
    recorded = recorded or {}
    if (path := moved_to or recorded.get("path")) is None:
        return None
    column = text_column or recorded.get("text_column")
    try:
        return open_inputs(path, text_column=column, cache=Cache(False), threads=1)
    except FaultfirstError as error:
        raise FaultfirstError(f"{error} If the inputs have moved, give --inputs.") from error


def rows_in(inputs: Inputs, pool: Pool) -> Ints:
    """By id; and by position where only one side has ids, as long as both are as many."""
    rows = inputs.ids.rows_of(pool.ids.take(range(len(pool))))
    if len(inputs) == len(pool) and None in (inputs.ids.names, pool.ids.names) and UNKNOWN in rows:
        return np.arange(len(pool))
    if len(missing := np.flatnonzero(rows == UNKNOWN)):
        raise FaultfirstError(f"{inputs.source} lacks {some_of(pool.ids.take(missing))}. {_AGAIN}")
    return rows


def write_pool(folder: Path, pool: Pool, **extras: Any) -> None:
    """Arrays go in as they are, and all else as one JSON text. Nothing is pickled."""
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = value
            return {"$array": name}
        if isinstance(value, Outputs):
            own = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"$type": type(value).__name__, **own}
        if isinstance(value, Task):
            return {"$type": type(value).__name__, **vars(value)}
        return value.item() if isinstance(value, np.generic) else dict(value)

    described = {field.name: getattr(pool, field.name) for field in fields(pool)} | {
        "ids": pool.ids.names,
        "classes": asdict(pool.classes),
        "remarks": asdict(pool.remarks),
        "inputs": _inputs_without_a_file(pool),
    }
    header = {"pool": described, "extras": extras, "digests": _digests(pool)}
    text = json.dumps(header, default=set_aside)
    with atomic_path(folder / POOL_FILE) as partial:
        header_bytes = np.frombuffer(text.encode(), np.uint8)
        np.savez(partial, format_version=_FORMAT_VERSION, header=header_bytes, **arrays)


def read_pool(folder: Path) -> SavedPool:
    file = folder / POOL_FILE
    try:
        with file.open("rb") as content, np.load(content, allow_pickle=False) as arrays:
            if arrays["format_version"] != _FORMAT_VERSION:
                raise ValueError
            header = json.loads(
                arrays["header"].tobytes(), object_hook=lambda value: _restored(value, arrays)
            )
        return SavedPool(_as_pool(header["pool"], str(file)), header["extras"], header["digests"])
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise FaultfirstError(
            f"{file} is damaged, or from another version of faultfirst. {_AGAIN}"
        ) from error


def _restored(value: dict[str, Any], arrays: Any) -> Any:
    if isinstance(name := value.get("$array"), str) and name in arrays:
        return arrays[name]
    kinds: list[type] = [Outputs, *Outputs.__subclasses__(), *TASKS]
    if (kind := next((x for x in kinds if x.__name__ == value.get("$type")), None)) is None:
        return value
    return kind(**_with_tuples({name: x for name, x in value.items() if name != "$type"}))


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(x) if isinstance(x, list) else x for name, x in values.items()}


def _as_pool(described: dict[str, Any], source: str) -> Pool:
    kept = described["inputs"]
    restored: dict[str, Any] = {
        "ids": Ids(len(described["labels"]), described["ids"]),
        "classes": Classes(**_with_tuples(described["classes"])),
        "outputs": tuple(described["outputs"]),
        "remarks": Remarks(**described["remarks"]),
        "inputs": None,
    }
    if kept is not None:
        restored["inputs"] = (Texts if isinstance(kept, list) else ArrayInputs)(kept, source)
    return Pool(**described | restored)


def _inputs_without_a_file(pool: Pool) -> Array | list[str] | None:
    inputs = pool.inputs
    if inputs is None or (pool.record.get("inputs") or {}).get("path"):
        return None
    if isinstance(inputs, ArrayInputs):
        size = len(inputs) * math.prod(inputs.item_shape) * inputs.dtype.itemsize
        if size > _MOST_KEPT_INPUT_BYTES:
            return None
        return np.asarray(inputs.load(np.arange(len(inputs)), None).items)
    return inputs.texts if isinstance(inputs, Texts) else None


def _sample(pool: Pool) -> Ints:
    return np.unique(np.linspace(0, len(pool) - 1, _CHECKED_INPUTS).astype(np.int64))


def _digests(pool: Pool) -> list[str]:
    if pool.inputs is None:
        return []
    return [digest.hex() for digest in pool.inputs.digests(pool.input_rows[_sample(pool)])]
