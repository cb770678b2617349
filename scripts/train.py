from pathlib import Path

from faultfirst.study.training import train
from scripts.job import Job, load_function


def main(job: Job) -> None:
    labels, out = job.array("labels"), Path(job.output["model"])
    facts = train(
        load_function(job.settings["function"]),
        job.array("inputs")[: len(labels)],
        labels,
        len(job.json("dataset")["class_names"]),
        out=out,
        checkpoints=out.parent / "checkpoints" / job.code,
        threads=job.threads,
        **job.settings["training"],
    )
    job.write_facts(**facts)
