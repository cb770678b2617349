import sys

import numpy as np

from faultfirst.files.storage import facts_of, write_array
from faultfirst.study.ranking_runs import label_draws, run_ranker
from scripts.evidence import read_evidence
from scripts.job import Job, load_function


def main(job: Job) -> None:
    evidence = read_evidence(job)
    orders, runs = [], []
    for name, address in job.settings["functions"].items():
        draws = label_draws(evidence, job.settings.get("counts"), job.settings.get("draws", 1))
        for labels, draw, known in draws:
            print(f"{name} with {labels} labels, draw {draw}", file=sys.stderr)
            order, facts = run_ranker(
                load_function(address), known, job.settings.get("options", {})
            )
            orders.append(order)
            runs.append({"ranker": name, "labels": labels, "draw": draw, **facts})
    write_array(job.output["array"], np.array(orders, np.int32))
    job.write_facts(runs=runs, feature_seconds=_feature_seconds(job))


def _feature_seconds(job: Job) -> float:
    paths = [*job.input.get("deviation", []), *job.input.get("embeddings", [])]
    return sum(facts_of(path)["seconds"] for path in paths)
