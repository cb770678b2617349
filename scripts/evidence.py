"""Assembles a job's input files into what a ranker may know."""

import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.pool import Pool
from faultfirst.core.task import UNLABELLED
from faultfirst.rankers.evidence import Evidence
from faultfirst.study.changed_rows import read_rows
from scripts.job import Job


def read_evidence(job: Job) -> Evidence:
    """The training rows, then the ranked rows; without training labels, the ranked rows alone."""
    dataset = job.json("dataset")
    training_rows = dataset["training_rows"]
    first_row = 0 if "training_labels" in job.input else training_rows
    first_changed = training_rows if job.settings.get("ranker_training") == "clean" else 0

    def rows_of(name: str) -> Array:
        whole = read_rows(job.input[name], job.input.get("changed_rows"), from_row=first_changed)
        return np.asarray(whole[first_row:])

    labels = np.full(training_rows + dataset["ranked_rows"] - first_row, UNLABELLED)
    if "training_labels" in job.input:
        labels[:training_rows] = job.array("training_labels")
    pool = Pool.of(
        rows_of("compressed"),
        rows_of("original") if "original" in job.input else None,
        labels=labels,
        embeddings=rows_of("embeddings") if "embeddings" in job.input else None,
        seen_in_training=(labels != UNLABELLED) & dataset["network_saw_training_rows"],
    )
    deviation = rows_of("deviation") if "deviation" in job.input else None
    return Evidence(pool, deviation=deviation, seed=job.settings["seed"], threads=job.threads)
