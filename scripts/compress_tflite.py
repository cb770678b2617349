"""Converts a Keras network to TFLite.

--mode is dynamic_range, or full_integer, which is calibrated on the training rows of --inputs.
"""

from pathlib import Path

from faultfirst.files.storage import read_array, read_json
from scripts.step import Facts, run


def main(model: Path, *, inputs: Path, dataset: Path, mode: str, out: Path) -> Facts:
    from faultfirst.study.compression.tflite import compress

    training = read_array(inputs)[: read_json(dataset)["training_rows"]]
    return compress(model, out, calibration=training, mode=mode)


if __name__ == "__main__":
    run(main)
