"""What the ONNX encoders share: fetching weights and opening a session."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from faultfirst.core.arrays import Floats
from faultfirst.core.errors import FaultfirstError, needs_extra

PURPOSE = "Embedding inputs"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "faultfirst"


def hub_file(repository: str, name: str) -> Path:
    """A model's file from Hugging Face's cache; only a missing one is looked up online."""
    with needs_extra("embeddings", PURPOSE):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, name), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise FaultfirstError(
            f"Could not download {name} of {repository} from Hugging Face "
            f"({type(error).__name__}). Connect once, copy a Hugging Face cache that holds it "
            "to HF_HOME, or give embeddings of your own."
        ) from error


def has_gpu() -> bool:
    with needs_extra("embeddings", PURPOSE):
        import onnxruntime

    return "CUDAExecutionProvider" in onnxruntime.get_available_providers()


def open_session(model: Path | bytes, threads: int) -> Any:
    with needs_extra("embeddings", PURPOSE):
        import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = ["CUDAExecutionProvider"] * has_gpu() + ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model, options, providers=providers)


def unit_rows(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)
