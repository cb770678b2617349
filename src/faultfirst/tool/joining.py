"""Line up saved outputs and embeddings with each other and with the inputs, by id."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faultfirst.arrays import Floats, Ints
from faultfirst.errors import FaultfirstError
from faultfirst.inputs.base import Inputs
from faultfirst.inputs.ids import UNKNOWN, Ids
from faultfirst.inputs.matrices import Matrix, read_matrix
from faultfirst.inputs.remarks import Remarks, counted, quoted
from faultfirst.inputs.spreadsheets import write_csv


@dataclass(frozen=True)
class Joined:
    ids: Ids  # Of every known input.
    rows: Ints  # Those that have saved outputs, or all.
    places: dict[str, Ints | None]  # Each input's row in a matrix; None where they are the same.

    def values(self, name: str, matrix: Matrix, rows: Ints) -> Floats:
        places = self.places[name]
        if places is None:
            return matrix.values if len(rows) == len(self.ids) else matrix.values[rows]
        return matrix.values[places[rows]]


def join(
    inputs: Inputs | None,
    outputs: Mapping[str, Matrix],
    extras: Mapping[str, Matrix],
    remarks: Remarks,
) -> Joined:
    """All `outputs` must cover the same inputs, and `extras` at least those."""
    matrices = {**outputs, **extras}
    if inputs is None:
        ids, source = _common_ids(list(matrices.values()))
        if ids.names is None and (listed := _id_list_of(source)):
            remarks.note(f"The ids are row numbers. For those in {listed}, also give --inputs.")
    else:
        ids, source = inputs.ids, inputs.source
        matrices = {name: _with_listed_ids(matrix, ids) for name, matrix in matrices.items()}
    places = {name: _places(matrix, ids, source, remarks) for name, matrix in matrices.items()}
    covered = {
        name: np.ones(len(ids), bool) if rows is None else rows != UNKNOWN
        for name, rows in places.items()
    }
    needed = np.any([covered[name] for name in outputs] or [np.ones(len(ids), bool)], axis=0)
    for name, matrix in matrices.items():
        if len(lacking := np.flatnonzero(needed & ~covered[name])):
            raise FaultfirstError(
                f"{matrix.source} has {len(matrix.values):,} rows for {needed.sum():,} inputs, "
                f"and none with the id {quoted(ids[lacking[0]])}. Give every file the same inputs."
            )
    if not needed.all():
        absent = counted(int((~needed).sum()), "input")
        remarks.warn(f"There are no saved outputs for {absent} of {source}, so they are left out.")
    return Joined(ids, np.flatnonzero(needed), places)


def write_id_list(array_path: Path, ids: Ids) -> None:
    """An .npy file has no room for ids, so they go in a file beside it."""
    if ids.names is not None:
        write_csv(_id_list_path(array_path), {"id": ids.names, "row": np.arange(len(ids))})


def _id_list_path(array_path: Path) -> Path:
    return array_path.with_suffix(".ids.csv")


def _id_list_of(source: str) -> Path | None:
    is_listed = source.lower().endswith(".npy") and _id_list_path(Path(source)).is_file()
    return _id_list_path(Path(source)) if is_listed else None


def _with_listed_ids(matrix: Matrix, ids: Ids) -> Matrix:
    if matrix.ids is not None or ids.names is None or not (path := _id_list_of(matrix.source)):
        return matrix
    listed = read_matrix(path).ids
    return replace(matrix, ids=listed) if listed and len(listed) == len(matrix.values) else matrix


def _common_ids(matrices: list[Matrix]) -> tuple[Ids, str]:
    named = next((matrix for matrix in matrices if matrix.ids is not None), None)
    plain = next((matrix for matrix in matrices if matrix.ids is None), matrices[0])
    numbered = Ids.numbered(len(plain.values))
    if named is None or named.ids is None:
        return numbered, plain.source
    # Ids that are row numbers point into the arrays, in whatever order they were logged.
    rows = numbered.rows_of(named.ids.names or [])
    if (rows == UNKNOWN).any() or len(np.unique(rows)) < len(rows):
        return named.ids, named.source
    if len(rows) < len(numbered):
        return numbered, plain.source
    in_order = named.ids.subset(np.argsort(rows))
    is_plain = in_order.names == numbered.take(range(len(numbered)))
    return numbered if is_plain else in_order, named.source


def _places(matrix: Matrix, ids: Ids, source: str, remarks: Remarks) -> Ints | None:
    if matrix.ids is ids:
        return None
    if matrix.ids is None:
        if len(matrix.values) != len(ids):
            raise FaultfirstError(
                f"{matrix.source} has {len(matrix.values):,} rows, but {source} has {len(ids):,}, "
                f"so row {min(len(matrix.values), len(ids))} (counting from 0) has no partner. "
                "Give both one row an input, in the same order, or give them ids."
            )
        if ids.names is not None:
            remarks.note(f"{matrix.source} has no ids, so it is taken in the order of {source}.")
        return None
    rows = ids.rows_of(matrix.ids.names or [])
    if (is_unknown := rows == UNKNOWN).any():
        name = quoted(matrix.ids[int(is_unknown.argmax())])
        matrix.refuse_first(
            is_unknown,
            f"the id {name} is not in {source}, whose {len(ids):,} ids run from {quoted(ids[0])} "
            f"to {quoted(ids[len(ids) - 1])}. Give every file the same inputs.",
        )
    places = np.full(len(ids), UNKNOWN)
    places[rows] = np.arange(len(rows))
    is_repeat = places[rows] != np.arange(len(rows))
    matrix.refuse_first(is_repeat, "a later row is for the same input. Give each input one row.")
    return places
