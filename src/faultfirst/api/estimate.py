"""Draw an audit sample from a user's inputs, and estimate accuracy from its labels."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

from faultfirst.analyses.estimate.class_gate import ByClass
from faultfirst.analyses.estimate.drawing import sample_of
from faultfirst.analyses.estimate.estimating import Estimator
from faultfirst.analyses.estimate.findings import Estimate
from faultfirst.analyses.estimate.sampling import AuditSample, Focus, Sampling
from faultfirst.analyses.sequential.verdicts import checked_drop
from faultfirst.api.gate_folder import labels_of, plain, warn_if_trained_on, with_sheets
from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import Remarks
from faultfirst.files.reading import PathLike
from faultfirst.files.results.audit_folder import RESULT_FILE, AuditFolder
from faultfirst.files.results.destinations import check_destination
from faultfirst.files.results.gate_state import STATE_FILE, GateState, write_state
from faultfirst.files.storage import atomic_files, write_json, write_text
from faultfirst.gathering.gather import gather
from faultfirst.gathering.sources import Sources
from faultfirst.report.gate_summaries import estimate_summary

SUMMARY_FILE = "estimate.md"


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
    task: str | None = None,
    thresholds: Any = None,
    budget: int | None = None,
    focus: Focus | None = None,
    max_drop: float | None = None,
    by_class: ByClass | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    cache: PathLike | bool = True,
    threads: int | None = None,
) -> Estimate:
    """The compressed model's accuracy and its change from the original's, with 95% intervals.

    Call it, label the result's `to_label`, and call it again with those `labels` and otherwise the
    same arguments. `budget` is the sample's size, and `focus` says whether it should narrow the
    "change" (disagreements first) or the "accuracy". With `max_drop`, such as 0.01, the result
    carries verdicts, and `by_class` says whether a class fails for a drop "beyond-noise" or for an
    "exact" one. With `out`, the sample is also a sheet in that folder, read on the next call. The
    other arguments are those of `rank`.
    """
    sources = Sources(
        compressed=compressed,
        original=original,
        inputs=inputs,
        embeddings=embeddings,
        labels=labels,
        preprocessing=[preprocessing, {"pixels": pixels, "classes": classes}],
        text_column=text_column,
        task=task,
        thresholds=thresholds,
        cache=cache,
        threads=threads,
    )
    return estimate_from(sources, out, max_drop, by_class, budget=budget, focus=focus, seed=seed)


def estimate_from(
    sources: Sources,
    out: PathLike | None,
    max_drop: float | None,
    by_class: ByClass | None,
    **settings: Any,
) -> Estimate:
    if max_drop is not None:
        max_drop = checked_drop(max_drop)
        if sources.original is None:
            raise FaultfirstError("A drop is measured from the original model. Give --original.")
    if by_class not in (None, *(rules := get_args(ByClass))):
        raise FaultfirstError(f"There is no rule '{by_class}'. {suggestion(by_class, rules)}")
    folder, last = None, {}
    if out is not None:
        for name in (RESULT_FILE, SUMMARY_FILE, STATE_FILE):
            check_destination(Path(out) / name, sources.files)
        folder = AuditFolder(Path(out), sources.files)
        last = folder.last_result()
    # Repeating the command draws the same sample.
    kept = {name: x for name, x in last.get("sampling", {}).items() if name in settings}
    sampling = Sampling(**kept | {name: plain(x) for name, x in settings.items() if x is not None})
    pool = gather(sources)
    warn_if_trained_on(pool, pool.remarks)
    gate = {"max_drop": max_drop, "by_class": by_class or _last_rule(last, pool.remarks)}
    if folder is None:
        state = _state_of(pool, sources, sampling, gate)
        return estimator_of(state).estimate(state.known, pool.remarks)
    folder.check_belongs_to(pool)
    state = _state_of(pool, sources, sampling, gate)
    return write_estimate(state, folder, pool.remarks, pool, sources.label_files)


def estimator_of(state: GateState) -> Estimator:
    arrays = state.arrays
    return Estimator(
        sample=AuditSample(arrays["strata"], arrays["rows"], arrays["disagreements"]),
        answers=arrays["answers"],
        before=arrays.get("before"),
        **{name: state.facts[name] for name in ("max_drop", "by_class", "sampling", "models")},
    )


def write_estimate(
    state: GateState,
    folder: AuditFolder,
    remarks: Remarks,
    pool: Pool | None = None,
    label_files: Iterable[Path] = (),
) -> Estimate:
    known = with_sheets(state.known, folder, remarks, label_files)
    result = estimator_of(state).estimate(known, remarks)
    with atomic_files(folder.path) as staging:
        sheets = folder.ask_for(result.to_label, pool, staging)
        result = replace(result, sheets=list(map(str, sheets)))
        write_state(staging, state)
        write_json(staging / RESULT_FILE, result.as_json())
        write_text(staging / SUMMARY_FILE, estimate_summary(result))
    return result


def _state_of(pool: Pool, sources: Sources, sampling: Sampling, gate: dict[str, Any]) -> GateState:
    arrays = {**vars(sample_of(pool, sampling)), "answers": pool.candidate.answers}
    if pool.original is not None:
        arrays["before"] = pool.original.answers
    facts = {
        "sampling": asdict(sampling),
        "models": {outputs.name: outputs.record for outputs in pool.outputs},
        "warnings": list(pool.remarks.warnings),
    }
    return GateState(
        command="estimate",
        known=labels_of(pool, sources.labels),
        inputs=pool.record["inputs"],
        facts=facts | gate,
        arrays=arrays,
    )


def _last_rule(last: dict[str, Any], remarks: Remarks) -> ByClass:
    """An audit ends under the rule under which it began. One that names none was exact."""
    if last.get("by_class", "exact" if last.get("class_verdict") else None) != "exact":
        return "beyond-noise"
    remarks.note(
        "This audit fails a class for any drop beyond the limit, which a small class can suffer "
        "by chance. To allow for that, give --by-class beyond-noise."
    )
    return "exact"
