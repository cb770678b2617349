"""The folder of the finalists, and the search that fills it."""

import hashlib
import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from faultfirst import __version__
from faultfirst.compare.report import latency_in_words, size_in_words
from faultfirst.compress.float_model import FloatModel, files_of, remove, side_files
from faultfirst.compress.forecast import Forecast
from faultfirst.compress.formats.format import Device
from faultfirst.compress.gate import FINALISTS, SCRIPT, check_is_delivered
from faultfirst.compress.search import search
from faultfirst.compress.workbench import Trial, Workbench
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.messages import counted, log
from faultfirst.core.options import CompressOptions, Sources
from faultfirst.io.files import files_digest, read_json
from faultfirst.io.folders import ResultFolder, check_not_read
from faultfirst.io.storage import write_json, write_text
from faultfirst.models.classifier import Classifier

_STATE, _STATE_VERSION = "search.json", 1


def device_of(options: CompressOptions) -> dict[str, Any]:
    return {name: getattr(options, name) for name in asdict(Device())}


def key_of(parts: Any) -> str:
    return hashlib.sha256(json.dumps([parts, __version__], default=str).encode()).hexdigest()


class Finalists:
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
            floats = FloatModel(
                self._original, original, Device(**device_of(options)), self._scratch
            )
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
        key = key_of([self._keys["measured"], bench.floats.versions])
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
            kept = steering if forecast.allows_a_pass else []
            split = {"steering": kept, "verdict_inputs": inputs}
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
