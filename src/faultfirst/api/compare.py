"""Choose which of several compressed models to ship, with few labels."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.analyses.compare.contest import Contest
from faultfirst.analyses.compare.entrants import packed, unpacked
from faultfirst.analyses.compare.findings import FORMAT_VERSION, Comparison
from faultfirst.analyses.compare.lineup import Lineup
from faultfirst.analyses.compare.rules import Preference, Rules, Scope
from faultfirst.analyses.sequential.order import drawn_places
from faultfirst.analyses.sequential.verdicts import checked_drop
from faultfirst.api.gate_folder import labels_of, plain, warn_if_trained_on, with_sheets
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import Remarks, some_of
from faultfirst.files.labels.known import KnownLabels
from faultfirst.files.labels.voting import read_ballots
from faultfirst.files.reading import PathLike, read_json
from faultfirst.files.results.audit_folder import AuditFolder
from faultfirst.files.results.destinations import check_destination
from faultfirst.files.results.gate_state import STATE_FILE, GateState, read_state, write_state
from faultfirst.files.storage import atomic_files, write_json, write_text
from faultfirst.gathering.candidate_names import named_candidates, sizes_by_name
from faultfirst.gathering.sources import Sources
from faultfirst.gathering.stamps import stamp_of
from faultfirst.report.comparison_page import comparison_page
from faultfirst.report.gate_summaries import comparison_summary

RESULT_FILE, SUMMARY_FILE, PAGE_FILE = "comparison.json", "comparison.md", "report.html"


def compare(
    *,
    original: Any,
    compressed: Any,
    max_drop: float,
    inputs: Any = None,
    labels: Any = None,
    judges: Any = None,
    sizes: Any = None,
    prefer: Preference = "smallest",
    scope: Scope = "inputs",
    seed: int | None = None,
    pixels: str | tuple[float, float] | None = None,
    classes: Any = None,
    preprocessing: Any = None,
    text_column: str | None = None,
    task: str | None = None,
    thresholds: Any = None,
    out: PathLike | None = None,
    cache: PathLike | bool = True,
    threads: int | None = None,
) -> Comparison:
    """Which candidates lose at most `max_drop` of the original's accuracy, and which to ship.

    `compressed` maps names to models or saved outputs, or lists files. Label any first part of the
    result's `to_label`, and call again with all `labels` so far, until it is empty. Stop whenever
    you like: a verdict is wrong, or the recommended candidate fails, at most 5% of the time.

    `scope` says whether verdicts cover these "inputs" or the "population" that they were drawn
    from. `sizes` maps names to bytes, for saved outputs. `judges`, as in `rank`, can save labels,
    and never make a verdict less sure. `seed` is 0, or what `out` remembers. The other
    arguments are those of `estimate`.
    """
    sources = Sources(
        compressed=compressed,
        original=original,
        judges=judges,
        inputs=inputs,
        labels=labels,
        preprocessing=[preprocessing, {"pixels": pixels, "classes": classes}],
        text_column=text_column,
        task=task,
        thresholds=thresholds,
        cache=cache,
        threads=threads,
    )
    rules = {"max_drop": max_drop, "scope": scope, "prefer": prefer, "seed": seed}
    return compare_from(sources, out, sizes, **rules)


def compare_from(sources: Sources, out: PathLike | None, sizes: Any, **asked: Any) -> Comparison:
    """Here `sources.compressed` holds all candidates."""
    if sources.original is None:
        raise FaultfirstError("A drop is measured from the original model. Give --original.")
    given = named_candidates(sources.compressed)
    sizes, remarks = sizes_by_name(sizes, list(given)), Remarks()
    asked = {name: plain(value) for name, value in asked.items() if value is not None} | {
        "max_drop": checked_drop(asked["max_drop"])
    }
    if out is None:
        state, _ = _gathered(sources, given, sizes, Rules(**asked), remarks)
        return _concluded(state, state.known, remarks)

    files = [file for one in given.values() for file in replace(sources, compressed=one).files]
    for name in (RESULT_FILE, SUMMARY_FILE, PAGE_FILE, STATE_FILE):
        check_destination(Path(out) / name, files)
    folder, last_seed = AuditFolder(Path(out), files), _last_seed(Path(out))
    rules = Rules(seed=asked.pop("seed", last_seed or 0), **asked)
    if last_seed not in (None, rules.seed) and folder.filled_sheets:
        remarks.warn(
            f"The seed was {last_seed}. The labels still count, but trying seeds until a candidate "
            "passes makes a wrong pass likelier."
        )
    stamp, pool = stamp_of(sources, given, sizes, rules.seed), None
    if unchanged := _unchanged(folder, stamp, sources, remarks):
        state = unchanged
    else:
        state, pool = _gathered(sources, given, sizes, rules, remarks)
        folder.check_belongs_to(replace(pool, remarks=remarks))
        # Labels that came with the outputs could not be told from those that are read anew.
        if sources.labels is not None and (state.known.is_labelled & ~state.known.was_seen).any():
            stamp = None
    state = replace(state, facts=state.facts | {"rules": asdict(rules), "stamp": stamp})
    return write_comparison(state, folder, remarks, pool, sources.label_files)


def contest_of(state: GateState) -> Contest:
    facts = state.facts
    return Contest(
        state.known.ids,
        state.arrays["before"],
        list(unpacked(facts["entrants"], state.arrays)),
        Rules(**facts["rules"]),
        places=state.arrays["places"],
        original=facts["original"],
        not_compared=facts["not_compared"],
    )


def write_comparison(
    state: GateState,
    folder: AuditFolder,
    remarks: Remarks,
    pool: Pool | None = None,
    label_files: Iterable[Path] = (),
) -> Comparison:
    result = _concluded(state, with_sheets(state.known, folder, remarks, label_files), remarks)
    with atomic_files(folder.path) as staging:
        sheets = folder.ask_for(result.to_label, pool, staging)
        result = replace(result, sheets=list(map(str, sheets)))
        write_state(staging, state)
        write_json(staging / RESULT_FILE, result.as_json())
        write_text(staging / SUMMARY_FILE, comparison_summary(result))
        write_text(staging / PAGE_FILE, comparison_page(result))
    return result


def _concluded(state: GateState, known: KnownLabels, remarks: Remarks) -> Comparison:
    result = contest_of(state).comparison(known)
    cost = "size" if result.prefer == "smallest" else "latency"
    unknown = [own.name for own in result.candidates if getattr(own, cost) is None]
    if unknown and len(result.candidates) > 1:
        remedy = "Give --sizes." if cost == "size" else "Give the models themselves."
        remarks.note(
            f"The {cost} of {some_of(unknown)} is unknown. They come last, and among them the best "
            f"lower bound is preferred. {remedy}"
        )
    return replace(result, notes=remarks.notes, warnings=remarks.warnings)


def _gathered(
    sources: Sources,
    given: Mapping[str, Any],
    sizes: Mapping[str, int],
    rules: Rules,
    remarks: Remarks,
) -> tuple[GateState, Pool]:
    """Also returns the first candidate's pool."""
    # Here, since a further round of labels reads no model and should not wait for the readers.
    from faultfirst.gathering.candidates import Candidates

    candidates = Candidates(sources, given, remarks)
    pairs = iter(candidates)
    first = next(pairs)
    pool, lineup = first.pool, Lineup(first.name, first.pool)
    for pair in chain([first], pairs):
        size = {"size": sizes[pair.name]} if pair.name in sizes else {}
        lineup.add(pair.name, pair.pool, **pair.costs.get("compressed", {}) | size)
    warn_if_trained_on(pool, remarks)
    known = replace(labels_of(pool, sources.labels), classes=lineup.classes)
    if lineup.classes != pool.classes and sources.labels is not None:
        known = _read_anew(known, sources, remarks)
    entrants, arrays = packed(lineup.entrants)
    costs = {"size": None, "latency": None} | first.costs.get("original", {})
    facts = {
        "rules": asdict(rules),
        "entrants": entrants,
        "original": costs | pool.with_role("original")[0].record,
        "not_compared": candidates.not_compared,
        "warnings": list(remarks.warnings),
    }
    state = GateState(
        command="compare",
        known=known,
        inputs=pool.record["inputs"],
        facts=facts,
        arrays={"before": lineup.before, "places": drawn_places(pool.ids, rules.seed), **arrays},
    )
    return state, pool


def _unchanged(
    folder: AuditFolder, stamp: str | None, sources: Sources, remarks: Remarks
) -> GateState | None:
    """The last run's state, if it read the very same files."""
    if stamp is None or not folder.ballots or not (folder.path / STATE_FILE).is_file():
        return None
    try:
        state = read_state(folder.path)
    except FaultfirstError:
        return None
    if state.facts.get("stamp") != stamp:
        return None
    for warning in state.facts["warnings"]:
        remarks.warn(warning)
    if sources.labels is None:
        return state
    return replace(state, known=_read_anew(state.known, sources, remarks))


def _read_anew(known: KnownLabels, sources: Sources, remarks: Remarks) -> KnownLabels:
    count = len(known.ids)
    none = known.task.no_labels(count, known.classes)
    blank = replace(known, labels=none, was_seen=np.zeros(count, bool))
    return blank.with_ballots(read_ballots(sources.labels, task=known.task), remarks)


def _last_seed(folder: Path) -> int | None:
    if (file := folder / RESULT_FILE).exists():
        match read_json(file):
            case {"format_version": version, "seed": int(seed)} if version == FORMAT_VERSION:
                return seed
    elif not any((file := folder / name).exists() for name in (PAGE_FILE, SUMMARY_FILE)):
        return None
    raise FaultfirstError(
        f"{file} is not a result of this version of `faultfirst compare`. Move it, or give another "
        "--out."
    )
