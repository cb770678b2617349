"""Puts a judge's scores into the classes of the model under test, by name where it has names."""

from collections import defaultdict

import numpy as np

from faultfirst.core.arrays import Ints
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.outputs import Outputs
from faultfirst.core.remarks import Remarks, some_of

_LEAST_SHARE_KNOWN = 0.9
_NO_COLUMN = -1


def in_tested_classes(
    judge: Outputs, tested: Outputs, classes: Classes, remarks: Remarks
) -> Outputs:
    """A judge may know more classes, and lack a few. It never changes the classes."""
    if judge.class_names and classes.names:
        columns = _by_name(judge.class_names, classes.names)
        _check_known(columns, judge, classes, remarks)
        return judge.with_columns(columns, classes.names)
    if judge.class_count == classes.count:
        return judge.with_columns(np.arange(classes.count), classes.names)
    if judge.class_count == classes.count - 1 and _whole(classes.name(0)) == ["background"]:
        return judge.with_columns(np.arange(_NO_COLUMN, judge.class_count), classes.names)
    unnamed = "--judge-classes" if classes.names else "--classes"
    raise FaultfirstError(
        f"The judge {judge.source} has {judge.class_count:,} classes, but {tested.source} has "
        f"{classes.count:,}, and they cannot be matched without the names of both. Give {unnamed}."
    )


def _by_name(have: tuple[str, ...], want: tuple[str, ...]) -> Ints:
    """Whole names match first, then first synonyms, then any: "tench, Tinca tinca" is a "tench".

    Namesakes, such as ImageNet's two cranes, pair off in their order.
    """
    columns = np.full(len(want), _NO_COLUMN)
    for spellings in (_whole, _first_synonym, _synonyms):
        free, taken = defaultdict(list), set(columns.tolist())
        for column, name in enumerate(have):
            for spelling in spellings(name):
                free[spelling].append(column)
        for index in np.flatnonzero(columns == _NO_COLUMN):
            found = (column for spelling in spellings(want[index]) for column in free[spelling])
            columns[index] = next((column for column in found if column not in taken), _NO_COLUMN)
            taken.add(columns[index])
    return columns


def _check_known(columns: Ints, judge: Outputs, classes: Classes, remarks: Remarks) -> None:
    unknown = [classes.name(index) for index in np.flatnonzero(columns == _NO_COLUMN).tolist()]
    if len(unknown) > (1 - _LEAST_SHARE_KNOWN) * classes.count + 1e-9:
        raise FaultfirstError(
            f"The judge {judge.source} lacks {len(unknown):,} of the {classes.count:,} classes: "
            f"{some_of(unknown)}. Its own are {some_of(judge.class_names or ())}. If they mean the "
            "same, rename them in the judge's order with --judge-classes."
        )
    if unknown:
        remarks.note(
            f"The judge {judge.source} lacks {some_of(unknown)}, and has no say on such answers."
        )


def _synonyms(name: str) -> list[str]:
    return [" ".join(part.replace("_", " ").casefold().split()) for part in name.split(",")]


def _first_synonym(name: str) -> list[str]:
    return _synonyms(name)[:1]


def _whole(name: str) -> list[str]:
    return [",".join(_synonyms(name))]
