"""Pretrained models' files from Hugging Face, each at a pinned revision."""

from pathlib import Path

from faultfirst.core.errors import FaultfirstError, needs_extra


def hub_file(pinned: str, name: str) -> Path:
    """`pinned` is `owner/model@commit`, for which the client goes online only to fetch a file."""
    repository, revision = pinned.split("@")
    with needs_extra("embeddings", "Embedding inputs"):
        from huggingface_hub import hf_hub_download
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # The client raises its HTTP library's errors too.
        raise FaultfirstError(
            f"Could not download {name} of {repository} from Hugging Face "
            f"({type(error).__name__}). Connect once, copy a Hugging Face cache that holds it "
            "to HF_HOME, or give embeddings of your own."
        ) from error


def is_downloaded(pinned: str, name: str = "model.safetensors") -> bool:
    repository, revision = pinned.split("@")
    with needs_extra("embeddings", "Embedding inputs"):
        from huggingface_hub import try_to_load_from_cache
    return isinstance(try_to_load_from_cache(repository, name, revision=revision), str)
