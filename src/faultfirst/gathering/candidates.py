"""Gather several candidates, each beside the original, so that only one is in memory at a time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.remarks import Remarks, quoted
from faultfirst.files.matrices import FileRows
from faultfirst.files.numpy_files import split_key
from faultfirst.files.reading import is_path
from faultfirst.files.saved_outputs import SavedOutputs, is_saved_output
from faultfirst.gathering.gather import gather_with_models
from faultfirst.gathering.sources import GivenModel, Sources
from faultfirst.runtimes.feeding.classifier import Classifier, model_files
from faultfirst.runtimes.feeding.latency import latency_of

_PERCENTAGE = re.compile(r"[\d.]+%")


@dataclass(frozen=True)
class Pair:
    name: str
    pool: Pool
    costs: dict[str, dict[str, Any]]  # The size and latency of each model that was run, by role.


class Candidates:
    """One that cannot be loaded is set aside. One that does not fit the original is refused."""

    def __init__(self, sources: Sources, given: Mapping[str, Any], remarks: Remarks) -> None:
        self.sources, self.given, self.remarks = sources, given, remarks
        self.not_compared: dict[str, str] = {}
        for source in filter(is_path, [sources.original, *given.values()]):
            if not split_key(source)[0].exists():
                raise FaultfirstError(f"{source} does not exist. Check the path.")

    def __iter__(self) -> Iterator[Pair]:
        sources = self.sources
        heard: dict[str, Remarks] = {}
        read_from: dict[str, str] = {}
        for name, source in self.given.items():
            own, pair = Remarks(is_logged=False), replace(sources, compressed=source)
            if heard and is_saved_output(source):  # Labels only help to check a model's settings.
                pair = replace(pair, labels=None, takes_logged_labels=sources.labels is None)
            try:
                pool, models, outputs = gather_with_models(pair, own)
            except FaultfirstError as error:
                self._set_aside_or_refuse(name, error)
                continue
            heard[name], read_from[name] = own, pool.candidate.source
            given = {"compressed": source, "original": sources.original}
            costs = {x: _costs(models[x], given[x], pool) for x in given if x in models}
            sources = _with_others_saved(sources, pool, outputs)
            yield Pair(name, pool, costs)
        if not heard:
            name, reason = next(iter(self.not_compared.items()))
            raise FaultfirstError(f"No candidate could be read. For {quoted(name)}: {reason}")
        for name, reason in self.not_compared.items():
            self.remarks.warn(f"The candidate {quoted(name)} was not compared. {reason}")
        for sentence in _by_candidate({name: own.notes for name, own in heard.items()}, read_from):
            self.remarks.note(sentence)
        for sentence in _by_candidate(
            {name: own.warnings for name, own in heard.items()}, read_from
        ):
            self.remarks.warn(sentence)

    def _set_aside_or_refuse(self, name: str, error: FaultfirstError) -> None:
        source = self.given[name]
        inputs = None if is_saved_output(source) else self.sources.inputs
        alone = replace(
            self.sources, compressed=source, original=None, judges=None, labels=None, inputs=inputs
        )
        try:
            gather_with_models(alone, Remarks(is_logged=False))
        except FaultfirstError as own_error:
            self.not_compared[name] = str(own_error)
        else:
            raise FaultfirstError(f"Cannot compare {quoted(name)}: {error}") from error


def _costs(classifier: Classifier, source: Any, pool: Pool) -> dict[str, Any]:
    files = model_files(Path(source)) if is_path(source) else []
    return {
        "size": sum(file.stat().st_size for file in files) or None,
        # A user's function may cost money, or count its calls.
        "latency": latency_of(classifier, pool.input_rows, repeat=bool(files)),
    }


def _with_others_saved(sources: Sources, pool: Pool, outputs: list[Outputs]) -> Sources:
    """The original and the judges run once, whatever the cache."""
    ids, by_name = pool.ids if pool.ids.names else None, {each.name: each for each in outputs}

    def kept(model: GivenModel) -> Any:
        own = by_name[model.name]
        saved = SavedOutputs(own, FileRows(own.source, len(own), ids))
        return model.source if is_saved_output(model.source) else saved

    _, original, *judges = sources.models
    named = {judge.name.removeprefix("judge "): kept(judge) for judge in judges}
    return replace(sources, original=kept(original), judges=named or None)


def _by_candidate(said: Mapping[str, list[str]], sources: Mapping[str, str]) -> Iterator[str]:
    """A remark that does not hold for all says whom it concerns, and like ones are said once."""
    alike: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, sentences in said.items():
        for sentence in sentences:
            pattern = _PERCENTAGE.sub("", sentence.replace(sources[name], ""))
            alike[pattern][sentence].append(name)
    for variants in alike.values():
        (sentence, names), *others = variants.items()
        whom = "" if len(names) == len(said) else f"With {', '.join(names)}: "
        rest = ", ".join(name for _, more in others for name in more)
        yield whom + sentence + (f" Likewise with {rest}." if rest else "")
