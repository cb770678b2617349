"""A table of whatever is known about each input: its camera, its site, the hour of the day."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import UNKNOWN, Ids
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted, quoted, some_of
from faultfirst.files.reading import is_path
from faultfirst.files.tables.reading import (
    ID_COLUMNS,
    ROW_NUMBER_COLUMNS,
    FileTable,
    has_any,
    open_table,
    table_of_records,
)
from faultfirst.files.tables.writing import unguarded

_ID_COLUMNS = (*ID_COLUMNS, *ROW_NUMBER_COLUMNS)


@dataclass(frozen=True)
class Metadata:
    source: str
    ids: list[str]
    cells: pd.DataFrame  # Text, as it was written.

    def for_rows_of(self, pool: Pool) -> pd.DataFrame:
        """One row an input. Those that the table lacks hold NaN, unlike an empty cell."""
        rows = pool.ids.rows_of(self.ids)
        is_known = rows != UNKNOWN
        if not is_known.any():
            raise FaultfirstError(
                f"No id in {self.source} is an input's. Its ids are like {quoted(self.ids[0])}, "
                f"and the inputs' like {quoted(pool.ids[0])}. Give both the same ids."
            )
        if (votes := np.bincount(rows[is_known], minlength=len(pool))).max() > 1:
            twins = [self.ids[place] for place in np.flatnonzero(rows == votes.argmax())]
            raise FaultfirstError(
                f"In {self.source}, the ids {some_of(twins)} repeat one input. Give it one row."
            )
        extra = [self.ids[place] for place in np.flatnonzero(~is_known)]
        if extra := [name for name in extra if name not in pool.skipped]:
            pool.remarks.warn(
                f"{self.source} has {counted(len(extra), 'extra id')} that no input has: "
                f"{some_of(extra)}. Those rows are left out."
            )
        if missing := pool.ids.take(np.flatnonzero(votes == 0)):
            pool.remarks.warn(
                f"{self.source} is missing {counted(len(missing), 'id')}: {some_of(missing)}. "
                "Those inputs are in no slice by its columns."
            )
        return self.cells[is_known].set_axis(rows[is_known]).reindex(range(len(pool)))


def read_metadata(source: Any) -> Metadata:
    """From a file, a data frame, a mapping of columns, or a list of records."""
    table = _table(source)
    id_column = table.find("id", *_ID_COLUMNS)
    if id_column is None:
        raise FaultfirstError(f"{table.source} has no column 'id'. Add or rename it.")
    rows = list(table.rows())
    names = {place: x for place, x in enumerate(table.header) if x and place != id_column}
    if not rows or not names:
        raise FaultfirstError(
            f"{table.source} says nothing about the inputs. Give it one row an input, and a "
            "column beside 'id'."
        )
    if len(set(names.values())) < len(names):
        twice = max(names.values(), key=table.header.count)
        raise FaultfirstError(f"{table.source} has two columns called {quoted(twice)}. Keep one.")
    ids = [unguarded(cells[id_column].strip()) for _, cells in rows]
    Ids.named(ids, table.source, [number for number, _ in rows])  # It refuses repeats and blanks.
    columns = {name: [cells[place].strip() for _, cells in rows] for place, name in names.items()}
    return Metadata(table.source, ids, pd.DataFrame(columns, dtype=object))


def _table(source: Any) -> FileTable:
    if is_path(source):
        return open_table(Path(source), lambda keys: has_any(keys, _ID_COLUMNS), "the column 'id'")
    if isinstance(source, Mapping | pd.DataFrame):
        try:
            frame = pd.DataFrame(source)
        except ValueError as error:
            raise FaultfirstError(f"The metadata is no table: {error}.") from error
        frame = frame.reset_index() if frame.index.name else frame
        source = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return table_of_records(source, "the metadata")
