import numpy as np

from scripts.job import Job, load_function

_EXAMPLES = {"images": np.zeros((1, 32, 32, 3), np.uint8), "texts": np.array(["example"])}


def main(job: Job) -> None:
    """Use each pretrained model once, which fetches it into its library's cache."""
    for address, inputs in job.settings.get("encoders", []):
        load_function(address)(job.threads)(_EXAMPLES[inputs])
    for address, options in job.settings.get("architectures", []):
        load_function(address)(_EXAMPLES["images"].shape[1:], 2, **options)
