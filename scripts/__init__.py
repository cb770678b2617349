"""One thin step for each rule: read, call the library, write.

From the clone, `python -m scripts.NAME --help` tells what one takes.
"""

import os
import sys
from pathlib import Path

# The rules' environments do not hold faultfirst, and a step must run this clone's.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

# Snakemake keeps OpenMP and BLAS to a job's threads. A step that is run by hand gets one.
_LIMITS = "OPENCV_FOR_THREADS_NUM RAYON_NUM_THREADS TF_NUM_INTEROP_THREADS TF_NUM_INTRAOP_THREADS"
os.environ.update(dict.fromkeys(_LIMITS.split(), os.environ.setdefault("OMP_NUM_THREADS", "1")))
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
