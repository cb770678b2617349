"""Run a pair of models and the image encoder on a dataset's test rows, for the other scripts."""

import argparse
import time
from pathlib import Path

import numpy as np

import faultfirst
from faultfirst.encoders import load_encoder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="an .npz with images, labels and split")
parser.add_argument("original", type=Path)
parser.add_argument("compressed", type=Path)
parser.add_argument("out", type=Path)
parser.add_argument("--pixels", default="0-255")
parser.add_argument("--embeddings", type=Path, help="the encoder's result, if it is at hand")
arguments = parser.parse_args()

with np.load(arguments.data) as data:
    images, truth = (data[key][data["split"] == "test"] for key in ("images", "labels"))
outputs = {
    role: faultfirst.predict(
        getattr(arguments, role), images, pixels=arguments.pixels
    ).probabilities
    for role in ("original", "compressed")
}
if arguments.embeddings:
    embeddings = np.load(arguments.embeddings)
else:
    encode, began = load_encoder("dinov2", 1), time.process_time()
    embeddings = encode(images.reshape(*images.shape[:3], -1))
    print(f"{len(images) / (time.process_time() - began):.0f} images a CPU-second")
np.savez(arguments.out, **outputs, embeddings=embeddings, truth=truth.astype(int))
