"""Labelling for `estimate` or `compare`, until the intervals say to stop."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.api.open_gate import OpenGate, Progress, open_gate
from faultfirst.core.answers import Answers
from faultfirst.core.arrays import Array
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.files.labels.known import KnownLabels
from faultfirst.files.labels.sheet import cell_of
from faultfirst.files.results.audit_folder import LIVE_SHEET
from faultfirst.files.results.fingerprints import check_labels_belong
from faultfirst.files.results.saved_pool import reopen_inputs, rows_in
from faultfirst.report.labelling.cards import Card, answer_line, card
from faultfirst.report.labelling.gate_panel import STOP, gate_panel, what_now
from faultfirst.server.job import Advice, Job, differences

_RESULT_FILES = {"compare": "report.html", "estimate": "estimate.md"}


class GateJob(Job):
    hides_answers = True
    sheet_keeps_given = False  # The folder's other sheets are still read.

    def __init__(self, folder: Path) -> None:
        self.sheet = folder / LIVE_SHEET
        self._gate = open_gate(folder, without=self.sheet)
        is_comparison = self._gate.command == "compare"
        self.heading = "Which model can ship?" if is_comparison else "Audit the model"
        self.pool = _pool_of(self._gate)

    def open_inputs(self, moved_to: str | None, text_column: str | None) -> None:
        recorded = self._gate.inputs
        if (inputs := reopen_inputs(recorded, moved_to, text_column)) is not None:
            self.pool = replace(self.pool, inputs=inputs, input_rows=rows_in(inputs, self.pool))
            if recorded:
                check_labels_belong(self._gate.folder, self.pool)

    def card(self, pool: Pool, row: int) -> Card:
        answers = self._gate.answers_on(row)
        lines = [answer_line(pool, name, answer, np.nan) for name, answer in answers.items()]
        shown = card(pool, row) | {"answers": lines}
        return shown | {"predicted": None} if self._gate.command == "compare" else shown

    def first_advice(self, pool: Pool) -> Advice:
        return _GateAdvice(self, self._progress(pool))

    def advise(self, pool: Pool) -> Advice:
        progress = self._progress(pool)
        if not progress.to_label:
            self._write_results()
        return _GateAdvice(self, progress)

    def finish(self, pool: Pool) -> str:
        self._write_results()
        result = self._gate.folder / _RESULT_FILES[self._gate.command]
        return f"{what_now(self._progress(pool)).finding} See {result}"

    def _progress(self, pool: Pool) -> Progress:
        rows = np.flatnonzero(differences(self.pool, pool)).tolist()
        return self._gate.progress({pool.ids[row]: cell_of(pool, row) for row in rows})

    def _write_results(self) -> None:
        open_gate(self._gate.folder).write()  # Anew, since the command may have been run again.


class _GateAdvice(Advice):
    def __init__(self, job: GateJob, progress: Progress) -> None:
        self._job, self._panel = job, gate_panel(progress)
        self._now = what_now(progress)
        self.rows = job.pool.ids.rows_of(progress.to_label)

    def card(self, pool: Pool, position: int) -> Card:
        return self._job.card(pool, self.rows[position])

    def shown(self, pool: Pool) -> dict[str, Any]:
        return {
            "tally": {"labelled": int(pool.is_answered.sum()), "faults": None},
            "panel": self._panel,
            "ending": None if len(self.rows) else self._now.finding,
            "mayStop": self._now.step == STOP,
        }


def _pool_of(gate: OpenGate) -> Pool:
    known = gate.known
    return Pool(
        ids=known.ids,
        classes=known.classes,
        outputs=(_as_outputs(gate.main_answers, known),),
        labels=known.labels,
        unsure=known.is_unsure,
        input_rows=np.arange(len(known.ids)),
    )


def _as_outputs(answers: Array, known: KnownLabels) -> Outputs:
    """A gate keeps answers, and no scores."""
    if answers.ndim > 1:
        return Outputs(answers.astype(np.float32), task=known.task)
    none = np.full((len(answers), 1), np.nan, np.float32)
    return Answers(none, listed=answers[:, None], count=known.classes.count, task=known.task)
