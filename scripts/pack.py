from pathlib import Path

from faultfirst.study.parcels import pack
from scripts.job import Job


def main(job: Job) -> None:
    pack(Path(job.output["parcel"]), job.input["files"])
