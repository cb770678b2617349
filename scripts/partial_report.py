from pathlib import Path

from faultfirst.files.storage import write_text
from faultfirst.study.report.files import write_group
from faultfirst.study.report.page import study_page
from faultfirst.study.tables.catalogue import TABLES
from faultfirst.study.tables.published import Published
from faultfirst.study.tables.results import Results
from scripts import score
from scripts.job import Job


def main(job: Job) -> None:
    score.main(job)
    folder = Path(job.output["report"]).parent
    results, published = Results(folder), Published(job.context["published"])
    for group in TABLES:
        write_group(group, results, published, folder)
    write_text(job.output["report"], study_page(results, published))
