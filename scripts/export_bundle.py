import os
from pathlib import Path

from faultfirst.files.storage import atomic_path
from faultfirst.study.bundle import write_bundle
from scripts.job import Job


def main(job: Job) -> None:
    work = job.context["work"]
    files = {Path(path).relative_to(work).as_posix(): path for path in job.input["files"]}
    manifest = {**job.settings, "commit": os.environ["FAULTFIRST_COMMIT"]}
    with atomic_path(job.output["bundle"]) as partial:
        write_bundle(partial, manifest, files)
