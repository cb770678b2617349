"""Labelling down a ranking, which is made anew as the labels come."""

from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Bools
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted
from faultfirst.rankers.ordering import Order, Request, order_pool
from faultfirst.report.labelling.cards import Card, copies_by_row, ranked_card
from faultfirst.report.page import render
from faultfirst.report.ranking_page import outlook
from faultfirst.server.job import Advice, Job

SHEET_FILE = "labels.csv"


class RankingJob(Job):
    heading = "Label these first"
    hides_answers = False

    def __init__(self, folder: Path, pool: Pool, stored: dict[str, Any], threads: int) -> None:
        self.sheet, self.pool = folder / SHEET_FILE, pool
        self.request, self._threads = Request(**stored["request"]), threads
        self._stored_order = Order(**stored["order"])

    def first_advice(self, pool: Pool) -> Advice:
        return _RankingAdvice(self, self._stored_order, self.pool)

    def advise(self, pool: Pool) -> Advice:
        if not len(pool.unlabelled):
            return _RankingAdvice(self, Order(rows=pool.unlabelled, scores=np.empty(0)), pool)
        return _RankingAdvice(self, order_pool(pool, self.request, self._threads), pool)

    def parting_words(self, pool: Pool) -> str:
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
            outlook=outlook(None if chances is None else chances[is_open], job.request.target),
            learnt_from=counted(self._label_count, "label"),
        )
        unsure = int((pool.is_unsure & ~job.pool.is_answered).sum())
        tally = {"labelled": labelled + unsure, "faults": int((pool.is_fault & is_new).sum())}
        return {"tally": tally, "panel": panel, "ending": "No other input is left."}
