from pathlib import Path

from faultfirst.study.datasets.download import download
from scripts.job import Job


def main(job: Job) -> None:
    download(job.settings["url"], Path(job.output["file"]), job.settings["checksum"])
