import sys
from pathlib import Path

import numpy as np

from faultfirst.core.outputs import Outputs
from faultfirst.files.storage import write_array
from faultfirst.study.datasets.scaling import network_inputs
from scripts.job import Job, load_function

_ROWS_A_BATCH = 4096


def main(job: Job) -> None:
    load = load_function(job.settings["function"])
    model = load(Path(job.input["model"]), threads=job.threads, **job.settings["options"])
    inputs = job.array("inputs")
    outputs = []
    for start in range(0, len(inputs), _ROWS_A_BATCH):
        batch = np.array(inputs[start : start + _ROWS_A_BATCH])
        outputs.append(model.run(network_inputs(batch)))
        print(f"{start + len(batch):,} of {len(inputs):,} rows", file=sys.stderr)
    probabilities = Outputs.from_raw(
        np.concatenate(outputs), source=job.input["model"]
    ).probabilities
    write_array(job.output["array"], probabilities)
    job.write_facts(runtime=model.runtime)
