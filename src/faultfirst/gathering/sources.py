"""Everything that a run reads, as the user gave it: paths, arrays or functions."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from faultfirst.core.errors import FaultfirstError
from faultfirst.core.outputs import Role
from faultfirst.files.labels.voting import files_among
from faultfirst.files.numpy_files import split_key
from faultfirst.files.reading import PathLike, is_path
from faultfirst.files.thresholds import is_thresholds_file

_MOST_THREADS_BY_DEFAULT = 8


class GivenModel(NamedTuple):
    name: str
    role: Role
    source: Any  # The model, or its saved outputs.


@dataclass(frozen=True, kw_only=True)
class Sources:
    compressed: Any
    original: Any = None
    judges: Any = None
    inputs: Any = None
    embeddings: Any = None
    labels: Any = None
    training_labels: Any = None
    preprocessing: Any = None
    text_column: str | None = None
    task: str | None = None
    thresholds: Any = None
    takes_logged_labels: bool = True  # A log of lm-eval holds the right answers too.
    cache: PathLike | bool = True
    threads: int | None = None
    needs_unlabelled: bool = False  # Then a set that is wholly labelled is refused at once.

    @property
    def models(self) -> list[GivenModel]:
        if self.compressed is None:
            raise FaultfirstError("Give the compressed model, or its saved outputs.")
        given = [
            GivenModel("compressed", "candidate", self.compressed),
            GivenModel("original", "original", self.original),
            *self._judges,
        ]
        return [model for model in given if model.source is not None]

    @property
    def _judges(self) -> list[GivenModel]:
        given = list(self.judges) if isinstance(self.judges, list | tuple) else [self.judges]
        if isinstance(self.judges, Mapping):
            return [GivenModel(f"judge {name}", "judge", x) for name, x in self.judges.items()]
        return [GivenModel(f"judge {number}", "judge", x) for number, x in enumerate(given, 1)]

    @property
    def files(self) -> list[Path]:
        """What results must never be written over."""
        data: tuple[Any, ...] = (self.compressed, self.original, self.inputs, self.embeddings)
        data += tuple(judge.source for judge in self._judges)
        data += (self.thresholds,) if is_thresholds_file(self.thresholds) else ()
        paths = [*filter(is_path, data), *self.label_files, *_paths_in(self.preprocessing)]
        return [split_key(path)[0] for path in paths]

    @property
    def label_files(self) -> list[Path]:
        given = (self.labels, self.training_labels)
        return [split_key(path)[0] for labels in given for path in files_among(labels)]

    @property
    def thread_count(self) -> int:
        if self.threads is not None:
            if self.threads < 1:
                raise FaultfirstError(f"threads is {self.threads}. Give 1 or more.")
            return self.threads
        if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(limit):
            return int(limit)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, _MOST_THREADS_BY_DEFAULT)


def _paths_in(settings: Any) -> list[PathLike]:
    """A settings file, and the files of class names and of a tokenizer."""
    if isinstance(settings, Mapping):
        named: list[Any] = [settings.get(key) for key in ("classes", "tokenizer")]
        own = [settings.get(key) for key in ("compressed", "original", "judge")]
        return [*filter(is_path, named), *_paths_in(own)]
    if isinstance(settings, list):
        return [path for part in settings for path in _paths_in(part)]
    return [settings] if is_path(settings) else []
