"""Time and peak memory of `faultfirst compress`, on a test set and on ten times as many inputs.

    python -m benchmarks.compress_scale DATA_DIR efficientnet_b0_onnx distilbert_onnx

The models are those of `compress` in resources/deployed.yaml. The further inputs are shifted or
numbered copies, which serve for timing alone. Each run starts from an empty cache, on one thread.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from PIL import Image

from benchmarks.measuring import in_own_process, keep_to_one_thread, measure_command
from benchmarks.processes import FAULTFIRST, ROOT
from faultfirst.core.arrays import Array
from faultfirst.study.deployed.compression import float_model, labelled_inputs_of
from faultfirst.study.plan.deployed import published_file


def multiplied(inputs: Array, times: int, folder: Path) -> Path:
    if inputs.dtype.kind == "U":
        texts = [text + f" {copy}" * bool(copy) for copy in range(times) for text in inputs]
        pd.DataFrame({"text": texts}).to_csv(out := folder / "texts.csv", index=False)
        return out
    (out := folder / "photos").mkdir()
    for number, pixels in enumerate(inputs):
        for copy in range(times):
            shifted = Image.fromarray(np.roll(pixels, copy, axis=1).squeeze())
            shifted.save(out / f"{number}-{copy}.jpg", quality=95)
    return out


def time_model(name: str, model: dict[str, Any], files: dict[str, Path], scratch: Path) -> None:
    original = in_own_process(float_model, model, files, scratch)
    inputs = labelled_inputs_of(model, files).inputs
    flags = ["--original", original, "--max-drop", "2%", "--threads", "1"]
    flags += ["--pixels=" + model["pixels"]] if "pixels" in model else []
    for times in (1, 10):
        (folder := scratch / str(times)).mkdir()
        places = ["--inputs", multiplied(inputs, times, folder), "--cache", "cache", "--out", "out"]
        command = [sys.executable, "-c", FAULTFIRST, "compress", *flags, *places]
        used, count = measure_command(command, folder), times * len(inputs)
        cost = f"{used.seconds / 60:5.1f} CPU minutes {used.peak_mb / 1000:5.2f} GB"
        print(f"{name:<22} {count:>6,} inputs {cost}", flush=True)


def main(data_dir: str, *names: str) -> None:
    keep_to_one_thread()
    study = yaml.safe_load((ROOT / "resources/deployed.yaml").read_text())["side_studies"]
    files = {name: published_file(data_dir, name) for name in study["compress"]["files"]}
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            time_model(name, study["compress"]["models"][name], files, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
