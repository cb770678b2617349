"""Go on with a folder that `estimate` or `compare` wrote, without running or reading a model.

An "unsure" input is not asked for again. It counts against whichever verdict is being tested, so
it can delay a verdict and never cause one.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from faultfirst.analyses.sequential.verdicts import Interval, Verdict
from faultfirst.api.compare import contest_of, write_comparison
from faultfirst.api.estimate import estimator_of, write_estimate
from faultfirst.api.gate_folder import with_sheets
from faultfirst.core.remarks import Remarks
from faultfirst.files.labels.ballots import read_ballot
from faultfirst.files.results.audit_folder import AuditFolder
from faultfirst.files.results.gate_state import read_state


class Line(NamedTuple):
    name: str
    change: Interval | None  # None for an estimate without the original.
    verdict: Verdict | None  # None for an estimate without a greatest drop.
    labels_needed: int


class Progress(NamedTuple):
    standings: list[Line]
    recommended: str | None
    accuracy: Interval | None  # Only an estimate has one.
    max_drop: float | None
    to_label: list[str]


class OpenGate:
    def __init__(self, folder: Path, without: Path | None) -> None:
        self.folder, self._state = folder, (state := read_state(folder))
        self.command, self.inputs = state.command, state.inputs
        sheets = AuditFolder(folder, [without] if without else [])
        self.known = with_sheets(state.known, sheets, Remarks(is_logged=False))
        self._contest = contest_of(state) if state.command == "compare" else None

    def progress(self, labels: Mapping[str, str]) -> Progress:
        """With these labels, by id and as a sheet would hold them, on top of the folder's."""
        remarks = Remarks(is_logged=False)
        known = self.known.with_ballots([read_ballot(labels)] if labels else [], remarks)
        if self._contest:
            now = self._contest.comparison(known)
            lines = [Line(x.name, x.change, x.verdict, x.labels_needed) for x in now.candidates]
            return Progress(lines, now.recommended, None, now.max_drop, now.to_label)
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
