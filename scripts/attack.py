from pathlib import Path

import keras
import numpy as np

from faultfirst.files.storage import write_array
from faultfirst.study.backend import make_repeatable, predictor
from scripts.job import Job, load_function


def main(job: Job) -> None:
    make_repeatable(job.settings["seed"], job.threads)
    surrogate = keras.saving.load_model(Path(job.input["surrogate"]), compile=False)
    images = job.array("inputs")
    clean = images[job.array("changed_rows")]
    attacked = load_function(job.settings["function"])(
        clean,
        surrogate=surrogate,
        training_images=images[: job.json("dataset")["training_rows"]],
        seed=job.settings["seed"],
        **job.settings["options"],
    )
    write_array(job.output["array"], attacked)
    predict = predictor(surrogate)
    job.write_facts(attack_success=float(np.mean(predict(clean) != predict(attacked))))
