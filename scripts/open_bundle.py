from pathlib import Path

from faultfirst.files.storage import atomic_path
from faultfirst.study.bundle import copy_out
from scripts.job import Job


def main(job: Job) -> None:
    for name in job.settings["files"]:
        with atomic_path(Path(job.context["work"], name)) as partial:
            copy_out(Path(job.context["bundle"]), name, partial)
