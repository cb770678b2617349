"""Runs the examples of docs/extending.md as they are written."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from checkout import Checkout
from conftest import ROOT

from faultfirst.study.plan.settings import merged

PAGE = (ROOT / "docs/extending.md").read_text()


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_an_outside_architecture_noise_and_ranker(tmp_path):
    config = {"rows": 300, "perturbed_models": ["mlp-tflite"]}
    for example in examples("yaml")[:3]:
        config = merged(config, yaml.safe_load(example))
    checkout = Checkout(tmp_path, **config)
    (tmp_path / "mine.py").write_text("\n".join(examples("python")))
    (tmp_path / "my_environment.yaml").write_text("dependencies: [python=3.11, numpy]\n")
    ranking = checkout.results / "work/rankings/fashion-mlp-tflite-BLUR/0/disagreement.npy"

    checkout.snakemake(ranking.relative_to(tmp_path))

    def ranked_rows(model):
        folder = checkout.results / "work/predictions/mlp/0" / model
        rows = np.load(checkout.results / "work/datasets/fashion/changed_rows.npy")
        probabilities = np.load(folder / "natural.npy")
        probabilities[rows] = np.load(folder / "BLUR.npy")
        return probabilities[210:]

    distances = np.abs(ranked_rows("original") - ranked_rows("tflite")).sum(axis=1)
    assert distances.max() > 0
    assert distances[np.load(ranking)[0]].tolist() == sorted(distances, reverse=True)


def test_an_own_pair_of_models(fashion_sample, tmp_path):
    files = {name: f"{name}.npy" for name in ("original", "compressed", "inputs")}
    checkout = Checkout(
        tmp_path, subjects="own", own_subjects={"pair": {**files, "labels": "labels.csv"}}
    )
    labels = fashion_sample["labels"][:130]
    original = 0.05 + 0.5 * np.eye(10)[labels]
    compressed = np.where(labels[:, None] == 0, np.eye(10)[1] * 0.1 + 0.09, original)
    for name, array in zip(
        files, (original, compressed, fashion_sample["images"][:130]), strict=True
    ):
        np.save(tmp_path / files[name], array)
    pd.DataFrame({"id": range(120), "label": labels[:120]}).to_csv(tmp_path / "labels.csv")

    assert "feature_importance/pair/0" in checkout.planned_jobs()
    checkout.snakemake("rq1", "results/quick/work/importance/pair/0.json")

    (subject,) = pd.read_csv(checkout.results / "work/tidy/rq1/subjects.csv").itertuples()
    assert (subject.training_rows, subject.ranked_rows, subject.original_accuracy) == (84, 36, 1)
    assert subject.faults + subject.training_faults == (labels[:120] == 0).sum()
    table = pd.read_csv(checkout.results / "work/tidy/rq1/scores.csv").set_index(
        ["ranker", "metric"]
    )
    assert table.value["deepgini", "apfd"] == pytest.approx(subject.best_apfd)
    assert "pair" in (checkout.results / "tables/table03.md").read_text()
