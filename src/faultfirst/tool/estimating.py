"""Draw an audit sample from a user's inputs, and estimate accuracy from its labels."""

from dataclasses import asdict, dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, get_args

import numpy as np

from faultfirst.errors import FaultfirstError, suggestion
from faultfirst.estimation.audit import Audit, Interval, Verdict, verdict
from faultfirst.estimation.results import ClassChange, Estimate
from faultfirst.estimation.risk import label_free_risk
from faultfirst.estimation.sampling import Focus, Sample, draw_sample
from faultfirst.inputs.files import PathLike, is_path
from faultfirst.inputs.labels import read_labels
from faultfirst.inputs.remarks import counted
from faultfirst.rankers.evidence import UNLABELLED
from faultfirst.storage import write_json
from faultfirst.tool.audit_folder import RESULT_FILE, AuditFolder
from faultfirst.tool.destinations import check_destination
from faultfirst.tool.gathering import gather
from faultfirst.tool.pool import Pool
from faultfirst.tool.sources import Sources

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "undecided", "pass")


@dataclass(frozen=True, kw_only=True)
class _Sampling:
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


def estimate(
    *,
    compressed: Any,
    original: Any = None,
    inputs: Any = None,
    embeddings: Any = None,
    labels: Any = None,
    pixels: str | tuple[float, float] | None = None,
    classes: Any = None,
    preprocessing: Any = None,
    text_column: str | None = None,
    budget: int | None = None,
    focus: Focus | None = None,
    max_drop: float | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    cache: PathLike | bool = True,
    threads: int | None = None,
) -> Estimate:
    """The compressed model's accuracy and its change from the original's, with 95% intervals.

    Call it, label the result's `to_label`, and call it again with those `labels` and otherwise the
    same arguments. `budget` is the sample's size, and `focus` says whether it should narrow the
    "change" (disagreements first) or the "accuracy". With `max_drop`, such as 0.01, the result
    carries verdicts. With `out`, the sample is also a sheet in that folder, read on the next call.
    The other arguments are those of `rank`.
    """
    sources = Sources(
        compressed=compressed,
        original=original,
        inputs=inputs,
        embeddings=embeddings,
        labels=labels,
        preprocessing=[preprocessing, {"pixels": pixels, "classes": classes}],
        text_column=text_column,
        cache=cache,
        threads=threads,
    )
    return estimate_from(sources, out, max_drop, budget=budget, focus=focus, seed=seed)


def estimate_from(
    sources: Sources, out: PathLike | None, max_drop: float | None, **settings: Any
) -> Estimate:
    _check_gate(max_drop, sources)
    given = {name: _plain(value) for name, value in settings.items() if value is not None}
    if out is None:
        sampling = _Sampling(**given)
        return _estimate(gather(sources), sampling, _plain(max_drop))

    check_destination(Path(out) / RESULT_FILE, sources)
    folder = AuditFolder(Path(out))
    sampling = _Sampling(**folder.last_sampling() | given)
    pool = _with_sheets(gather(sources), folder.filled_sheets, sources.labels)
    result = _estimate(pool, sampling, _plain(max_drop))
    result = replace(result, sheets=[str(sheet) for sheet in folder.ask_for(result.to_label)])
    write_json(folder.path / RESULT_FILE, result.as_json())
    return result


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _check_gate(max_drop: Any, sources: Sources) -> None:
    if max_drop is None:
        return
    if not isinstance(max_drop, Real) or not 0 <= float(max_drop) < 1:
        raise FaultfirstError(
            f"The greatest drop is {max_drop!r}. Give a share from 0 to below 1: 0.01 is one point."
        )
    if sources.original is None:
        raise FaultfirstError("A drop is measured from the original model. Give --original.")


def _with_sheets(pool: Pool, sheets: list[Path], given: Any) -> Pool:
    """Add the sheets' labels, which overrule older ones. A sheet also given by name counts once."""
    files = [
        Path(file) for file in (given if isinstance(given, list) else [given]) if is_path(file)
    ]
    unread = [s for s in sheets if not any(file.exists() and file.samefile(s) for file in files)]
    if not unread:
        return pool
    audited = read_labels(unread, pool.ids, pool.classes, pool.remarks).classes
    both = (audited != UNLABELLED) & (pool.labels != UNLABELLED)
    if clashes := int((audited != pool.labels)[both].sum()):
        pool.remarks.warn(f"The audit's sheets overrule {counted(clashes, 'given label')}.")
    return replace(pool, labels=np.where(audited == UNLABELLED, pool.labels, audited))


def _estimate(pool: Pool, sampling: _Sampling, max_drop: float | None) -> Estimate:
    def judged(change: Interval | None) -> Verdict | None:
        return None if change is None or max_drop is None else verdict(change, max_drop)

    answers = pool.compressed.argmax(axis=1)
    before = answers if pool.original is None else pool.original.argmax(axis=1)
    disagrees = np.flatnonzero(answers != before)
    risk = label_free_risk(pool.compressed, pool.original, pool.embeddings)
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
        to_label=pool.ids.take(sample.rows[pool.labels[sample.rows] == UNLABELLED]),
        accuracy=audit.accuracy(),
        change=change,
        classes=classes,
        max_drop=max_drop,
        verdict=judged(change),
        class_verdict=next((word for word in _WORST_FIRST if word in verdicts), None),
        sampling=asdict(sampling),
        sheets=[],
        notes=pool.remarks.notes,
        warnings=pool.remarks.warnings,
    )


def _remark_on_labels(pool: Pool, sample: Sample) -> None:
    known = pool.labels != UNLABELLED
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
