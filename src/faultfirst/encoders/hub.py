"""Pretrained models' files from Hugging Face, each at a pinned revision."""

from pathlib import Path

from faultfirst.core.errors import FaultfirstError, needs_extra

REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "microsoft/resnet-50": "34c2154c194f829b11125337b98c8f5f9965ff19",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
}


def hub_file(repository: str, name: str) -> Path:
    """Given a commit, the hub's client goes online only for a file that its cache lacks."""
    with needs_extra("embeddings", "Embedding inputs"):
        from huggingface_hub import hf_hub_download
    try:
        return Path(hf_hub_download(repository, name, revision=REVISIONS[repository]))
    except Exception as error:  # The client raises its HTTP library's errors too.
        raise FaultfirstError(
            f"Could not download {name} of {repository} from Hugging Face "
            f"({type(error).__name__}). Connect once, copy a Hugging Face cache that holds it "
            "to HF_HOME, or give embeddings of your own."
        ) from error
