"""What the ONNX encoders share: choosing a device and opening a session."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Floats
from faultfirst.core.errors import needs_extra
from faultfirst.files.storage import write_bytes

PURPOSE = "Embedding inputs"
_CUDA = ("CUDAExecutionProvider", {"use_tf32": "0"})  # TF32 keeps only 10 bits.
_CPU = "CPUExecutionProvider"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "faultfirst"


def kept(name: str, build: Callable[[], bytes]) -> Path | bytes:
    """An ONNX model, built once. Processes that race write the same bytes."""
    if (path := cache_folder() / name).exists():
        return path
    model = build()
    with suppress(OSError):  # A read-only home costs seconds on each start, nothing more.
        write_bytes(path, model)
    return model


@cache
def has_gpu() -> bool:
    """The GPU build lists CUDA on any machine, so only a session that runs on it tells."""
    with needs_extra("embeddings", PURPOSE):
        import onnxruntime
        from onnxruntime.datasets import get_example

    if _CUDA[0] not in onnxruntime.get_available_providers():
        return False
    onnxruntime.preload_dlls()  # It does not find the CUDA libraries from PyPI unasked.
    trial = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=[_CUDA, _CPU])
    return _CUDA[0] in trial.get_providers()


def open_session(model: Path | bytes, threads: int) -> Any:
    providers = [_CUDA, _CPU] if has_gpu() else [_CPU]
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=providers)


def unit_rows(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)
