"""Time, peak memory and APFD of `faultfirst rank` on large made-up outputs and embeddings.

python -m benchmarks.rank_cost [--beside OTHER_CLONE]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import faultfirst
from benchmarks.measuring import keep_to_one_thread, measure_command
from benchmarks.processes import FAULTFIRST, ROOT

# Inputs, classes, and whether every other input has a label.
CASES = [(200_000, 10, False), (200_000, 10, True), (50_000, 1000, False)]
_MAKE = """
import sys, numpy as np
from scipy.special import softmax
count, classes = map(int, sys.argv[1:])
normal = lambda *shape, rng=np.random.default_rng(0): rng.standard_normal(shape, np.float32)
truth, signal = np.random.default_rng(1).integers(classes, size=count), normal(count, classes)
signal[np.arange(count), truth] += 2 + np.log(classes) / 3
np.save("p", softmax(3 * signal, axis=1))
np.save("q", softmax(3 * signal + normal(count, classes) / 2, axis=1))
np.save("e", 0.15 * normal(classes, 384)[truth] + normal(count, 384))
np.save("truth", truth)
np.save("half", np.where(np.arange(count) % 2, truth, -1))
"""
_RANK = "rank --compressed q.npy --original p.npy --embeddings e.npy"


def measure(count: int, classes: int, has_labels: bool, clones: list[Path], folder: Path) -> None:
    subprocess.run([sys.executable, "-c", _MAKE, str(count), str(classes)], cwd=folder, check=True)
    for number, clone in enumerate(clones):
        program = f"import sys; sys.path.insert(0, {str(clone.resolve() / 'src')!r}); {FAULTFIRST}"
        words = f"{_RANK} --out {number} {'--labels half.npy' * has_labels}".split()
        used = measure_command([sys.executable, "-c", program, *words], folder)
        apfd = faultfirst.score(folder / str(number), folder / "truth.npy").apfd
        case = f"{count:,} x {classes:,}{', half labelled' * has_labels}"
        cost = f"{used.seconds:6.1f} CPU s {used.peak_mb:5} MB"
        print(f"{case:<28} {clone.name:<12} {cost}  APFD {apfd:.4f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--beside", type=Path, nargs="*", default=[], help="such as a release")
    others = parser.parse_args().beside
    keep_to_one_thread()
    for sizes in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            measure(*sizes, [ROOT, *others], Path(scratch))
