from pathlib import Path

import numpy as np

from faultfirst.files.storage import write_array, write_json
from faultfirst.gathering.sources import Sources
from faultfirst.study.own_subjects import embed_own_inputs, load_own_subject
from scripts.job import Job


def main(job: Job) -> None:
    entry = dict(job.context["entry"])
    preprocessing = [entry.pop("preprocessing", None), {"pixels": entry.pop("pixels", None)}]
    cache = Path(job.output["facts"]).with_name("cache")
    sources = Sources(**entry, preprocessing=preprocessing, cache=cache, threads=job.threads)
    subject = load_own_subject(sources)
    pool, rows = subject.pool, subject.rows

    write_array(job.output["training_labels"], pool.labels[subject.training])
    write_array(job.output["ranked_labels"], pool.labels[subject.ranked])
    for name in ("duplicates", "official_test"):
        write_array(job.output[name], np.zeros(len(subject.ranked), bool))
    for outputs in pool.outputs:
        array, facts = job.output[outputs.name]
        write_array(array, outputs.probabilities[rows])
        write_json(facts, {"runtime": outputs.runtime})
    for name, encoders in job.settings["embeddings"].items():
        array, facts = job.output[f"embedding_{name}"]
        embeddings, seconds = embed_own_inputs(sources, encoders)
        write_array(array, embeddings[rows])
        write_json(facts, {"seconds": seconds})
    job.write_facts(
        class_names=[pool.classes.name(number) for number in range(pool.classes.count)],
        training_rows=len(subject.training),
        ranked_rows=len(subject.ranked),
        available_rows=len(rows),
        files=job.settings["checksums"],
        network_saw_training_rows=False,
    )
