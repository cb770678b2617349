"""Rank a user's inputs, and write the table, the record and the page."""

import platform
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst import __version__
from faultfirst.core.arrays import Array
from faultfirst.core.classes import Classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import Remarks, counted
from faultfirst.core.task import task_named
from faultfirst.files.cache import Cache
from faultfirst.files.reading import PathLike
from faultfirst.files.results.destinations import (
    check_destination,
    check_holds_no_additions,
    digest_of,
    keep_if_edited,
)
from faultfirst.files.results.ranking_folder import (
    PAGE_FILE,
    RANKING_COLUMNS,
    RANKING_FILE,
    RECORD_FILE,
    RECORD_VERSION,
    Ranking,
    record_beside,
)
from faultfirst.files.results.saved_pool import POOL_FILE, write_pool
from faultfirst.files.storage import atomic_files, write_json, write_text
from faultfirst.files.tables.writing import write_csv
from faultfirst.gathering.gather import gather, gather_with_models
from faultfirst.gathering.sources import Sources
from faultfirst.gathering.views import Wishes, with_further_views
from faultfirst.rankers.ordering import (
    AUTO,
    DEFAULT_RANKER,
    NO_LEADER,
    Order,
    Request,
    order_pool,
    ranker_of,
)
from faultfirst.report.ranking_page import ranking_page

_PACKAGES = (
    *("numpy", "scipy", "sklearn", "lightgbm", "PIL", "pillow_heif", "onnxruntime", "tokenizers"),
    *("ai_edge_litert", "coremltools", "keras", "tensorflow", "torch", "transformers"),
)


def rank(
    *,
    compressed: Any,
    original: Any = None,
    judges: Any = None,
    inputs: Any = None,
    embeddings: Any = None,
    labels: Any = None,
    training_labels: Any = None,
    pixels: str | tuple[float, float] | None = None,
    classes: Any = None,
    preprocessing: Any = None,
    text_column: str | None = None,
    task: str | None = None,
    thresholds: Any = None,
    method: str = AUTO,
    target: str = "faults",
    group_duplicates: bool | None = None,
    zero_shot: bool | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    cache: PathLike | bool = True,
    threads: int | None = None,
) -> Ranking:
    """Order the unlabelled inputs so that the compressed model's mistakes come first.

    `compressed` and `original` are models, or their outputs as files, arrays or the results of
    `predict`. Models need `inputs`; with outputs, `inputs` or `embeddings` improve the order.
    `judges` are further models or outputs, in a list or by name, that only vote on the true class;
    `zero_shot=False` keeps a pretrained model from judging photos or texts by the class names.
    `labels` is a file, a list of files, a mapping from id to class, or an array with -1 for no
    label; `training_labels` are those of inputs on which the network was trained. With `out`, the
    table, a record and a page for labelling are written to that folder. With task="multi" an
    input has any number of labels, each given from its `thresholds` up.
    """
    sources = Sources(
        compressed=compressed,
        original=original,
        judges=judges,
        inputs=inputs,
        embeddings=embeddings,
        labels=labels,
        training_labels=training_labels,
        preprocessing=[preprocessing, {"pixels": pixels, "classes": classes}],
        text_column=text_column,
        task=task,
        thresholds=thresholds,
        cache=cache,
        threads=threads,
    )
    request = Request(
        method=method,
        target=target,
        group_duplicates=group_duplicates,
        zero_shot=zero_shot,
        seed=seed,
    )
    return rank_from(sources, request, out)


def rank_from(sources: Sources, request: Request, out: PathLike | None) -> Ranking:
    if request.target == "regressions" and sources.original is None:
        raise FaultfirstError(
            "A regression is a fault that the original model does not make. Give --original."
        )
    if out is not None:
        _check_out(Path(out), sources)
    sources = replace(sources, needs_unlabelled=True, takes_logged_labels=False)
    pool = _in_order_of_ids(_gather(sources, request))
    pool.remarks.note(_what_is_used(pool))
    order = order_pool(pool, request, sources.thread_count)
    _remark_on_trust(pool, order)
    ranking = _as_ranking(pool, order, request)
    if out is not None:
        _write(Path(out), pool, order, ranking, request)
    return ranking


def _in_order_of_ids(pool: Pool) -> Pool:
    """Ties are broken by position, which must not depend on how a table's rows were sorted."""
    if pool.inputs is not None and pool.inputs.kind != "texts":
        return pool
    rows = pool.ids.sorted_rows()
    return pool if (np.diff(rows) == 1).all() else pool.take(rows)


def _gather(sources: Sources, request: Request) -> Pool:
    if request.ranker != DEFAULT_RANKER:
        if sources.judges is not None:
            raise FaultfirstError(f"{request.method} hears no judges. Use the method auto.")
        return gather(sources, encoders=request.encoders)
    pool, models, _ = gather_with_models(sources, Remarks(), encoders={})
    if not len(pool.unlabelled):
        return pool
    wishes = Wishes(zero_shot=request.zero_shot, needs_embedding=bool(request.group_duplicates))
    cache, threads = Cache(sources.cache), sources.thread_count
    return with_further_views(pool, models.get(pool.candidate.name), wishes, cache, threads)


def _remark_on_trust(pool: Pool, order: Order) -> None:
    judges = {judge.name: judge for judge in pool.with_role("judge")}
    if len(order.trust) > 1:
        shares = sorted(order.trust.items(), key=lambda pair: -pair[1])
        pool.remarks.note(f"Trust: {', '.join(f'{name} {share:.0%}' for name, share in shares)}.")
    for name in (
        name for name in judges if name.startswith("judge") and order.trust.get(name) == 0
    ):
        pool.remarks.warn(
            f"The {name} ({judges[name].source}) often contradicts the other models where they are "
            "sure, so it is ignored. "
            "Check its preprocessing and the order of its classes."
        )


def _check_out(folder: Path, sources: Sources) -> None:
    for name in (RANKING_FILE, RECORD_FILE, PAGE_FILE, POOL_FILE):
        check_destination(folder / name, sources.files)
    check_holds_no_additions(folder / RANKING_FILE, RANKING_COLUMNS.__contains__)


def _write(folder: Path, pool: Pool, order: Order, ranking: Ranking, request: Request) -> None:
    table = folder / RANKING_FILE
    check_holds_no_additions(table, RANKING_COLUMNS.__contains__)  # A run can take long.
    keep_if_edited(table, record_beside(table).get("ranking_sha256"), pool.remarks)
    with atomic_files(folder) as staging:
        write_text(staging / PAGE_FILE, ranking_page(pool, order, request))
        write_csv(staging / RANKING_FILE, _columns(ranking))
        write_pool(staging, pool, command="rank", request=vars(request), order=vars(order))
        written = {"ranking_sha256": digest_of(staging / RANKING_FILE)}
        write_json(staging / RECORD_FILE, _record(pool, ranking, request) | written)


def _what_is_used(pool: Pool) -> str:
    labels, embeddings = len(pool.labelled), pool.record["embeddings"]
    models = "the compressed model alone" if pool.original is None else "both models"
    if judges := pool.with_role("judge"):
        voices = ", ".join(f"{judge.name} ({judge.source})" for judge in judges)
        models = f"{models.removesuffix(' alone')}, {voices}"
    return (
        f"Using {models}, {counted(labels, 'label') if labels else 'no labels'} and "
        f"{f'embeddings from {embeddings}' if embeddings else 'no embeddings'}."
    )


def _as_ranking(pool: Pool, order: Order, request: Request) -> Ranking:
    duplicate_of = None
    if order.leaders is not None:
        duplicate_of = pool.ids.as_array(order.leaders).astype(object)
        duplicate_of[order.leaders == NO_LEADER] = None
    return Ranking(
        ids=pool.ids.as_array(order.rows),
        scores=order.scores,
        predicted=pool.candidate.answers[order.rows],
        original=None if pool.original is None else pool.original.answers[order.rows],
        suggested=order.suggested,
        chances=order.chances,
        duplicate_of=duplicate_of,
        trust=order.trust,
        method=ranker_of(pool, request),
        task=pool.task.name,
        classes=pool.classes.names,
        class_count=pool.classes.count,
        labelled=pool.ids.take(pool.labelled[np.argsort(pool.input_rows[pool.labelled])]),
        skipped=pool.skipped,
        notes=pool.remarks.notes,
        warnings=pool.remarks.warnings,
    )


def _columns(ranking: Ranking) -> dict[str, Array]:
    def cells(answers: Array | None, names: tuple[str, ...] | None) -> Array | None:
        if answers is None or answers.ndim == 1:
            return answers if answers is None or not names else np.array(names, object)[answers]
        task, classes = task_named(ranking.task), Classes(ranking.class_count, names)
        return np.array([task.named(answer, classes) for answer in answers], object)

    def named(answers: Array | None) -> Array | None:
        return cells(answers, ranking.classes) if ranking.classes else None

    columns = {
        "rank": np.arange(1, len(ranking) + 1),
        "id": ranking.ids,
        "score": ranking.scores,
        "predicted": cells(ranking.predicted, None),
        "predicted_name": named(ranking.predicted),
        "original": cells(ranking.original, None),
        "original_name": named(ranking.original),
        "suggested": cells(ranking.suggested, None),
        "suggested_name": named(ranking.suggested),
        "chance": None if ranking.chances is None else ranking.chances.round(4),
        "duplicate_of": ranking.duplicate_of,
    }
    return {name: values for name, values in columns.items() if values is not None}


def _record(pool: Pool, ranking: Ranking, request: Request) -> dict[str, Any]:
    loaded = {name: getattr(sys.modules.get(name), "__version__", None) for name in _PACKAGES}
    return {
        "format_version": RECORD_VERSION,
        "command": "rank",
        "method": request.method,
        "ranker": ranking.method,
        "target": request.target,
        "seed": int(request.seed),
        "grouped_duplicates": ranking.duplicate_of is not None,
        **pool.record,
        "judges": {judge.name: judge.record for judge in pool.with_role("judge")},
        "trust": {name: round(share, 4) for name, share in ranking.trust.items()},
        "ranked": len(ranking),
        "class_count": ranking.class_count,
        "classes": ranking.classes,
        "notes": ranking.notes,
        "warnings": ranking.warnings,
        "versions": {
            "faultfirst": __version__,
            "python": platform.python_version(),
            "platform": f"{platform.system()} {platform.machine()}",
            **{name: str(version) for name, version in loaded.items() if version},
        },
        "skipped": ranking.skipped,
        "labelled": ranking.labelled,
    }
