"""Whole processes: `faultfirst rank` beside a bare script, and a dry run of the study."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import measure_command
from benchmarks.table import Row

ROOT = Path(__file__).resolve().parents[1]
FAULTFIRST = "import sys; from faultfirst.cli.main import main; sys.exit(main())"
_BARE = """
import numpy as np, pandas as pd
q = np.load("q.npy")
gini = 1 - (q.astype(float) ** 2).sum(axis=1)
order = np.argsort(-gini, kind="stable")
table = {"rank": np.arange(1, len(q) + 1), "id": order, "score": gini[order]}
pd.DataFrame(table | {"predicted": q.argmax(axis=1)[order]}).to_csv("bare.csv", index=False)
"""
_MAKE_OUTPUTS = """
import sys, numpy as np
np.save("q", np.random.default_rng(0).dirichlet(np.full(10, 0.3), int(sys.argv[1])).astype("f"))
"""


def rank_command(share: float) -> Iterator[Row]:
    rank = "rank --compressed q.npy --method deepgini --out out".split()
    for count in (round(share * 10**6), round(share * 10**7)):
        with tempfile.TemporaryDirectory() as folder:
            _, ours, bare = (
                measure_command([sys.executable, "-c", *words], Path(folder))
                for words in ([_MAKE_OUTPUTS, str(count)], [FAULTFIRST, *rank], [_BARE])
            )
        yield Row("rank", count, ours, bare, count)


def dry_run() -> Iterator[Row]:
    """In a new folder, so that nothing is remembered."""
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--dry-run"]
    for repeats in (1, 10):
        config = ["--config", "scale=paper", f"training_repeats={repeats}"]
        with tempfile.TemporaryDirectory() as folder:
            yield Row("dry run", 182 * repeats, measure_command(snakemake + config, Path(folder)))
