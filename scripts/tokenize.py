from faultfirst.files.storage import write_array
from faultfirst.study.datasets.tokens import tokenize
from scripts.job import Job


def main(job: Job) -> None:
    tokens = tokenize(job.array("inputs"), job.json("dataset")["training_rows"], **job.settings)
    write_array(job.output["array"], tokens)
