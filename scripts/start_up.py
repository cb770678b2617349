"""Makes a job's process start quickly and keep to its threads. Nothing here alters a result."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, cast

# Snakemake sets those of OpenMP and the BLAS libraries.
_THREAD_LIMITS = (
    "OPENCV_FOR_THREADS_NUM",
    "RAYON_NUM_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "TF_NUM_INTRAOP_THREADS",
)
# These libraries import all that they can work with. That takes seconds, in hundreds of jobs.
_UNUSED_INTEGRATIONS = {
    "keras": ("cv2", "jax", "matplotlib", "pandas", "scipy.signal", "sklearn", "torch"),
    "lightgbm": ("matplotlib", "pandas", "sklearn"),
}
_LIBRARY_OF = {
    "attack": "keras",
    "compress_coreml": "keras",
    "compress_tflite": "keras",
    "train": "keras",
    "faultfirst.runtimes.keras:load": "keras",
    "faultfirst.rankers.pricod:score": "lightgbm",
}


def limit_threads(threads: int) -> None:
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(threads)))


def import_leanly(names: Sequence[str]) -> None:
    """Import the slow libraries that these scripts and functions are about to."""
    for library in {_LIBRARY_OF[name] for name in names if name in _LIBRARY_OF}:
        with _hidden(_UNUSED_INTEGRATIONS[library]), _no_garbage_collection():
            import_module(library)


@contextmanager
def _hidden(modules: Sequence[str]) -> Iterator[None]:
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules.update(cast(Any, dict.fromkeys(hidden)))
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Nor is what was imported searched later, at exit above all.
        gc.enable()
