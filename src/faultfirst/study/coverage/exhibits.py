"""A coverage table's numbers, and their layout for the study's table writers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from faultfirst.study.coverage.results import CHOICES, METHODS
from faultfirst.study.tables.layout import BLANK, NO_DATA, Cell, Column, Layout, Row

Show = Callable[[Mapping[str, Any]], Cell]


@dataclass(frozen=True)
class Exhibit:
    values: pd.DataFrame
    layout: Layout


def _written(value: Any, spec: str) -> str:
    return "" if pd.isna(value) else format(value, spec).replace("-", "−")


def number(name: str, spec: str) -> Show:
    return lambda row: Cell(_written(row.get(name), spec) or BLANK)


def interval(spec: str) -> Show:
    def show(row: Mapping[str, Any]) -> Cell:
        low, high = (_written(row.get(end), spec) for end in ("low", "high"))
        return Cell(f"{low} to {high}" if low else BLANK)

    return show


def with_range(name: str, spec: str) -> Show:
    def show(row: Mapping[str, Any]) -> Cell:
        exact = ".0f" if spec == ".1f" else spec
        low, high, paper = (
            _written(row.get(f"{name}_{part}"), exact) for part in ("min", "max", "paper")
        )
        return Cell(f"{_written(row[name], spec)} [{low}–{high}]" if low else BLANK, paper)

    return show


def exhibit(
    stem: str,
    title: str,
    values: pd.DataFrame,
    shown: Mapping[str, Show],
    notes: Sequence[str],
    scope: str,
) -> Exhibit:
    headings = {"class": "Class", "alpha": "α", "subject": "Subject"}
    headings |= {"method": "Points", "choice": "Chosen by"}
    keys = [name for name in headings if name in values]
    titles = {"method": METHODS, "choice": CHOICES}
    rows, previous = [], None
    for row in values.to_dict("records"):
        group = [row[key] for key in keys[:-1]]
        cells = [Cell("" if group == previous else str(part)) for part in group]
        cells.append(Cell(titles.get(keys[-1], {}).get(row[keys[-1]], row[keys[-1]])))
        cells += [show(row) for show in shown.values()]
        rows.append(Row(cells, starts_group=previous not in (None, group)))
        previous = group
    columns = [Column(key, headings[key]) for key in keys]
    columns += [Column(heading, heading, str) for heading in shown]
    layout = Layout(stem, title, columns, rows, [*notes] if rows else [NO_DATA], "", [scope])
    return Exhibit(values, layout)
