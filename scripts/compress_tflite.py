from pathlib import Path

from faultfirst.study.compression.tflite import compress
from scripts.job import Job


def main(job: Job) -> None:
    facts = compress(
        Path(job.input["model"]),
        Path(job.output["model"]),
        calibration=job.array("inputs")[: job.json("dataset")["training_rows"]],
        mode=job.settings["mode"],
    )
    job.write_facts(**facts)
