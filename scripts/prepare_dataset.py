from pathlib import Path

import numpy as np

from faultfirst.core.errors import FaultfirstError
from faultfirst.files.storage import write_array
from faultfirst.study.datasets.readers import read_dataset
from faultfirst.study.datasets.splitting import repeats_training_row, split_rows
from scripts.job import Job, load_function


def main(job: Job) -> None:
    paths = [Path(path) for path in job.context["paths"]]
    dataset = read_dataset(load_function(job.settings["function"]), paths)
    available = len(dataset.labels)
    if available < job.context["least_rows"]:
        raise FaultfirstError(
            f"{paths[0]} holds {available:,} of the dataset's {job.context['least_rows']:,} rows. "
            "Supply the whole dataset, or pass `--config accept_subsets=True` to go on with "
            "results that are labelled as a subset's."
        )
    training, ranked = split_rows(available, limit=job.settings["rows"], seed=job.settings["seed"])
    labels = dataset.labels.astype(np.int64)
    duplicates = repeats_training_row(dataset.inputs[ranked], dataset.inputs[training])

    write_array(job.output["inputs"], dataset.inputs[np.concatenate([training, ranked])])
    write_array(job.output["training_labels"], labels[training])
    write_array(job.output["ranked_labels"], labels[ranked])
    write_array(job.output["duplicates"], duplicates)
    write_array(job.output["official_test"], dataset.is_official_test[ranked])
    job.write_facts(
        class_names=dataset.class_names,
        training_rows=len(training),
        ranked_rows=len(ranked),
        available_rows=available,
        files=dict(zip((path.name for path in paths), job.settings["checksums"], strict=True)),
        network_saw_training_rows=True,
    )
