import time
from typing import Any

from faultfirst.analyses.coverage.embedding import as_points
from faultfirst.analyses.coverage.trust import Sample
from faultfirst.core.arrays import Array
from faultfirst.core.task import ONE_CLASS
from faultfirst.files.storage import facts_of
from faultfirst.report.page import png_data_uri
from faultfirst.study.coverage.compression import changes_by_class, largest_opened
from faultfirst.study.coverage.usefulness import choose_by_holes, compare_choices
from scripts.job import Job


def main(job: Job) -> None:
    began = time.process_time()
    dataset, labels = job.json("dataset"), job.array("ranked_labels")
    training, ranked = slice(dataset["training_rows"]), slice(dataset["training_rows"], None)
    points, compressed = as_points(job.array("embeddings")), job.array("compressed")
    in_hand, pool = (Sample(points[rows], compressed[rows]) for rows in (training, ranked))

    changes: list[dict[str, Any]] = []
    choices: list[dict[str, Any]] = []
    for alpha in job.settings["alphas"]:
        changes += changes_by_class(pool, job.array("original")[ranked], alpha)
        chosen = choose_by_holes(in_hand, pool, alpha, job.settings["share"])
        evidence = job.array("ranking")[0], pool.probabilities, labels
        choices += compare_choices(chosen, *evidence, alpha=alpha, seed=job.settings["seed"])

    example = largest_opened(changes) if "inputs" in job.input else None
    if example:
        inputs = job.array("inputs")[ranked]
        rows = [*example["cycle"], *example["lost_rows"]]
        example["previews"] = {row: _preview(inputs[row]) for row in rows}
    job.write_facts(
        **job.settings["names"],
        data=_data_used(job.settings["title"], len(points), job.settings["full_rows"]),
        runtime=facts_of(job.input["compressed"])["runtime"],
        class_names=dataset["class_names"],
        accuracy=float(ONE_CLASS.is_right(ONE_CLASS.answers(pool.probabilities), labels).mean()),
        changes=changes,
        choices=choices,
        example=example,
        seconds=time.process_time() - began,
    )


def _preview(one_input: Array) -> dict[str, str]:
    return {"image": png_data_uri(one_input)} if one_input.ndim else {"text": str(one_input)}


def _data_used(title: str, rows: int, full_rows: int) -> str:
    return (
        f"{title}, all {rows:,} rows"
        if rows >= full_rows
        else f"{title}, {rows:,} of {full_rows:,} rows"
    )
