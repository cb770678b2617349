"""Go on with a folder that `estimate` or `compare` wrote, without running or reading a model.

An "unsure" input is not asked for again. It counts against whichever verdict is being tested, so
it can delay a verdict and never cause one.
"""

from collections.abc import Mapping
from pathlib import Path

from faultfirst.api.compare import contest_of, write_comparison
from faultfirst.api.estimate import estimator_of, write_estimate
from faultfirst.api.gate_folder import with_sheets
from faultfirst.core.arrays import Array
from faultfirst.core.remarks import Remarks
from faultfirst.files.labels.voting import read_ballots
from faultfirst.files.results.audit_folder import AuditFolder
from faultfirst.files.results.gate_state import read_state
from faultfirst.report.labelling.gate_panel import Line, Progress


class OpenGate:
    def __init__(self, folder: Path, without: Path | None) -> None:
        self.folder, self._state = folder, (state := read_state(folder))
        self.command, self.inputs = state.command, state.inputs
        sheets = AuditFolder(folder, without=without)
        self.known = with_sheets(state.known, sheets, Remarks(is_logged=False))
        self._contest = contest_of(state) if state.command == "compare" else None

    @property
    def main_answers(self) -> Array:
        """An audited model's, or the original's in a comparison."""
        return self._state.arrays["before" if self._contest else "answers"]

    def answers_on(self, row: int) -> dict[str, Array]:
        """By model. Of several candidates, only those that differ from the original."""
        arrays = self._state.arrays
        answers = {"original": arrays["before"][row]} if "before" in arrays else {}
        if self._contest is None:
            return {"compressed": arrays["answers"][row], **answers}
        for entrant in self._contest.entrants:
            for own in entrant.answers[entrant.rows == row]:
                answers[entrant.name] = own
        return answers

    def progress(self, labels: Mapping[str, str]) -> Progress:
        """With these labels, by id and as a sheet would hold them, on top of the folder's."""
        remarks = Remarks(is_logged=False)
        known = self.known
        for ballot in read_ballots(labels or None, task=known.task):
            known = known.with_last_word(ballot, remarks)
        if self._contest:
            now = self._contest.comparison(known)
            lines = [Line(x.name, x.change, x.verdict, x.labels_needed) for x in now.candidates]
            return Progress(
                lines, now.recommended, None, now.max_drop, now.to_label, now.is_settled
            )
        audit = estimator_of(self._state).estimate(known, remarks, classes=False)
        line = Line("compressed", audit.change, audit.verdict, len(audit.to_label))
        return Progress([line], None, audit.accuracy, audit.max_drop, audit.to_label)

    def write(self) -> None:
        """Bring the folder's results up to date with all of its sheets."""
        remarks = Remarks(warnings=list(self._state.facts["warnings"]), is_logged=False)
        write = write_comparison if self._contest else write_estimate
        write(self._state, AuditFolder(self.folder), remarks)


def open_gate(folder: Path, *, without: Path | None = None) -> OpenGate:
    """`without` is a sheet whose labels the caller holds, and gives to `progress` itself."""
    return OpenGate(folder, without)
