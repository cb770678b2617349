"""Runs a benchmark, and keeps what it prints for results/reference/benchmarks.md.

    python -m benchmarks.record tasks.scale [its arguments]

`python -m faultfirst.study.reference` then rewrites the page.
"""

import os
import subprocess
import sys

from benchmarks.processes import ROOT
from faultfirst.io.storage import write_json
from scripts.step import commit, machine


def main(name: str, *arguments: str) -> None:
    began_at = commit()
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(printed, end="")
    made_by = {"commit": began_at, "platform": machine(), "cores": os.cpu_count()}
    record = {"printed": printed.strip("\n").splitlines(), "made_by": made_by}
    write_json(ROOT / f"results/reference/benchmarks/{name}.json", record)


if __name__ == "__main__":
    main(*sys.argv[1:])
