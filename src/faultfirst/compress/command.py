"""Search for a small model on some of the inputs, and verify it on the others."""

import hashlib
import json
import shutil
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst import __version__
from faultfirst.compare.decision import Measures
from faultfirst.compare.report import latency_in_words, size_in_words
from faultfirst.compress.findings import Compression
from faultfirst.compress.float_model import (
    FloatModel,
    files_of,
    remove,
    side_files,
    size_of,
    suffix_for,
)
from faultfirst.compress.forecast import Forecast
from faultfirst.compress.formats.format import Device
from faultfirst.compress.gate import FINALISTS, SCRIPT, CompressionGate, check_is_delivered
from faultfirst.compress.search import search
from faultfirst.compress.workbench import Trial, Workbench
from faultfirst.core.arrays import Bools
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.messages import Messages, counted, log
from faultfirst.core.options import CompareOptions, CompressOptions, Sources, with_keywords
from faultfirst.core.pool import Pool
from faultfirst.io.files import files_digest, read_json
from faultfirst.io.folders import ResultFolder, check_not_read
from faultfirst.io.storage import write_json, write_text
from faultfirst.loading.candidates import load_candidates
from faultfirst.loading.loader import CANDIDATE, ORIGINAL, Loader
from faultfirst.models.classifier import Classifier
from faultfirst.models.preprocessing import read_settings

_STATE, _STATE_VERSION = "search.json", 1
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
    kept = _Finalists(folder, suffix, Path(sources.original))
    # Every candidate is fed as the original is.
    settings = read_settings(sources.settings, ORIGINAL)
    sources = replace(sources, preprocessing=settings, pixels=None, classes=None)
    loader = Loader(replace(sources, original=None, compressed=sources.original))
    loader.messages.is_logged = False  # The verdict's own reading says it all again.
    pool = loader.pool(sources.original)
    original = replace(loader.classifiers.pop(CANDIDATE), task=pool.task)
    steers, digests = steering_rows(pool, options.seed or 0, kept.steering)
    fed = [pool.candidate.record, pool.task.record, sorted(digests), _device(options)]
    plan = options.record | {"by_class": None}
    if not kept.are_for(_key(fed), _key(plan)):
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


def _device(options: CompressOptions) -> dict[str, Any]:
    return {name: getattr(options, name) for name in asdict(Device())}


def _key(parts: Any) -> str:
    return hashlib.sha256(json.dumps([parts, __version__], default=str).encode()).hexdigest()


class _Finalists:
    """Their folder, which also holds the search's notes, and its scratch files while it runs."""

    def __init__(self, folder: ResultFolder, suffix: str, original: Path) -> None:
        self.path, self.suffix, self._original = folder.path / FINALISTS, suffix, original
        self._folder, self._scratch = folder, self.path / "scratch"
        self.state: dict[str, Any] = {"format_version": _STATE_VERSION}
        if (self.path / _STATE).exists():
            self.state = read_json(self.path / _STATE)
        is_ours = (
            isinstance(self.state, dict) and self.state.get("format_version") == _STATE_VERSION
        )
        strangers = [] if (self.path / _STATE).exists() else [self.path, folder.path / SCRIPT]
        for path in filter(Path.exists, strangers if is_ours else [self.path]):
            raise FaultfirstError(
                f"{path} was not written by this `faultfirst compress`, and would be lost. Move "
                "it, or give another --out."
            )
        for file in side_files(original):
            if (
                there := folder.path / file.name
            ).exists() and there.read_bytes() != file.read_bytes():
                raise FaultfirstError(
                    f"{there} is unlike {file}, and would feed the model wrongly. Move it, or give "
                    "another --out."
                )
        check_not_read([self._delivered(), *self.files().values()], [original])
        for model in {self._delivered(), folder.path / f"model{suffix}"}:
            check_is_delivered(model, self.found.get("digests", {}).values())

    @property
    def found(self) -> dict[str, Any]:
        return self.state.get("found", {})

    @property
    def steering(self) -> list[str]:
        """The inputs that chose them. It is empty if the others were too few to risk a pass."""
        return self.found.get("steering", [])

    def files(self) -> dict[str, Path]:
        names = self.found.get("digests", ())
        return {name: self.path / f"{name}{self.found['suffix']}" for name in names}

    def are_for(self, measured: str, planned: str) -> bool:
        """If not, they go, with any notes that were made on other inputs or of another model."""
        files, state = self.files(), self.state
        digests = {name: files_digest(files_of(x)) for name, x in files.items() if x.exists()}
        is_same = (state.get("measured"), state.get("planned")) == (measured, planned)
        if is_same and files and digests == self.found["digests"]:
            return True
        self._keys, self._is_same = {"measured": measured, "planned": planned}, is_same
        return False

    def bench(
        self,
        original: Classifier,
        settings: dict[str, Any],
        rows: Any,
        sources: Sources,
        options: CompressOptions,
    ) -> Workbench:
        is_new = not self.path.exists()
        self._save()
        remove(self._scratch)
        self._scratch.mkdir()
        try:
            floats = FloatModel(self._original, original, Device(**_device(options)), self._scratch)
            return Workbench(floats, original, settings, rows, sources.thread_count)
        except FaultfirstError:
            remove(self.path if is_new else self._scratch)
            raise

    def search(
        self,
        bench: Workbench,
        options: CompressOptions,
        steering: list[str],
        inputs: int,
        size: int,
    ) -> None:
        key = _key([self._keys["measured"], bench.floats.versions])
        if self.state.get("notes_for") == key:
            bench.notes = self.state["notes"]
        self.state |= {"notes_for": key, "notes": bench.notes}
        bench.on_note, bench.on_trial = self._save, _announce
        log.info(f"Searching on {counted(len(bench.rows), 'input')}; {inputs:,} give the verdict.")
        try:
            forecast = Forecast.of(bench.reference, options.max_drop or 0, inputs, options.scope)
            search(bench, forecast, options.prefer)
            if not (smaller := [trial for trial in bench.trials if trial.size < size]):
                reasons = "".join(f"\n  {name}: {why}" for name, why in bench.refused.items())
                raise FaultfirstError(f"No recipe makes {self._original} smaller.{reasons}")
            cost = size if options.prefer == "smallest" else bench.original_latency
            split = {"steering": steering * forecast.allows_a_pass, "verdict_inputs": inputs}
            self._keep(bench, forecast.finalists(smaller, options.prefer, cost), split)
        finally:
            remove(self._scratch)

    def _keep(self, bench: Workbench, chosen: list[Trial], split: dict[str, Any]) -> None:
        was_judged = bool(self._folder.last_record() and self.steering) and not self._is_same
        was_cut_short = bench.seconds_left <= 0
        earlier = [*self.files().values(), *(x.with_suffix(".py") for x in self.files().values())]
        earlier += [self.path / name for name in self.found.get("side_files", ())]
        for path in (self._delivered(), self._folder.path / SCRIPT, *earlier):
            remove(path)
        digests = {}
        for trial in chosen:
            bench.build(trial.recipe, file := self.path / f"{trial.name}{self.suffix}")
            write_text(file.with_suffix(".py"), bench.script(trial.recipe))
            digests[trial.name] = files_digest(files_of(file))
        for file in (beside := side_files(self._original)):
            shutil.copyfile(file, self.path / file.name)
        tried = [
            {"name": x.name, "size": x.size, "latency": x.latency, "flipped": x.moved.flipped}
            | {"expected_flips": x.flips}
            for x in bench.trials
        ]
        self.state |= self._keys
        self.state["found"] = {
            "suffix": self.suffix,
            "digests": digests,
            "side_files": [file.name for file in beside],
            "steering_inputs": len(bench.rows),
            **split,
            "tried": tried,
            "refused": bench.refused,
            "is_repeated": was_judged or self.found.get("is_repeated", False),
            "was_cut_short": was_cut_short,
        }
        self._save()

    def _delivered(self) -> Path:
        return self._folder.path / f"model{self.found.get('suffix', self.suffix)}"

    def _save(self) -> None:
        write_json(self.path / _STATE, self.state)


def _announce(trial: Trial) -> None:
    cost = f"{size_in_words(trial.size):>9} {latency_in_words(trial.latency):>10}"
    log.info(f"  {trial.name:<34} {cost}   changes about {trial.flips:.1%}")


def _gate(
    sources: Sources,
    options: CompressOptions,
    folder: ResultFolder,
    kept: _Finalists,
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
