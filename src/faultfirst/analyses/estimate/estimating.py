"""Estimate accuracy and its change from the labels that an audit sample has."""

from dataclasses import dataclass
from typing import Any

from faultfirst.analyses.estimate.audit import Audit
from faultfirst.analyses.estimate.class_gate import ByClass, verdict_beyond_noise
from faultfirst.analyses.estimate.findings import ClassChange, Estimate
from faultfirst.analyses.estimate.sampling import AuditSample
from faultfirst.analyses.sequential.verdicts import Verdict, verdict
from faultfirst.core.arrays import Array
from faultfirst.core.remarks import Remarks, counted
from faultfirst.core.task import OneOption
from faultfirst.files.labels.known import KnownLabels

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "undecided", "pass")


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimator:
    sample: AuditSample
    answers: Array
    before: Array | None  # The original's answers.
    max_drop: float | None
    by_class: ByClass
    sampling: dict[str, Any]
    models: dict[str, Any]

    def estimate(self, known: KnownLabels, remarks: Remarks, *, classes: bool = True) -> Estimate:
        sample, before, max_drop = self.sample, self.before, self.max_drop
        audit = Audit(sample, known.labels, self.answers, known.task)
        change = None if before is None else audit.change(before)
        by_class = None
        # An option's position is no class that anyone could be wronged in.
        if before is not None and classes and not isinstance(known.task, OneOption):
            by_class = [self._class(audit, before, known, n) for n in range(known.classes.count)]
        self._remark_on_labels(known, remarks)
        verdicts = {own.verdict for own in by_class or ()}
        is_waiting = ~known.is_labelled & ~known.was_seen
        return Estimate(
            inputs=len(self.answers),
            disagreements=None if before is None else len(sample.disagreements),
            sample_size=len(sample.rows),
            to_label=known.ids.take(sample.rows[is_waiting[sample.rows]]),
            unsure=int(known.is_unsure[sample.rows].sum()),
            accuracy=audit.accuracy(),
            change=change,
            classes=by_class,
            max_drop=max_drop,
            verdict=None if change is None or max_drop is None else verdict(change, max_drop),
            class_verdict=next((word for word in _WORST_FIRST if word in verdicts), None),
            by_class=self.by_class,
            reading=known.task.reading,
            sampling=self.sampling,
            sheets=[],
            models=self.models,
            notes=remarks.notes,
            warnings=remarks.warnings,
        )

    def _class(self, audit: Audit, before: Array, known: KnownLabels, index: int) -> ClassChange:
        counts, word = audit.class_counts(before, index), None
        if self.max_drop is not None and self.by_class == "exact":
            word = verdict(counts.change, self.max_drop)
        elif self.max_drop is not None:
            word = verdict_beyond_noise(counts, self.max_drop, known.classes.count)
        return ClassChange(name=known.classes.name(index), change=counts.change, verdict=word)

    def _remark_on_labels(self, known: KnownLabels, remarks: Remarks) -> None:
        labelled = known.is_labelled
        outside = int(labelled.sum() - labelled[self.sample.rows].sum())
        if outside and not labelled.all():
            remarks.note(
                f"The sample leaves out {counted(outside, 'labelled input')}. Their choice may "
                "have been biased, so they count as known, and not as a sample."
            )
