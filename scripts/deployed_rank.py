"""Ranks one family's subjects with `auto` and its rivals, and scores the orders."""

from pathlib import Path

import pandas as pd

from faultfirst.files.storage import write_text
from faultfirst.study.deployed.files import read_arrays, read_outputs, read_test_set
from faultfirst.study.deployed.plan import ORIGINAL, Plan
from faultfirst.study.deployed.situations import situations
from faultfirst.study.deployed.trials import Trials
from scripts.step import Facts, run


def main(family: str, *, plan: Path, work: Path, out: Path) -> Facts:
    planned, subjects = Plan(plan), []
    trials, test_set = Trials(planned.label_counts), planned.test_set(family)
    for subject in planned.subjects(family):
        parts = planned.outputs(subject).items()
        models = {part: read_outputs(work / f"outputs/{name}.npz") for part, name in parts}
        truth = read_test_set(work / f"inputs/{test_set}/{subject.shift}.npz").labels
        views = read_arrays(work / f"views/{test_set}/{subject.shift}.npz")
        trials.add(subject.name, situations(models, views), truth)
        right = {name: x.task.is_right(x.answers, truth).mean() for name, x in models.items()}
        subjects.append(
            {"subject": subject.name, **subject._asdict(), "test_set": test_set}
            | {"inputs": len(truth), "accuracy": right["compressed"]}
            | {"original_accuracy": right.get(ORIGINAL), "runtime": models["compressed"].runtime}
        )
    write_text(out, pd.DataFrame(trials.rows()).to_csv(index=False))
    return {"role": planned.families[family]["role"], "subjects": subjects}


if __name__ == "__main__":
    run(main)
