"""Runs a user's pair of models and the --embeddings' encoders, and stores under --work what the
rankers read. The files are any that `faultfirst rank` takes, and their --checksums are recorded.
"""

from pathlib import Path

import numpy as np

from faultfirst.files.storage import write_array, write_json
from faultfirst.gathering.sources import Sources
from faultfirst.study.own_subjects import embed_own_inputs, load_own_subject
from faultfirst.study.plan.subjects import own_subject
from faultfirst.study.plan.work import SubjectFiles
from scripts.step import Facts, run


def main(
    name: str,
    *,
    original: str,
    compressed: str,
    inputs: str,
    labels: str,
    preprocessing: str | None = None,
    pixels: str | None = None,
    embeddings: dict[str, dict[str, str]],
    checksums: dict[str, str],
    work: str,
    threads: int = 1,
    out: Path,
) -> Facts:
    sources = Sources(
        original=original,
        compressed=compressed,
        inputs=inputs,
        labels=labels,
        preprocessing=[preprocessing, {"pixels": pixels}],
        cache=out.with_name("cache"),
        threads=threads,
    )
    subject, files = load_own_subject(sources), SubjectFiles(work, own_subject(name))
    pool, rows = subject.pool, subject.rows

    write_array(files.of_dataset("training_labels.npy"), pool.labels[subject.training])
    write_array(files.of_dataset("ranked_labels.npy"), pool.labels[subject.ranked])
    for marks in ("duplicates.npy", "official_test.npy"):
        write_array(files.of_dataset(marks), np.zeros(len(subject.ranked), bool))
    for outputs in pool.outputs:
        (path,) = files.predictions("original" if outputs.role == "original" else "own")
        write_array(path, outputs.probabilities[rows])
        write_json(Path(path).with_suffix(".json"), {"runtime": outputs.runtime})
    for embedding, encoders in embeddings.items():
        vectors, seconds = embed_own_inputs(sources, encoders)
        (path,) = files.embeddings(embedding)
        write_array(path, vectors[rows])
        write_json(Path(path).with_suffix(".json"), {"seconds": seconds})
    return {
        "class_names": [pool.classes.name(number) for number in range(pool.classes.count)],
        "training_rows": len(subject.training),
        "ranked_rows": len(subject.ranked),
        "available_rows": len(rows),
        "files": checksums,
        "network_saw_training_rows": False,
    }


if __name__ == "__main__":
    run(main)
