"""Measure a ranking against labels."""

import math
import re
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array, Ints
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import UNKNOWN, Ids
from faultfirst.core.metrics import apfd, best_apfd, pfd
from faultfirst.core.remarks import Remarks, counted, quoted
from faultfirst.core.task import ONE_CLASS, Task, task_named
from faultfirst.files.class_names import read_class_names
from faultfirst.files.labels.ballots import Ballot
from faultfirst.files.labels.label_sets import NoLabelSetError, named_row
from faultfirst.files.labels.voting import pool_votes, read_ballots, rows_voted_on, written_labels
from faultfirst.files.limits import MAX_CLASSES
from faultfirst.files.reading import PathLike
from faultfirst.files.results.ranking_folder import Ranking, StoredRanking, read_ranking
from faultfirst.gathering.class_order import mixed_up_classes, with_subfolders

PERCENTS = (1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90)


@dataclass(frozen=True, kw_only=True)
class LabelScore:
    label: str
    inputs: int  # That truly have it.
    missed: int
    spurious: int  # Given where it does not apply.
    apfd: float | None  # Of those two kinds of mistake; None without any.


@dataclass(frozen=True, kw_only=True)
class Score:
    """Over the ranked inputs that have a label. With no fault the shares are NaN."""

    apfd: float
    pfd: dict[int, float]  # The share of the faults in the first n percent of the inputs.
    faults: int
    inputs: int
    best_apfd: float
    unlabelled: int  # Ranked inputs without a label, which do not count.
    by_label: list[LabelScore] | None = None  # Where an input has several; the worst first.

    def as_json(self) -> dict[str, Any]:
        def number(value: float) -> float | None:
            return None if math.isnan(value) else value

        shares = {str(percent): number(share) for percent, share in self.pfd.items()}
        found = asdict(self) | {
            "apfd": number(self.apfd),
            "pfd": shares,
            "best_apfd": number(self.best_apfd),
        }
        return {key: x for key, x in found.items() if key != "by_label" or x is not None}


def score(
    ranking: Ranking | PathLike, labels: Any, *, classes: Any = None, task: str | None = None
) -> Score:
    """How early a ranking puts the inputs that the compressed model gets wrong.

    `ranking` is what `rank` returned, or the folder or ranking.csv that it wrote. `labels` may
    also cover the inputs that `rank` learnt from. `classes` gives names where `rank` had none.
    `task` is needed only for a table that has been parted from its run.json.
    """
    remarks = Remarks()
    with remarks.collecting():
        stored = _as_stored(ranking) if isinstance(ranking, Ranking) else read_ranking(ranking)
        kind = _task(stored, task, classes)
        ballots = read_ballots(labels, task=kind)
    if not ballots:
        raise FaultfirstError("A ranking is scored against labels. Give them.")
    if classes is not None and stored.classes and stored.classes.is_open:
        stored = _among(stored, stored.classes, read_class_names(classes))
    known = _classes(stored, classes, ballots)
    ids = Ids(
        len(stored.ids) + len(rest := stored.left_out or []), [*(stored.ids.names or ()), *rest]
    )
    rows = [_rows(ballot, ids, stored, remarks) for ballot in ballots]
    is_single = kind is ONE_CLASS
    predicted = _predicted(stored, known) if is_single else _predicted_sets(stored, known)
    if is_single and stored.classes and classes is None:
        answers = np.concatenate([predicted, np.full(len(rest) + 1, UNKNOWN)])
        known = with_subfolders(known, ballots, [answers[each] for each in rows], remarks)
    known = known.including(written_labels(ballots)) if is_single else known
    truth = pool_votes(ballots, rows, ids, known, remarks, kind).classes[: len(stored.ids)]
    has_label = kind.is_known(truth)
    if not has_label.any():
        raise FaultfirstError(
            f"No input in {stored.source} has a label in {', '.join(b.source for b in ballots)}. "
            "Give labels for the ranked inputs; those that rank learnt from are not among them."
        )
    if not has_label.all():
        remarks.warn(
            f"Only {has_label.sum():,} of the {len(truth):,} ranked inputs have a label, so the "
            "score describes the order among those alone."
        )
    elif is_single and (mixed_up := mixed_up_classes(predicted, truth, known)):
        remarks.warn(f"The model's classes look mixed up. {mixed_up}")
    predicted, truth = predicted[has_label], truth[has_label]
    is_fault = kind.is_fault(predicted, truth)
    return Score(
        apfd=apfd(is_fault),
        pfd={percent: pfd(is_fault, percent) for percent in PERCENTS},
        faults=int(is_fault.sum()),
        inputs=len(is_fault),
        best_apfd=best_apfd(int(is_fault.sum()), len(is_fault)),
        unlabelled=int((~has_label).sum()),
        by_label=None if is_single else _by_label(predicted, truth, known),
    )


def _task(stored: StoredRanking, given: str | None, classes: Any) -> Task:
    recorded = stored.record.get("task", ONE_CLASS.name) if stored.record else None
    task = task_named(given or recorded)
    if recorded not in (None, task.name):
        raise FaultfirstError(
            f"{stored.source} was ranked with --task {recorded}. Rank again with --task {given}, "
            "or leave it out here."
        )
    if task is not ONE_CLASS and recorded is None and classes is None:
        raise FaultfirstError(
            f"{stored.source} has no run.json beside it to tell the labels. Give --classes."
        )
    are_sets = any(re.fullmatch(r"\d+(?:\|\d+)+", cell) for cell in set(stored.predicted))
    if are_sets and task is ONE_CLASS:
        raise FaultfirstError(
            f"{stored.source} has several labels an input. Give --task multi and --classes."
        )
    return task


def _by_label(answers: Array, truth: Array, classes: Classes) -> list[LabelScore]:
    scores = [
        LabelScore(
            label=classes.name(index),
            inputs=int(applies.sum()),
            missed=int((given < applies).sum()),
            spurious=int((given > applies).sum()),
            apfd=apfd(given != applies) if (given != applies).any() else None,
        )
        for index, (given, applies) in enumerate(zip(answers.T, truth.T, strict=True))
    ]
    return sorted(scores, key=lambda own: -(own.missed + own.spurious))


def _as_stored(ranking: Ranking) -> StoredRanking:
    record = {**vars(ranking), "ranked": len(ranking)}
    ids = Ids(len(ranking), list(map(str, ranking.ids.tolist())))
    task, numbered = task_named(ranking.task), Classes(ranking.class_count)
    predicted = [task.named(answer, numbered) for answer in ranking.predicted]
    return StoredRanking("the ranking", ids, predicted, record)


def _among(stored: StoredRanking, answered: Classes, names: tuple[str, ...]) -> StoredRanking:
    """A ranking of answers alone knows only the classes that were answered."""
    predicted = [answered.name(index) for index in _predicted(stored, answered).tolist()]
    record = stored.record | {"classes": names, "class_count": len(names)}
    return replace(stored, predicted=predicted, record=record)


def _classes(stored: StoredRanking, given: Any, ballots: list[Ballot]) -> Classes:
    recorded = stored.classes
    if given is not None and not (recorded and recorded.names):
        names = read_class_names(given)
        if recorded and recorded.count != len(names):
            raise FaultfirstError(
                f"{stored.source} has {recorded.count:,} classes, but {len(names):,} class names "
                "were given. Give one for each."
            )
        return Classes(len(names), names)
    if recorded or all(answer.isdecimal() for answer in set(stored.predicted)):
        return recorded or Classes(MAX_CLASSES)
    # Another tool's table, with names for predictions: any name may then be a class.
    written = [*(vote.label for ballot in ballots for vote in ballot.votes), *stored.predicted]
    names = tuple({x.casefold(): x for x in written if x.casefold() not in ("", "unsure")}.values())
    return Classes(len(names), names)


def _rows(ballot: Ballot, ids: Ids, stored: StoredRanking, remarks: Remarks) -> Ints:
    is_complete = stored.left_out is not None
    if ballot.is_positional:  # Its rows are row numbers, not places in the ranking.
        rows = Ids.numbered(len(ballot.votes)).rows_of(ids.names or [])
        if (rows == UNKNOWN).any() or (is_complete and len(ballot.votes) != len(ids)):
            raise FaultfirstError(
                f"{ballot.source} has {len(ballot.votes):,} rows and no ids, which does not fit "
                f"the {len(ids):,} inputs of {stored.source}. Give a table with id and label."
            )
        places = np.full(len(ballot.votes), UNKNOWN)
        places[rows] = np.arange(len(ids))
        return places
    rows = rows_voted_on(ballot, ids, allow_unknown=not is_complete)
    if not is_complete:
        rows = _only_best_matches(rows, ballot, ids)
    if others := int((rows == UNKNOWN).sum()):
        remarks.note(
            f"{ballot.source} has {counted(others, 'label')} of inputs not in the ranking."
        )
    return rows


def _only_best_matches(rows: Ints, ballot: Ballot, ids: Ids) -> Ints:
    """Where the label of 007 is there, that of 7 belongs to an input outside the ranking."""
    is_exact = np.array([ids[row] == vote.id for row, vote in zip(rows, ballot.votes, strict=True)])
    return np.where(is_exact | ~np.isin(rows, rows[is_exact.astype(bool)]), rows, UNKNOWN)


def _predicted_sets(stored: StoredRanking, classes: Classes) -> Array:
    by_number = replace(classes, names=None)
    try:
        rows = {cell: named_row(cell, by_number) for cell in set(stored.predicted)}
    except NoLabelSetError as error:
        raise FaultfirstError(
            f"{stored.source}: the prediction {quoted(error.cell)} is no list of labels' numbers, "
            "such as 0|3. Give the ranking.csv that rank wrote."
        ) from error
    return np.array([rows[cell] for cell in stored.predicted])


def _predicted(stored: StoredRanking, classes: Classes) -> Ints:
    by_number = replace(classes, names=None)
    index_of = {}
    for answer in set(stored.predicted):
        index = by_number.find(answer)
        index_of[answer] = classes.find(answer) if index is None else index
        if index_of[answer] is None:
            name = stored.ids[stored.predicted.index(answer)]
            raise FaultfirstError(
                f"{stored.source}: the prediction {quoted(answer)} for the id {quoted(name)} is "
                "not a class. Give the ranking.csv that rank wrote."
            )
    return np.array([index_of[answer] for answer in stored.predicted])
