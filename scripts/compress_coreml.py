from pathlib import Path

from faultfirst.study.compression.coreml import compress
from scripts.job import Job


def main(job: Job) -> None:
    job.write_facts(**compress(Path(job.input["model"]), Path(job.output["model"])))
