"""The votes of one ballot on inputs that have several labels, and who wins among several."""

from collections.abc import Collection, Sequence

import numpy as np

from faultfirst.core.arrays import Array, Ints
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.ids import UNKNOWN
from faultfirst.core.remarks import Remarks, counted, quoted
from faultfirst.core.task import NO_LABELS, UNLABELLED
from faultfirst.files.labels.ballots import Ballot, Vote
from faultfirst.files.labels.label_sets import NoLabelSetError, rows_by_cell

Cast = tuple[int, Array, Vote]  # The input's row, a 0 or 1 for each label, and where it was said.


def valid_set_votes(
    ballot: Ballot, rows: Ints, classes: Classes, no_votes: Collection[str], remarks: Remarks
) -> list[Cast]:
    """`no_votes` are the cells that leave an input unlabelled."""
    votes = [x for x in zip(rows.tolist(), ballot.votes, strict=True) if x[0] != UNKNOWN]
    cells = dict.fromkeys(vote.label for _, vote in votes if vote.label not in no_votes)
    try:
        marks = rows_by_cell(cells, classes, ballot.columns) if cells else {}
    except NoLabelSetError as error:
        places = (ballot.at(vote) for _, vote in votes if error.cell and vote.label == error.cell)
        raise FaultfirstError(f"{next(places, ballot.source)}: {error}") from error
    cast = [(row, marks[vote.label], vote) for row, vote in votes if vote.label in marks]
    blanks = sum(not vote.label for _, vote in votes)
    if (
        blanks
        and marks
        and not any(x.startswith("[") for x in marks)
        and all(own.any() for own in marks.values())
    ):
        remarks.note(
            f"{ballot.source} leaves {counted(blanks, 'input')} unlabelled. Where no label "
            f"applies, write {NO_LABELS}: an empty cell means that nobody has looked."
        )
    return cast if ballot.has_many_voters else _one_an_input(cast, ballot, remarks)


def winning_set(votes: Sequence[Array]) -> Array | int:
    """Each label goes by its own majority, and a tie on any leaves the input unlabelled."""
    if len(votes) == 1:
        return votes[0]
    lead = 2 * np.sum(votes, axis=0) - len(votes)
    return (lead > 0).astype(np.int8) if lead.all() else UNLABELLED


def _one_an_input(cast: list[Cast], ballot: Ballot, remarks: Remarks) -> list[Cast]:
    """A table may give each of an input's labels a row of its own."""
    merged: dict[int, Cast] = {}
    is_long = len({row for row, *_ in cast}) < len(cast) and all(x.sum() <= 1 for _, x, _ in cast)
    for row, marks, vote in cast:
        _, earlier, first = merged.setdefault(row, (row, marks, vote))
        if first is vote or np.array_equal(earlier, marks):
            continue
        if not (is_long and earlier.any() and marks.any()):
            raise FaultfirstError(
                f"{ballot.at(vote)}: the id {quoted(vote.id)} is labelled {quoted(vote.label)}, "
                f"but {quoted(first.label)} in {ballot.row_word} {first.row}. Keep one, or give "
                "each person's labels as a file of its own."
            )
        remarks.note(f"In {ballot.source}, an id with several rows has the labels of them all.")
        merged[row] = (row, earlier | marks, first)
    return list(merged.values())
