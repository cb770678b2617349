"""ATS's CPU time and peak memory at the study's sizes, on softmaxes of random logits."""

import resource
import sys
import time

import numpy as np
from scipy.special import softmax

from faultfirst.rankers import ats
from faultfirst.rankers.evidence import UNLABELLED, Evidence

# Inputs, classes and the logits' spread, in order of memory: a process has one peak.
CASES = [(21_000, 10, 3.0), (2_160, 100, 1.0), (18_000, 100, 3.0)]
RSS_UNIT = 1 if sys.platform == "darwin" else 1024

if __name__ == "__main__":
    for inputs, classes, spread in CASES:
        rng = np.random.default_rng(0)
        logits = rng.normal(0, spread, (inputs, classes)) + rng.normal(0, 0.5, classes)
        evidence = Evidence(compressed=softmax(logits, axis=1), labels=np.full(inputs, UNLABELLED))
        started = time.process_time()
        ats.score(evidence)
        seconds = time.process_time() - started
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT / 1e6
        print(f"{inputs:,} inputs, {classes} classes: {seconds:.1f} s, {megabytes:.0f} MB")
