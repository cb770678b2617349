"""Everything that a run reads, as the user gave it: paths, arrays or functions."""

import os
from dataclasses import dataclass
from typing import Any

from faultfirst.errors import FaultfirstError
from faultfirst.inputs.files import PathLike

_MOST_THREADS_BY_DEFAULT = 8


@dataclass(frozen=True, kw_only=True)
class Sources:
    compressed: Any
    original: Any = None
    inputs: Any = None
    embeddings: Any = None
    labels: Any = None
    training_labels: Any = None
    preprocessing: Any = None
    text_column: str | None = None
    cache: PathLike | bool = True
    threads: int | None = None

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
