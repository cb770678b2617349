from pathlib import Path

from faultfirst.study.report.files import write_group
from faultfirst.study.tables.published import Published
from faultfirst.study.tables.results import Results
from scripts.job import Job


def main(job: Job) -> None:
    results = Results(Path(job.input["scores"]).parent)
    published = Published(job.context["published"])
    write_group(job.settings["group"], results, published, Path(job.context["folder"]))
