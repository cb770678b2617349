"""The labels file that `faultfirst label` keeps: whole on disk after every answer."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from faultfirst.core.arrays import Ints
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import UNKNOWN
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import Remarks, some_of
from faultfirst.core.task import SeveralLabels
from faultfirst.files.labels.voting import (
    pool_votes,
    read_ballots,
    rows_voted_on,
    unsure_word,
    written_labels,
)
from faultfirst.files.reading import read_text
from faultfirst.files.storage import write_text
from faultfirst.files.tables.writing import text_cell

_COLUMNS = ("id", "label", "seen_in_training")


class Sheet:
    def __init__(self, path: Path, *, keeps_given: bool) -> None:
        """With `keeps_given` it also holds a pool's own labels, so a next run needs no other."""
        self.path, self._keeps_given = path, keeps_given
        self._lines: dict[int, str] = {}  # By row, the latest answer last.
        self._strangers: list[str] = []  # Lines for inputs that are not in the pool.
        self._has_training_column = False
        self._stamp: tuple[int, ...] | None = None

    @property
    def rows(self) -> list[int]:
        return list(self._lines)

    @property
    def was_changed_by_others(self) -> bool:
        return self._stamp != _stamp_of(self.path)

    def read_into(self, pool: Pool) -> Pool:
        """The pool with the file's rows laid over its labels. A blank row takes a label away."""
        stamp = _stamp_of(self.path)
        listed: Ints = np.empty(0, np.int64)
        strangers: list[tuple[str, str, bool]] = []
        if stamp is not None and len(self._checked_lines()) > 1:
            pool, listed, strangers = _with_file(pool, self.path)
        seen = pool.seen_in_training
        self._has_training_column = seen is not None or any(is_seen for *_, is_seen in strangers)
        self._strangers = [self._line(*stranger) for stranger in strangers]
        given = np.flatnonzero(pool.is_answered & self._keeps_given)
        unlisted = np.setdiff1d(np.append(given, np.array(self.rows, np.int64)), listed)
        self._lines = {
            row: self._line_of(pool, row) for row in [*unlisted.tolist(), *listed.tolist()]
        }
        self._stamp = stamp
        return pool

    def write(self, pool: Pool, changed: Mapping[int, bool]) -> None:
        """`changed` tells of each changed row whether it is to have a line."""
        lines = self._lines.copy()
        for row, is_listed in changed.items():
            lines.pop(row, None)
            if is_listed:
                lines[row] = self._line_of(pool, row)
        write_text(self.path, self._text(lines))
        self._lines, self._stamp = lines, _stamp_of(self.path)
        _make_the_new_name_last(self.path.parent)

    @property
    def text(self) -> str:
        return self._text(self._lines)

    def _text(self, lines: Mapping[int, str]) -> str:
        header = ",".join(_COLUMNS[: 3 if self._has_training_column else 2])
        return "\n".join([header, *self._strangers, *lines.values(), ""])

    def _line_of(self, pool: Pool, row: int) -> str:
        is_seen = pool.seen_in_training is not None and pool.seen_in_training[row]
        return self._line(pool.ids[row], cell_of(pool, row), bool(is_seen))

    def _line(self, name: str, label: str, is_seen: bool) -> str:
        mark = ("," + ("yes" if is_seen else "no")) * self._has_training_column
        return f"{text_cell(name)},{text_cell(label)}{mark}"

    def _checked_lines(self) -> list[str]:
        lines = read_text(self.path).strip().split("\n")
        names = [
            x.strip('" ').lower() for x in lines[0].replace(";", ",").replace("\t", ",").split(",")
        ]
        if not {"id", "label"} <= set(names) <= set(_COLUMNS):
            raise FaultfirstError(
                f"{self.path} has the columns {some_of(names)}, and label would keep only id and "
                "label. Move the file out of the folder, and give it with --labels."
            )
        return lines


def cell_of(pool: Pool, row: int) -> str:
    if pool.task.is_known(pool.labels[row]):
        return pool.task.written(pool.labels[row], pool.classes)
    return unsure_word(pool.classes) if pool.unsure is not None and pool.unsure[row] else ""


def _with_file(pool: Pool, path: Path) -> tuple[Pool, Ints, list[tuple[str, str, bool]]]:
    (ballot,) = read_ballots([path], task=pool.task)
    rows = rows_voted_on(ballot, pool.ids, allow_unknown=True)
    if not isinstance(pool.task, SeveralLabels):
        pool = pool.with_classes(pool.classes.including(written_labels([ballot])))
    read = pool_votes([ballot], [rows], pool.ids, pool.classes, Remarks(is_logged=False), pool.task)
    listed = rows[rows != UNKNOWN]
    labels, unsure = pool.labels.copy(), pool.is_unsure.copy()
    labels[listed] = read.classes[listed]
    unsure[listed] = False if read.unsure is None else read.unsure[listed]
    seen = [x for x in (pool.seen_in_training, read.seen_in_training) if x is not None]
    pool = replace(
        pool, labels=labels, unsure=unsure, seen_in_training=np.any(seen, axis=0) if seen else None
    )
    strangers = [ballot.votes[place] for place in np.flatnonzero(rows == UNKNOWN)]
    return pool, listed, [(vote.id, vote.label, vote.seen_in_training) for vote in strangers]


def _stamp_of(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _make_the_new_name_last(folder: Path) -> None:
    with suppress(OSError):  # Windows opens no folders.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
