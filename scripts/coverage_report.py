"""Writes the coverage tables, figures and page into the folder --out, from the jobs' records."""

from pathlib import Path
from typing import Any

from faultfirst.files.storage import read_json
from faultfirst.study.coverage.page import write_coverage
from faultfirst.study.coverage.results import CoverageResults
from scripts.step import PUBLISHED, run


def main(
    moons: Path, *, subjects: list[Path], scale: str, coverage: dict[str, Any], out: Path
) -> None:
    experiment, *others = records = [read_json(path) for path in (moons, *subjects)]
    made_by = experiment["made_by"]
    packages = ", ".join(f"{name} {version}" for name, version in made_by["packages"].items())
    write_coverage(
        CoverageResults(scale, coverage, experiment["seeds"], others),
        published=PUBLISHED,
        folder=out,
        facts=f"Commit {made_by['commit']}, on {made_by['platform']} with {packages}. "
        f"The analyses took {sum(record['seconds'] for record in records):.0f} CPU seconds.",
    )


if __name__ == "__main__":
    run(main)
