"""Times one piece of work in a process of its own, on one thread."""

import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.study.usage import megabytes, usage_of_this_process

Work = Callable[[Array], Any]
KEPT_ROWS = 2_000
_WARM_UP_ROWS = 8


@dataclass(frozen=True)
class Measurement:
    seconds: float  # of CPU time
    peak_mb: int
    first_rows: Array | None = None  # of the result, for comparing two ways to it

    def scaled(self, factor: float) -> "Measurement":
        return replace(self, seconds=self.seconds * factor)


def keep_to_one_thread() -> None:
    for library in ("OMP", "OPENBLAS", "MKL", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    # A spawned process's peak memory would start at this one's; a fork server stays small.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(function, *arguments).result()


def measure(load: Callable[[], Work], rows: Callable[[int], Array], count: int) -> Measurement:
    """`load()(rows(count))`. Loading counts toward memory, but not toward time."""
    return in_own_process(_measure_here, load, rows, count)


def measure_command(command: Sequence[str | Path], folder: Path) -> Measurement:
    return in_own_process(_measure_command_here, command, folder)


def _measure_command_here(command: Sequence[str | Path], folder: Path) -> Measurement:
    # An installed package has its bytecode. Compiling ours anew would add 0.3 s to each command.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen(command, stdout=said, stderr=said, cwd=folder)
        _, process.returncode, used = os.wait4(process.pid, 0)
        if process.returncode:
            said.seek(0)
            raise ChildProcessError(said.read())
    return Measurement(used.ru_utime + used.ru_stime, megabytes(used.ru_maxrss))


def _measure_here(
    load: Callable[[], Work], rows: Callable[[int], Array], count: int
) -> Measurement:
    work, inputs = load(), rows(count)
    work(inputs[:_WARM_UP_ROWS])
    began = time.process_time()
    result = work(inputs)
    seconds = time.process_time() - began
    return Measurement(seconds, usage_of_this_process().peak_mb, np.array(result[:KEPT_ROWS]))
