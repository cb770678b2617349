"""The probabilities from which a model of several labels gives each one."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.remarks import quoted, some_of
from faultfirst.core.task import SeveralLabels, Task
from faultfirst.files.numpy_files import NumpyFile, is_numpy_file
from faultfirst.files.reading import JSON_SUFFIXES, is_path, read_json, suffix_of
from faultfirst.files.tables.reading import has_any, open_table
from faultfirst.files.tables.writing import unguarded

Thresholds = list[float] | dict[str, float]

_NUMBERS = re.compile(r"[-+\d.,;\se%]+")
_NAME_COLUMNS = ("label", "class", "name")


def is_thresholds_file(source: Any) -> bool:
    return is_path(source) and not (isinstance(source, str) and _NUMBERS.fullmatch(source))


def read_thresholds(source: Any, task: Task) -> Thresholds | None:
    """From a number, a list, '0.3,0.5', a mapping from label to number, or a file of those."""
    if source is None:
        return None
    if not isinstance(task, SeveralLabels):
        raise FaultfirstError("Thresholds are for several labels an input. Give --task multi too.")
    if is_thresholds_file(source):
        source = _in_file(source)
    elif isinstance(source, str):
        source = re.split(r"[,;\s]+", source.strip())
    if hasattr(source, "items"):
        return {str(name): _probability(value) for name, value in source.items()}
    return [_probability(value) for value in np.ravel(np.asarray(source, dtype=object))]


def in_class_order(thresholds: Thresholds, classes: Classes) -> tuple[float, ...]:
    if isinstance(thresholds, list):
        if len(thresholds) not in (1, classes.count):
            raise FaultfirstError(
                f"There are {len(thresholds):,} thresholds for {classes.count:,} labels. Give one "
                "for all, or one for each."
            )
        return tuple(thresholds)
    by_index = {}
    for name, value in thresholds.items():
        if (index := classes.find(name)) is None:
            raise FaultfirstError(
                f"A threshold is for {quoted(name)}, which is no label. {classes.advice(name)}"
            )
        by_index[index] = value
    if missing := [classes.name(x) for x in range(classes.count) if x not in by_index]:
        raise FaultfirstError(f"There is no threshold for {some_of(missing)}. Give one for each.")
    return tuple(by_index[index] for index in range(classes.count))


def _in_file(source: Any) -> Any:
    path = Path(source)
    if is_numpy_file(source):
        file = NumpyFile(source)
        return file.load(file.main_key(("thresholds",)))
    if suffix_of(path) in JSON_SUFFIXES:
        document = read_json(path)
        return document.get("thresholds", document) if isinstance(document, Mapping) else document
    table = open_table(
        path,
        lambda keys: "threshold" in keys and has_any(keys, _NAME_COLUMNS),
        "the columns label and threshold",
    )
    name, value = table.find(*_NAME_COLUMNS) or 0, table.find("threshold") or 0
    return {unguarded(cells[name]): cells[value].replace(",", ".") for _, cells in table.rows()}


def _probability(value: Any) -> float:
    text = str(value).strip()
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        number = np.nan
    if not 0 < number < 1:
        raise FaultfirstError(
            f"The threshold {quoted(value)} is no probability. Give a number between 0 and 1, such "
            "as 0.5, also where the model gives logits."
        )
    return number
