import shutil
from pathlib import Path

from faultfirst.files.storage import write_array
from faultfirst.study.pieces import in_pieces
from scripts.job import Job, load_function


def main(job: Job) -> None:
    encode = load_function(job.settings["function"])(job.threads)
    pieces = Path(job.output["array"]).with_suffix(".pieces")
    embeddings, seconds = in_pieces(encode, job.array("inputs"), folder=pieces, recipe=job.recipe)
    write_array(job.output["array"], embeddings)
    job.write_facts(seconds=seconds)
    shutil.rmtree(pieces)
