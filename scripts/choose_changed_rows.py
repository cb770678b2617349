from faultfirst.files.storage import write_array
from faultfirst.study.changed_rows import choose_changed_rows
from scripts.job import Job


def main(job: Job) -> None:
    write_array(job.output["array"], choose_changed_rows(len(job.array("inputs")), **job.settings))
