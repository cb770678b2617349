"""One person's labels as they come: on disk first, then worked in, in the background."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from faultfirst.core.classes import LACKING
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import Remarks, counted, log, quoted
from faultfirst.core.task import UNLABELLED
from faultfirst.files.labels.sheet import Sheet
from faultfirst.files.labels.voting import UNSURE
from faultfirst.report.labelling.cards import Card
from faultfirst.report.labelling.vocabulary import (
    MAX_NAME_CHARACTERS,
    Label,
    label_of,
    may_lack_classes,
    name_of,
)
from faultfirst.server.job import Job, differences

_MOST_FOUND = 200


class Answer(NamedTuple):
    row: int
    label: Label
    was: Label  # What the page showed. If the label is another by now, the answer is refused.


class Sitting:
    """`pool` is replaced and never changed, so any thread may read it."""

    def __init__(self, job: Job) -> None:
        self.job, self.sheet = job, Sheet(job.sheet, keeps_given=job.sheet_keeps_given)
        self.pool = self.sheet.read_into(job.pool)
        self.problem: str | None = None
        self._changed_rows: list[int] = []
        self._lock, self._is_stale = threading.Lock(), threading.Event()
        self._is_closed = False
        if (is_new := differences(job.pool, self.pool)).any():
            self._is_stale.set()
        if overruled := int((is_new & job.pool.is_labelled).sum()):
            job.pool.remarks.warn(f"{job.sheet} overrules {counted(overruled, 'given label')}.")
        self.advice = job.first_advice(self.pool)
        threading.Thread(target=self._keep_advising, daemon=True).start()

    def exchange(self, answers: Sequence[Answer], since: int | None, count: int) -> dict[str, Any]:
        """Save the answers, and tell a page what has changed `since` and what to show next."""
        with self._lock:
            self._take_in_edits()
            refused = self._save(answers)
            pool, advice, revision = self.pool, self.advice, len(self._changed_rows)
            changed = dict.fromkeys(self._changed_rows[revision if since is None else since :])
        changed |= dict.fromkeys(answer.row for answer in answers)
        places = np.flatnonzero(~pool.is_answered[advice.rows])[:count].tolist()
        return {
            "revision": revision,
            "changes": [[row, label_of(pool, row)] for row in changed],
            "conflicts": [
                {"position": place, "card": self._labelled_card(pool, answers[place].row)}
                for place in refused
            ],
            "next": [advice.card(pool, place) | {"label": None} for place in places],
            "shown": advice.shown(pool) | {"problem": self.problem},
        }

    def answered(self, query: str) -> list[Card]:
        """The latest first."""
        pool, wanted, found = self.pool, _plain(query), []
        for row in dict.fromkeys(
            [*self.sheet.rows[::-1], *np.flatnonzero(pool.is_answered).tolist()]
        ):
            label = label_of(pool, row)
            texts = (pool.ids[row], name_of(label, pool.classes))
            if label is not None and any(wanted in _plain(text) for text in texts):
                found.append(self._labelled_card(pool, row))
                if len(found) == _MOST_FOUND:
                    break
        return found

    def close(self) -> None:
        with self._lock:  # An answer that is being written gets to the disk.
            self._is_closed = True
        self._is_stale.set()

    def _save(self, answers: Sequence[Answer]) -> list[int]:
        """Returns the positions of those that are refused."""
        pool, refused, rows = self.pool, [], []
        for place, (row, label, was) in enumerate(answers):
            if (now := label_of(pool, row)) not in (was, label):
                refused.append(place)
            elif now != label:
                pool = _with_label(pool, row, label)
                rows.append(row)
        if rows:
            # A blank line keeps a given label from coming back.
            is_listed = pool.is_answered | self.job.pool.is_answered
            self.sheet.write(pool, {row: bool(is_listed[row]) for row in rows})
            self._move_on_to(pool, rows)
        return refused

    def _take_in_edits(self) -> None:
        """Another program's rows count, and answers that it dropped are put back."""
        if self.sheet.was_changed_by_others:
            pool = self.sheet.read_into(self.pool)
            self._move_on_to(pool, np.flatnonzero(differences(self.pool, pool)).tolist())
            self.sheet.write(pool, {})

    def _move_on_to(self, pool: Pool, changed_rows: list[int]) -> None:
        self.pool = pool
        self._changed_rows += changed_rows
        self._is_stale.set()

    def _keep_advising(self) -> None:
        while self._is_stale.wait() and not self._is_closed:
            self._is_stale.clear()
            began = time.monotonic()
            try:
                pool = replace(self.pool, remarks=Remarks(is_logged=False))
                self.advice, self.problem = self.job.advise(pool), None
            except Exception as error:  # Labelling goes on, down the last order.
                self.problem = f"The labels are saved, but could not be worked in: {error}"
                log.warning(self.problem, exc_info=not isinstance(error, FaultfirstError | OSError))
            time.sleep((time.monotonic() - began) / 4)  # Leaves the page some of a busy core.

    def _labelled_card(self, pool: Pool, row: int) -> Card:
        return self.job.card(pool, row) | {"label": label_of(pool, row)}


def _with_label(pool: Pool, row: int, label: Label) -> Pool:
    labels, unsure = pool.labels.copy(), pool.is_unsure.copy()
    labels[row], unsure[row] = UNLABELLED, label == UNSURE
    refusal = FaultfirstError(f"{quoted(label)} is no label for this model. Reload the page.")
    if isinstance(label, list):
        are_classes = all(0 <= index < pool.classes.count for index in label)
        if not are_classes or (labels.ndim == 1 and len(label) != 1):
            raise refusal
        labels[row] = label[0] if labels.ndim == 1 else np.isin(range(labels.shape[1]), label)
    elif label is not None and label != UNSURE:
        is_name = label.startswith(LACKING) and len(label) <= MAX_NAME_CHARACTERS
        classes = pool.classes.including([label] if is_name and may_lack_classes(pool) else [])
        if not is_name or (index := classes.find(label)) is None:
            raise refusal
        pool, labels[row] = pool.with_classes(classes), index
    return replace(pool, labels=labels, unsure=unsure)


def _plain(text: str) -> str:
    return text.casefold().replace("_", " ").strip()
