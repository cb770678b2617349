"""Time and memory of `faultfirst coverage` on 20,000 points of 384 dimensions in 10 classes.

The two slowest shapes: points on a sphere have the most holes, and a ring's hole lives longest.
Run: python benchmarks/coverage_scale.py [spheres] [rings]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

CLASSES, POINTS_A_CLASS, DIMENSIONS = 10, 2000, 384


def cloud(shape, rng):
    noise = rng.normal(size=(POINTS_A_CLASS, DIMENSIONS))
    if shape == "spheres":
        return noise / np.linalg.norm(noise, axis=1, keepdims=True)
    angles = rng.uniform(0, 2 * np.pi, POINTS_A_CLASS)
    plane = np.linalg.qr(rng.normal(size=(DIMENSIONS, 2)))[0].T
    return np.column_stack([np.cos(angles), np.sin(angles)]) @ plane + 0.01 * noise


def measure(shape, folder):
    rng = np.random.default_rng(0)
    points = np.vstack([cloud(shape, rng) + label for label in range(CLASSES)])
    np.save(folder / "points.npy", points.astype(np.float32))
    np.save(folder / "answers.npy", np.eye(CLASSES).repeat(POINTS_A_CLASS, axis=0) * 0.9 + 0.01)
    words = "faultfirst coverage --points points.npy --probabilities answers.npy --out out"
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    process = subprocess.Popen(words.split(), cwd=folder, env=one_thread, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"faultfirst failed on the {shape}.")
    holes = pd.read_csv(folder / "out/holes.csv", usecols=["significant", "error_bound"])
    return {
        "shape": shape,
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10),
        "holes": len(holes),
        "significant": holes["significant"].sum(),
        "error_bound": round(holes["error_bound"].max(), 2),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(shape, Path(folder)) for shape in sys.argv[1:] or ("spheres", "rings")]
    print(pd.DataFrame(rows).to_string(index=False))
