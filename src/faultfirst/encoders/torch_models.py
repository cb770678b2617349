"""Loads a Hugging Face model for torch, from the local cache where it can."""

from typing import Any

from faultfirst.core.errors import FaultfirstError, needs_extra

with needs_extra("torch", "PriCod's embedding"):
    import torch
    import transformers


def choose_device(threads: int) -> Any:
    torch.set_num_threads(threads)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def from_hub(loader: str, name: str, **options: Any) -> Any:
    """`transformers.<loader>.from_pretrained`, asking the network only for what is not cached."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load = getattr(transformers, loader).from_pretrained
    try:
        return load(name, local_files_only=True, **options)
    except OSError:
        pass
    try:
        return load(name, **options)
    except OSError as error:
        raise FaultfirstError(
            f"The pretrained model '{name}' is not cached and could not be downloaded. Fetch it "
            "on a machine that reaches huggingface.co, and point HF_HOME at that cache."
        ) from error
