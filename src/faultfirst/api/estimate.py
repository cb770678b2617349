"""Draw an audit sample from a user's inputs, and estimate accuracy from its labels."""

from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.analyses.estimate.estimating import Sampling, estimate_pool
from faultfirst.analyses.estimate.findings import Estimate
from faultfirst.analyses.estimate.sampling import Focus
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import counted, some_of
from faultfirst.core.task import UNLABELLED
from faultfirst.files.labels.voting import read_labels
from faultfirst.files.reading import PathLike
from faultfirst.files.results.audit_folder import RESULT_FILE, AuditFolder
from faultfirst.files.results.destinations import check_destination
from faultfirst.files.storage import atomic_files, write_json
from faultfirst.gathering.gather import gather
from faultfirst.gathering.sources import Sources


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
        sampling = Sampling(**given)
        return estimate_pool(gather(sources), sampling, _plain(max_drop))

    check_destination(Path(out) / RESULT_FILE, sources.files)
    folder = AuditFolder(Path(out), sources.files)
    last = folder.last_result().get("sampling", {})  # Repeating the command draws the same sample.
    sampling = Sampling(**{name: last[name] for name in settings if name in last} | given)
    pool = gather(sources)
    folder.check_belongs_to(pool)
    if folder.copies:
        pool.remarks.note(f"The labels in {some_of([x.name for x in folder.copies])} count too.")
    pool = _with_sheets(pool, folder.filled_sheets, sources.label_files)
    result = estimate_pool(pool, sampling, _plain(max_drop))
    with atomic_files(folder.path) as staging:
        sheets = folder.ask_for(result.to_label, pool, staging)
        result = replace(result, sheets=list(map(str, sheets)))
        write_json(staging / RESULT_FILE, result.as_json())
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


def _with_sheets(pool: Pool, sheets: list[Path], files: list[Path]) -> Pool:
    """Add the sheets' labels, which overrule older ones. A sheet also given by name counts once."""
    unread = [s for s in sheets if not any(file.exists() and file.samefile(s) for file in files)]
    if not unread:
        return pool
    audited = read_labels(unread, pool.ids, pool.classes, pool.remarks).classes
    both = (audited != UNLABELLED) & (pool.labels != UNLABELLED)
    if clashes := int((audited != pool.labels)[both].sum()):
        pool.remarks.warn(f"The audit's sheets overrule {counted(clashes, 'given label')}.")
    return replace(pool, labels=np.where(audited == UNLABELLED, pool.labels, audited))
