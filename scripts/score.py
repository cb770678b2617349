import os

import numpy as np

from faultfirst.files.storage import atomic_path, write_json, write_text
from faultfirst.study.scoring.outcome import Outcome
from faultfirst.study.scoring.provenance import provenance
from faultfirst.study.scoring.tidy import sample_images, tidy_tables
from scripts.job import Job


def main(job: Job) -> None:
    outcomes = [Outcome(**subject) for subject in job.context["subjects"]]
    for name, table in tidy_tables(outcomes).items():
        write_text(job.output[name], table.to_csv(index=False, float_format="%.6g"))
    with atomic_path(job.output["samples"]) as partial:
        np.savez_compressed(partial, allow_pickle=False, **sample_images(outcomes))
    record = provenance(
        outcomes,
        config=job.context["config"],
        commit=os.environ["FAULTFIRST_COMMIT"],
        study_subjects=job.context["study_subjects"],
        missing=job.context.get("missing", []),
        bundle=job.context["bundle"],
    )
    write_json(job.output["provenance"], record)
