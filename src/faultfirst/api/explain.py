"""Say what compression broke, where and what to try, and write the tables and the page."""

from collections.abc import Iterator
from dataclasses import asdict, astuple
from numbers import Integral
from pathlib import Path
from typing import Any

from faultfirst import __version__
from faultfirst.analyses.explain.explaining import explain_pool
from faultfirst.analyses.explain.findings import FORMAT_VERSION, Explanation
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.encoders.embedding import OUR_ENCODERS
from faultfirst.files.metadata import read_metadata
from faultfirst.files.reading import PathLike, is_path
from faultfirst.files.results.explanation_folder import (
    COLUMNS,
    PAGE_FILE,
    RECORD_FILE,
    check_explanation_folder,
)
from faultfirst.files.storage import atomic_files, write_json, write_text
from faultfirst.files.tables.writing import write_csv
from faultfirst.gathering.gather import gather
from faultfirst.gathering.sources import Sources
from faultfirst.report.explanation_page import explanation_page


def explain(
    *,
    original: Any,
    compressed: Any,
    inputs: Any = None,
    embeddings: Any = None,
    metadata: Any = None,
    labels: Any = None,
    pixels: str | tuple[float, float] | None = None,
    classes: Any = None,
    preprocessing: Any = None,
    text_column: str | None = None,
    task: str | None = None,
    thresholds: Any = None,
    embed: bool = True,
    seed: int = 0,
    out: PathLike | None = None,
    cache: PathLike | bool = True,
    threads: int | None = None,
) -> Explanation:
    """Find the inputs on which the models part, the layer to blame, and what to try.

    `metadata` is a table with the column `id` and any others: a file, a data frame or a mapping of
    columns. Layers are examined for two ONNX or two TFLite files. No label is needed. With
    `embed=False` no encoder runs. With `out`, the tables and a page are written to that folder.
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
        task=task,
        thresholds=thresholds,
        cache=cache,
        threads=threads,
    )
    return explain_from(sources, metadata, out, embed=embed, seed=seed)


def explain_from(
    sources: Sources, metadata: Any, out: PathLike | None, *, embed: bool, seed: int
) -> Explanation:
    if sources.original is None:
        raise FaultfirstError("A flip is a change from the original's answer. Give --original.")
    if not isinstance(seed, Integral) or seed < 0:
        raise FaultfirstError(f"The seed is {seed!r}. Give a whole number of 0 or more.")
    being_read = [*sources.files, *([Path(metadata)] if is_path(metadata) else [])]
    if out is not None:
        check_explanation_folder(Path(out), being_read)
    known = None if metadata is None else read_metadata(metadata)
    pool = gather(sources, encoders=OUR_ENCODERS if embed else None)
    result = explain_pool(pool, sources, known.for_rows_of(pool) if known else None, seed)
    if out is not None:
        check_explanation_folder(Path(out), being_read)  # A run can take long.
        _write(Path(out), pool, result, {"seed": int(seed), "metadata": known and known.source})
    return result


def _write(folder: Path, pool: Pool, result: Explanation, settings: dict[str, Any]) -> None:
    numbered = list(enumerate(result.slices, start=1))
    tables: dict[str, list[tuple[Any, ...]]] = {
        "slices.csv": list(_slice_rows(result)),
        "members.csv": [(number, name) for number, each in numbered for name in each.ids],
        "layers.csv": list(_layer_rows(result)),
        "calibration.csv": [(name,) for name in result.calibration],
        "to_label.csv": [(number, name) for number, each in numbered for name in each.to_label],
    }
    record = {
        "format_version": FORMAT_VERSION,
        "command": "explain",
        "version": __version__,
        "summary": result.summary,
        "flips": result.flips,
        "advice": asdict(result.advice),
        "layers": result.layers_note,
        **settings,
        **pool.record,
        "notes": result.notes,
        "warnings": result.warnings,
    }
    with atomic_files(folder) as staging:
        for name, rows in tables.items():
            columns = enumerate(COLUMNS[name])
            write_csv(staging / name, {key: [row[at] for row in rows] for at, key in columns})
        write_json(staging / RECORD_FILE, record)
        write_text(staging / PAGE_FILE, explanation_page(pool, result))


def _slice_rows(result: Explanation) -> Iterator[tuple[Any, ...]]:
    for number, each in enumerate(result.slices, start=1):
        change = astuple(each.accuracy_change) if each.accuracy_change else (None,) * 3
        rates = _rounded(each.flip_rate, each.rest_flip_rate)
        yield (
            *(number, each.description, len(each.ids), each.flips, *rates, each.kind),
            *(*_rounded(each.p_value), each.layer, *_rounded(*change)),
        )


def _layer_rows(result: Explanation) -> Iterator[tuple[Any, ...]]:
    for each in result.layers:
        ranges = (*(each.calibrated_range or (None, None)), *(each.seen_range or (None, None)))
        errors = _rounded(each.blame, each.own_error, each.inherited_error)
        yield (
            each.name,
            each.op,
            each.position,
            *errors,
            each.cause,
            *_rounded(each.clipped, *ranges),
        )


def _rounded(*values: float | None) -> list[float | None]:
    return [None if value is None else float(f"{value:.6g}") for value in values]
