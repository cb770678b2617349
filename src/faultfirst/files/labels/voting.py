"""Match labels to inputs and classes, and pool the votes of several files."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array, Bools, Ints
from faultfirst.core.classes import OTHER, Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import UNKNOWN, Ids
from faultfirst.core.remarks import Remarks, counted, quoted, some_of
from faultfirst.core.task import ONE_CLASS, UNLABELLED, SeveralLabels, Task
from faultfirst.files.labels.ballots import MINUS_ONE, Ballot, Vote, read_ballot
from faultfirst.files.labels.label_sets import names_several
from faultfirst.files.labels.set_ballots import read_set_ballot
from faultfirst.files.labels.set_votes import valid_set_votes, winning_set
from faultfirst.files.numpy_files import NUMPY_SUFFIXES, split_key
from faultfirst.files.reading import TABLE_SUFFIXES, is_path, suffix_of

UNSURE = "unsure"

_NO_LABEL = ("", UNSURE, "not sure", "?")


@dataclass(frozen=True)
class Labels:
    classes: Array  # In the task's form, UNLABELLED where there is none.
    seen_in_training: Bools | None = None
    unsure: Bools | None = None  # Where no vote names a class, and one says "unsure".


def read_labels(
    sources: Any, ids: Ids, classes: Classes, remarks: Remarks, task: Task = ONE_CLASS
) -> Labels:
    ballots = read_ballots(sources, task=task)
    rows = [rows_voted_on(ballot, ids) for ballot in ballots]
    return pool_votes(ballots, rows, ids, classes, remarks, task)


def read_ballots(
    sources: Any, *, seen_in_training: bool = False, task: Task = ONE_CLASS
) -> list[Ballot]:
    """From nothing, from one source of labels, or from a list of files or mappings."""
    if sources is None:
        return []
    is_several = isinstance(sources, list | tuple) and all(map(_is_whole_source, sources))
    read = read_set_ballot if isinstance(task, SeveralLabels) else read_ballot
    ballots = [read(source) for source in (sources if is_several else [sources])]
    if not seen_in_training:
        return ballots
    return [
        replace(ballot, votes=[vote._replace(seen_in_training=True) for vote in ballot.votes])
        for ballot in ballots
    ]


def files_among(sources: Any) -> list[Any]:
    is_several = isinstance(sources, list | tuple) and all(map(_is_whole_source, sources))
    return list(filter(is_path, sources if is_several else [sources]))


def rows_voted_on(ballot: Ballot, ids: Ids, *, allow_unknown: bool = False) -> Ints:
    """The input's row for each vote."""
    if ballot.is_positional:
        if len(ballot.votes) != len(ids):
            raise FaultfirstError(
                f"{ballot.source} has {len(ballot.votes):,} rows and no ids, but there are "
                f"{len(ids):,} inputs. Give a table with the columns id and label, or one row "
                "for every input."
            )
        return np.arange(len(ids))
    rows = ids.rows_of([vote.id for vote in ballot.votes])
    unknown = np.flatnonzero(rows == UNKNOWN)
    if len(unknown) and not allow_unknown:
        vote = ballot.votes[unknown[0]]
        others = f" (nor {counted(len(unknown) - 1, 'other')})" if len(unknown) > 1 else ""
        raise FaultfirstError(
            f"{ballot.at(vote)}: no input has the id {quoted(vote.id)}{others}. The "
            f"{len(ids):,} ids look like {quoted(ids[len(ids) - 1])}. Mend or remove the row."
        )
    return rows


def pool_votes(
    ballots: Sequence[Ballot],
    rows: Sequence[Ints],
    ids: Ids,
    classes: Classes,
    remarks: Remarks,
    task: Task = ONE_CLASS,
) -> Labels:
    """The class with the most votes wins. A tie, like "unsure", leaves an input unlabelled."""
    are_sets = isinstance(task, SeveralLabels)
    valid_votes: Callable[..., Sequence[tuple[int, Any, Vote]]] = (
        _valid_sets if are_sets else _valid_votes
    )
    cast: defaultdict[int, list[Any]] = defaultdict(list)
    seen = np.zeros(len(ids), dtype=bool)
    for ballot, ballot_rows in zip(ballots, rows, strict=True):
        for row, label, vote in valid_votes(ballot, ballot_rows, classes, remarks):
            cast[row].append(label)
            seen[row] |= vote.seen_in_training
    labels = task.no_labels(len(ids), classes)
    for row, votes in cast.items():
        labels[row] = winning_set(votes) if are_sets else _winner(votes)
    is_known = task.is_known(labels)
    if tied := [row for row in cast if not is_known[row]]:
        remarks.note(
            f"The votes are tied on {counted(len(tied), 'input')}, left without a label: "
            f"{some_of(ids.take(tied))}."
        )
    unsure = _marked_unsure(ballots, rows, len(ids), classes)
    unsure[list(cast)] = False
    return Labels(labels, seen if seen.any() else None, unsure if unsure.any() else None)


def check_some_unlabelled(ballots: Sequence[Ballot], rows: Sequence[Ints], among: Ints) -> None:
    """Without knowing the classes: an input surely has a label if all its votes say the same."""
    said: defaultdict[int, set[str]] = defaultdict(set)
    for ballot, ballot_rows in zip(ballots, rows, strict=True):
        for row, vote in zip(ballot_rows.tolist(), ballot.votes, strict=True):
            if vote.label.casefold() not in _NO_LABEL and "-1" not in vote.label:
                said[row].add(vote.label)
    if all(len(said[row]) == 1 for row in among):
        raise all_labelled(len(among))


def all_labelled(count: int) -> FaultfirstError:
    return FaultfirstError(
        f"All {count:,} inputs have a label, so none is left to rank. Give rank the labels of only "
        "some inputs, or none; give all of them to score."
    )


def written_labels(ballots: Sequence[Ballot]) -> set[str]:
    return {vote.label for ballot in ballots for vote in ballot.votes}


def says_unsure(label: str, classes: Classes) -> bool:
    return bool(label) and label.casefold() in _NO_LABEL and classes.find(label) is None


def unsure_word(classes: Classes) -> str:
    """A class may itself be called "unsure"."""
    return next((word for word in _NO_LABEL if says_unsure(word, classes)), UNSURE)


def _marked_unsure(
    ballots: Sequence[Ballot], rows: Sequence[Ints], count: int, classes: Classes
) -> Bools:
    unsure = np.zeros(count, dtype=bool)
    if words := {label for label in written_labels(ballots) if says_unsure(label, classes)}:
        for ballot, ballot_rows in zip(ballots, rows, strict=True):
            says_so = np.array([vote.label in words for vote in ballot.votes], dtype=bool)
            unsure[ballot_rows[says_so & (ballot_rows != UNKNOWN)]] = True
    return unsure


def _valid_votes(
    ballot: Ballot, rows: Ints, classes: Classes, remarks: Remarks
) -> list[tuple[int, int, Vote]]:
    ballot = ballot.among(classes)
    class_of = {label: classes.find(label) for label in {vote.label for vote in ballot.votes}}
    _question_minus_one(ballot, set(class_of), remarks)
    class_of |= _never_answered(ballot, class_of, classes, remarks)
    valid, unsure = [], 0
    first: dict[int, Vote] = {}
    for row, vote in zip(rows.tolist(), ballot.votes, strict=True):
        label = class_of[vote.label]
        if row == UNKNOWN:
            continue
        if label is None:
            _check_is_no_label(ballot, vote, classes)
            unsure += bool(vote.label)
        elif ballot.has_many_voters or first.setdefault(row, vote) is vote:
            valid.append((row, label, vote))
        elif class_of[first[row].label] != label:
            raise FaultfirstError(
                f"{ballot.at(vote)}: the id {quoted(vote.id)} is labelled {quoted(vote.label)}, "
                f"but {quoted(first[row].label)} in {ballot.row_word} {first[row].row}. Keep one, "
                "or give each person's labels as a file of its own."
            )
    if unsure:
        remarks.note(f"{ballot.source} says 'unsure' {counted(unsure, 'time')}, which is no label.")
    elif not valid and not ballot.is_positional:
        remarks.warn(f"There is no label for any of these inputs in {ballot.source}.")
    return valid


def _question_minus_one(ballot: Ballot, labels: set[str], remarks: Remarks) -> None:
    are_all_ones = labels in ({"", "1"}, {"", "1.0"})
    if are_all_ones and any(vote.literal == MINUS_ONE for vote in ballot.votes):
        remarks.warn(
            f"{ballot.source} holds only -1 and 1, and -1 is read as no label. If it is a class, "
            "name it with --classes, or write 0."
        )


def _valid_sets(ballot: Ballot, rows: Ints, classes: Classes, remarks: Remarks) -> list[Any]:
    no_votes = {x for x in written_labels([ballot]) if not x or says_unsure(x, classes)}
    return valid_set_votes(ballot, rows, classes, no_votes, remarks)


def _never_answered(
    ballot: Ballot, class_of: dict[str, int | None], classes: Classes, remarks: Remarks
) -> dict[str, int | None]:
    unknown = (
        x for x, found in class_of.items() if found is None and x.casefold() not in _NO_LABEL
    )
    if others := sorted(filter(classes.could_be_other, unknown)):
        remarks.warn(
            f"No model ever answers {some_of(others)}, so those labels in {ballot.source} count as "
            "faults. Check their spelling, or list all classes with --classes."
        )
    return dict.fromkeys(others, classes.find(OTHER))


def _check_is_no_label(ballot: Ballot, vote: Vote, classes: Classes) -> None:
    if vote.label.casefold() in _NO_LABEL:
        return
    advice = classes.advice(vote.label)
    if vote.label.casefold() in ("nan", "-1"):
        advice = "For an input without a label, leave the cell empty, or put -1 in an array."
    elif names_several(vote.label, classes):
        advice = "If an input can have several labels, give --task multi."
    raise FaultfirstError(f"{ballot.at(vote)}: {quoted(vote.label)} is not a class. {advice}")


def _winner(votes: list[int]) -> int:
    if len(votes) == 1:
        return votes[0]
    (label, most), *rest = Counter(votes).most_common(2)
    return UNLABELLED if rest and rest[0][1] == most else label


def _is_whole_source(item: Any) -> bool:
    """A list of class names is one source of labels; a list of file names is several."""
    if isinstance(item, str):
        return suffix_of(split_key(item)[0]) in (*TABLE_SUFFIXES, *NUMPY_SUFFIXES)
    return is_path(item) or hasattr(item, "items")
