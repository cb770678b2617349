"""Search for a small model on some of the inputs, and verify it on the others."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.compare.decision import Measures
from faultfirst.compress.finalists import Finalists, device_of, key_of
from faultfirst.compress.findings import Compression
from faultfirst.compress.float_model import size_of, suffix_for
from faultfirst.compress.gate import CompressionGate
from faultfirst.core.arrays import Bools
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.messages import Messages, counted, log
from faultfirst.core.options import CompareOptions, CompressOptions, Sources, with_keywords
from faultfirst.core.pool import Pool
from faultfirst.io.folders import ResultFolder
from faultfirst.loading.candidates import load_candidates
from faultfirst.loading.loader import CANDIDATE, ORIGINAL, Loader
from faultfirst.models.preprocessing import read_settings

_STEERING_SHARE, _STEERING = 1 / 6, (32, 400)
_FEWEST_INPUTS = 20
_FAR_MORE = 3  # Times the inputs.


@with_keywords(CompressOptions)
def compress(sources: Sources, options: CompressOptions) -> Compression:
    """The smallest model that loses at most `max_drop` of a float original's accuracy.

    The search needs no label. Label any first part of the result's `to_label`, and call again with
    all `labels` so far, until it is empty. From the first pass on, the result's `model` is a file
    in `out`. It is beyond the limit at most 5% of the time, whenever you stop.

    `time_budget` is in seconds. The other arguments are those of `compare`.
    """
    began, suffix = time.monotonic(), suffix_for(sources.original)
    folder = ResultFolder.claimed(options.out or "", "compress")
    if options.seed is None:
        options = replace(options, seed=folder.last_record().get("seed", 0))
    kept = Finalists(folder, suffix, Path(sources.original))
    # Every candidate is fed as the original is.
    settings = read_settings(sources.settings, ORIGINAL)
    sources = replace(sources, preprocessing=settings, pixels=None, classes=None)
    loader = Loader(replace(sources, original=None, compressed=sources.original))
    loader.messages.is_logged = False  # The verdict's own reading says it all again.
    pool = loader.pool(sources.original)
    original = replace(loader.classifiers.pop(CANDIDATE), task=pool.task)
    steers, digests = steering_rows(pool, options.seed or 0, kept.steering)
    fed = [pool.candidate.record, pool.task.record, sorted(digests), device_of(options)]
    plan = options.record | {"by_class": None}
    if not kept.are_for(key_of(fed), key_of(plan)):
        for sentence in loader.messages.warnings:  # A long search should not hide them.
            log.warning(sentence)
        bench = kept.bench(original, settings, pool.input_rows[steers], sources, options)
        del original
        if options.time_budget is not None:
            bench.deadline = began + options.time_budget
        kept.search(bench, options, digests, int((~steers).sum()), pool.candidate.size or 0)
        del bench
    else:
        del original
    steering = pool.ids.take(np.flatnonzero(steers))
    result = _gate(sources, options, folder, kept, steering).run(folder)
    assert isinstance(result, Compression)
    return result


def steering_rows(pool: Pool, seed: int, earlier: list[str]) -> tuple[Bools, list[str]]:
    """They are drawn by content, so that the copies of an input are all on one side.

    The `earlier` ones stay, so that added inputs judge the same finalists, at no further risk.
    """
    assert pool.inputs is not None
    contents = pool.inputs.digests(pool.input_rows)
    keys = np.array([hashlib.sha256(b"%d %b" % (seed, x)).hexdigest()[:16] for x in contents])
    distinct = np.unique(keys)
    if len(distinct) < _FEWEST_INPUTS:
        raise FaultfirstError(
            f"{pool.inputs.source} holds {counted(len(distinct), 'different input')}, too few to "
            "search on some and judge on the rest. Give several hundred."
        )
    count = min(int(np.clip(_STEERING_SHARE * len(distinct), *_STEERING)), len(distinct) // 2)
    are_there = 0 < len(earlier) < len(distinct) and np.isin(earlier, distinct).all()
    chosen = earlier if are_there else distinct[:count].tolist()
    return np.isin(keys, chosen), chosen


def _gate(
    sources: Sources,
    options: CompressOptions,
    folder: ResultFolder,
    kept: Finalists,
    steering: list[str],
) -> CompressionGate:
    def held_out(pool: Pool) -> Pool:
        rows = np.setdiff1d(np.arange(len(pool)), pool.ids.rows_of(steering))
        skipped = pool.skipped | dict.fromkeys(steering, "it steered the search")
        return replace(pool.take(rows), skipped=skipped)

    files = kept.files()
    sizes = {name: size_of(file) for name, file in files.items()}
    pool, measures = load_candidates(
        replace(sources, compressed=files), sizes, lambda pair: Measures.of(held_out(pair))
    )
    _remark_on(kept.found, len(pool) - len(steering), pool.messages)
    shared = {x: getattr(options, x) for x in ("max_drop", "scope", "by_class", "seed", "prefer")}
    more = {"search": kept.found, "draws": folder.draws().numbers((pool := held_out(pool)).ids)}
    return CompressionGate.of(pool, measures, CompareOptions(**shared), **more)


def _remark_on(found: dict[str, Any], inputs: int, messages: Messages) -> None:
    if inputs >= _FAR_MORE * found["verdict_inputs"]:
        messages.note(
            f"The finalists were chosen for a verdict on {found['verdict_inputs']:,} inputs. With "
            "another --out, the search aims at all these, and may find a smaller model."
        )
    for name, reason in found["refused"].items():
        messages.note(f"The recipe {name} was skipped. {reason}")
    if found["was_cut_short"]:
        messages.note("The time budget cut the search short. With a larger one it goes on.")
    if found["is_repeated"]:
        messages.warn(
            "This folder has judged other finalists before. Its labels still count, but searching "
            "anew until one passes makes a wrong pass likelier."
        )
