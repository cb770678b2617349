"""Draw the audit sample from a pool, and estimate accuracy from the labels that it has."""

from dataclasses import asdict, dataclass
from numbers import Integral
from typing import get_args

import numpy as np

from faultfirst.analyses.estimate.audit import Audit, Interval, Verdict, verdict
from faultfirst.analyses.estimate.findings import ClassChange, Estimate
from faultfirst.analyses.estimate.sampling import AuditSample, Focus, draw_sample
from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted
from faultfirst.rankers import second_opinion
from faultfirst.rankers.evidence import Evidence

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "undecided", "pass")


@dataclass(frozen=True, kw_only=True)
class Sampling:
    budget: int | None = None
    focus: Focus = "change"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.budget is not None and not (isinstance(self.budget, Integral) and self.budget > 0):
            raise FaultfirstError(f"The budget is {self.budget!r}. Give a whole number of labels.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise FaultfirstError(f"The seed is {self.seed!r}. Give a whole number, 0 or more.")
        if self.focus not in (known := get_args(Focus)):
            raise FaultfirstError(
                f"There is no focus '{self.focus}'. {suggestion(self.focus, known)}"
            )


def estimate_pool(pool: Pool, sampling: Sampling, max_drop: float | None) -> Estimate:
    def judged(change: Interval | None) -> Verdict | None:
        return None if change is None or max_drop is None else verdict(change, max_drop)

    answers = pool.candidate.answers
    before = (pool.original or pool.candidate).answers
    disagrees = np.flatnonzero(pool.is_flip)
    # With labels, the sample would change as it is being labelled.
    risk = second_opinion.score(Evidence(pool.without_labels()))
    sample = draw_sample(risk, disagrees, **asdict(sampling))
    audit = Audit(sample, pool.labels, answers)
    change, classes = None, None
    if pool.original is not None:
        change = audit.change(before)
        changes = (audit.class_change(before, index) for index in range(pool.classes.count))
        classes = [
            ClassChange(name=pool.classes.name(index), change=own, verdict=judged(own))
            for index, own in enumerate(changes)
        ]
    _remark_on_labels(pool, sample)
    verdicts = {own.verdict for own in classes or ()}
    return Estimate(
        inputs=len(answers),
        disagreements=None if pool.original is None else len(disagrees),
        sample_size=len(sample.rows),
        to_label=pool.ids.take(sample.rows[~pool.is_labelled[sample.rows]]),
        accuracy=audit.accuracy(),
        change=change,
        classes=classes,
        max_drop=max_drop,
        verdict=judged(change),
        class_verdict=next((word for word in _WORST_FIRST if word in verdicts), None),
        sampling=asdict(sampling),
        sheets=[],
        models={outputs.name: outputs.record for outputs in pool.outputs},
        notes=pool.remarks.notes,
        warnings=pool.remarks.warnings,
    )


def _remark_on_labels(pool: Pool, sample: AuditSample) -> None:
    known = pool.is_labelled
    if not known.all() and (outside := int(known.sum() - known[sample.rows].sum())):
        pool.remarks.note(
            f"The sample leaves out {counted(outside, 'labelled input')}. Their choice may have "
            "been biased, so they only rule out impossible values."
        )
    if pool.seen_in_training is not None:
        pool.remarks.warn(
            "The network was trained on some of these inputs, so it is more accurate on them than "
            "on new ones. Leave them out."
        )
