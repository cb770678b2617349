"""Labelling down a ranking, which is made anew as the labels come."""

from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Bools
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted
from faultfirst.files.results.fingerprints import check_labels_belong, write_fingerprints
from faultfirst.files.results.saved_pool import read_pool
from faultfirst.rankers.ordering import Order, Request, order_pool
from faultfirst.report.labelling.cards import Card, card, copies_by_row, ranked_card
from faultfirst.report.page import render
from faultfirst.report.ranking_page import outlook
from faultfirst.server.job import Advice, Job, differences

SHEET_FILE = "labels.csv"

_FINGERPRINTS_FILE = "labelling-fingerprints.json"
_FINGERPRINTED = 200


class RankingJob(Job):
    heading = "Label these first"
    hides_answers = False
    sheet_keeps_given = True

    def __init__(self, folder: Path, threads: int) -> None:
        self._saved = saved = read_pool(folder)
        self.sheet, self.pool = folder / SHEET_FILE, saved.pool
        self.request, self._threads = Request(**saved.extras["request"]), threads

    def open_inputs(self, moved_to: str | None, text_column: str | None) -> None:
        self.pool = self._saved.with_inputs(moved_to, text_column)

    def card(self, pool: Pool, row: int) -> Card:
        return card(pool, row)

    def first_advice(self, pool: Pool) -> Advice:
        if differences(self.pool, pool).any():
            check_labels_belong(self.sheet.parent, pool, _FINGERPRINTS_FILE)
        return _RankingAdvice(self, Order(**self._saved.extras["order"]), self.pool)

    def advise(self, pool: Pool) -> Advice:
        some = np.flatnonzero(differences(self.pool, pool))[:_FINGERPRINTED]
        write_fingerprints(self.sheet.parent, pool, pool.ids.take(some), _FINGERPRINTS_FILE)
        if not len(pool.unlabelled):
            return _RankingAdvice(self, Order(rows=pool.unlabelled, scores=np.empty(0)), pool)
        return _RankingAdvice(self, order_pool(pool, self.request, self._threads), pool)

    def finish(self, pool: Pool) -> str:
        return (
            f"{self.sheet} has {counted(len(pool.labelled), 'label')}. Run label again to go on, "
            "or give that file to any command with --labels."
        )

    def found(self, pool: Pool) -> Bools:
        """Among the inputs that were ranked, those that turned out to be what is looked for."""
        is_found = pool.is_fault & ~self.pool.is_labelled
        if self.request.target == "regressions" and pool.original is not None:
            is_found &= pool.task.is_right(pool.original.answers, pool.labels)
        return is_found


class _RankingAdvice(Advice):
    def __init__(self, job: RankingJob, order: Order, learnt_from: Pool) -> None:
        self._job, self._order, self._copies = job, order, copies_by_row(order)
        self.rows = order.rows
        self._label_count = len(learnt_from.labelled)
        chances = order.chances
        self._basis = "the model's own confidence" if chances is None else "the ranker's chances"
        if chances is None and job.request.target == "faults":
            chances = 1 - learnt_from.candidate.confidences[order.rows]
        expected = np.nan if chances is None else job.found(learnt_from).sum() + chances.sum()
        self._rate = float(expected) / len(job.pool.unlabelled)

    def card(self, pool: Pool, position: int) -> Card:
        return ranked_card(pool, self._order, position, self._copies)

    def shown(self, pool: Pool) -> dict[str, Any]:
        job, chances = self._job, self._order.chances
        is_new = pool.is_labelled & ~job.pool.is_labelled
        labelled, is_open = int(is_new.sum()), ~pool.is_answered[self.rows]
        panel = render(
            "labelling/ranking_panel.html",
            target=job.request.target,
            labelled=labelled,
            found=int(job.found(pool).sum()),
            by_chance=None if np.isnan(self._rate) else self._rate * labelled,
            basis=self._basis,
            outlook=None if chances is None else outlook(chances[is_open], job.request.target),
            learnt_from=counted(self._label_count, "label"),
        )
        unsure = int((pool.is_unsure & ~job.pool.is_answered).sum())
        tally = {"labelled": labelled + unsure, "faults": int((pool.is_fault & is_new).sum())}
        ending = None if is_open.any() else "No other input is left."
        return {"tally": tally, "panel": panel, "ending": ending}
