from pathlib import Path

from faultfirst.files.storage import write_text
from faultfirst.study.report.page import headline_text, study_page
from faultfirst.study.tables.published import Published
from faultfirst.study.tables.results import Results
from scripts.job import Job


def main(job: Job) -> None:
    results = Results(Path(job.input["scores"]).parent)
    published = Published(job.context["published"])
    write_text(job.output["report"], study_page(results, published))
    write_text(job.output["headline"], headline_text(results, published))
