"""Write a simulated subject: 200 long-tailed classes, a calibrated model and an 8-bit twin."""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import softmax

ROWS, CLASSES, WIDTH, SKILL = 3000, 200, 48, 3.2

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out", type=Path)
arguments = parser.parse_args()

rng = np.random.default_rng(1)
frequencies = softmax(-1.1 * np.log(np.arange(1, CLASSES + 1)))
truth = rng.choice(CLASSES, ROWS, p=frequencies)
signal = rng.normal(size=(ROWS, CLASSES)) + SKILL * np.eye(CLASSES)[truth]
logits = SKILL * signal + np.log(frequencies)
steps = np.round(256 * softmax(logits + 0.2 * rng.normal(size=logits.shape), axis=1))
np.savez(
    arguments.out,
    original=softmax(logits, axis=1),
    compressed=steps / steps.sum(axis=1, keepdims=True),
    embeddings=0.4 * rng.normal(size=(CLASSES, WIDTH))[truth] + rng.normal(size=(ROWS, WIDTH)),
    truth=truth,
)
