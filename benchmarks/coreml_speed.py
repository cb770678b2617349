"""Time the portable CoreML runtime against LiteRT, on twins converted from one network.

Usage: python benchmarks/coreml_speed.py A.mlmodel [B.mlmodel ...], with A.tflite beside A.mlmodel.
"""

import sys
import time
from pathlib import Path

import numpy as np

from faultfirst.arrays import Array
from faultfirst.runtimes import tflite
from faultfirst.runtimes.coreml import loading as coreml
from faultfirst.runtimes.model import Model

ROWS, ROUNDS, VOCABULARY = 256, 3, 10_000


def random_inputs(model: Model) -> Array:
    random, shape = (
        np.random.default_rng(0),
        (ROWS, *(size or 1 for size in model.input_shape or ())),
    )
    if model.input_kind == "tokens":
        return random.integers(0, VOCABULARY, shape)
    return random.random(shape, dtype=np.float32)


def seconds(model: Model, inputs: Array) -> float:
    start = time.process_time()
    model.run(inputs)
    return time.process_time() - start


def main(paths: list[Path]) -> None:
    print("| model | LiteRT, inputs/s | portable, inputs/s | time ratio | load, s |")
    print("|---|--:|--:|--:|--:|")
    coreml.load(paths[0], runtime="portable")  # So that no model's load includes the imports.
    for path in paths:
        start = time.process_time()
        portable = coreml.load(path, runtime="portable")
        loading = time.process_time() - start
        twin = tflite.load(path.with_suffix(".tflite"))
        inputs = random_inputs(twin)
        rounds = [(seconds(twin, inputs), seconds(portable, inputs)) for _ in range(ROUNDS)]
        theirs, ours = np.min(rounds, axis=0)
        rates = f"{ROWS / theirs:,.0f} | {ROWS / ours:,.0f}"
        print(f"| {path.stem} | {rates} | {ours / theirs:.2f} | {loading:.2f} |")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
