from pathlib import Path

from faultfirst.files.storage import read_json
from faultfirst.study.coverage.page import write_coverage
from faultfirst.study.coverage.results import CoverageResults
from scripts.job import Job


def main(job: Job) -> None:
    moons = job.json("moons")
    subjects = [read_json(path) for path in job.input.get("subjects", [])]
    results = CoverageResults(
        job.settings["scale"], job.settings["coverage"], moons["seeds"], subjects
    )
    made_by = moons["made_by"]
    packages = ", ".join(f"{name} {version}" for name, version in made_by["packages"].items())
    seconds = sum(record["seconds"] for record in [moons, *subjects])
    write_coverage(
        results,
        published=Path(job.context["published"]),
        folder=Path(job.output["report"]).parent,
        facts=f"Commit {made_by['commit']}, on {made_by['platform']} with {packages}. "
        f"The analyses took {seconds:.0f} CPU seconds.",
    )
