"""Runs the examples of docs/extending.md as they are written."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from checkout import Checkout
from conftest import ROOT
from linear_model import save_linear_model
from sklearn.model_selection import train_test_split

from faultfirst.study.plan.settings import merged

PAGE = (ROOT / "docs/extending.md").read_text()


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def checkout_with_examples(folder, *words, **config):
    """With all of the page's files, and those of its pieces of config that hold one of `words`."""
    for example in examples("yaml"):
        if any(word in example for word in words):
            config = merged(yaml.safe_load(example), config)
    for example in examples("python"):
        (folder / example.split()[1]).write_text(example)
    (folder / "my_environment.yaml").write_text("dependencies: [python=3.11, numpy]\n")
    return Checkout(folder, **config)


def test_an_outside_dataset_architecture_noise_encoder_and_ranker(tmp_path):
    checkout = checkout_with_examples(
        tmp_path, ".py:", rows=300, perturbed_models=["digitnet-tflite"]
    )
    subprocess.run([sys.executable, "save_digits.py"], cwd=tmp_path, check=True)
    rankings = checkout.results / "work/rankings/digits-digitnet-tflite-BLUR/0"
    ranking, on_pixels = rankings / "disagreement.npy", rankings / "pricod_raw.npy"

    printed = checkout.snakemake(*(path.relative_to(tmp_path) for path in (ranking, on_pixels)))

    assert re.search(r"networks: .*mlp.*\n.*--config subjects=fashion-mlp-coreml-natural", printed)
    assert np.load(checkout.results / "work/embeddings/digits/raw/BLUR.npy").shape == (90, 64)
    assert sorted(np.load(on_pixels)[0]) == list(range(90))

    def ranked_rows(model):
        folder = checkout.results / "work/predictions/digitnet/0" / model
        rows = np.load(checkout.results / "work/datasets/digits/changed_rows.npy")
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


@pytest.mark.slow
def test_noises_and_attacks_on_an_own_pair(fashion_sample, tmp_path):
    images, labels = fashion_sample["images"][:200], fashion_sample["labels"][:200]
    files = {"inputs": "inputs.npy", "labels": "labels.npy"}
    np.save(tmp_path / "inputs.npy", images[..., None] / np.float32(255))
    np.save(tmp_path / "labels.npy", labels)
    answers_of = {}
    for role, decimals in (("original", 6), ("compressed", 1)):
        files[role] = f"{role}.onnx"
        answers_of[role] = save_linear_model(tmp_path / files[role], fashion_sample, decimals)
    pair = {**files, "perturbations": ["VF", "FGM"], "surrogate": "lenet1"}
    raw = {"images": "my_encoder.py:pixels", "texts": "minilm"}
    checkout = checkout_with_examples(
        tmp_path,
        subjects="own",
        own_subjects={"pair": pair},
        embeddings={"paper": raw, "ours": raw},
    )

    checkout.snakemake("results/quick/work/tidy/rq2/scores.csv", "rq3")

    work = checkout.results / "work"
    order = np.concatenate(train_test_split(np.arange(200), test_size=0.3, random_state=0))
    changed, seen = np.load(work / "datasets/pair/changed_rows.npy"), images[order]
    seen[changed] = seen[changed, ::-1]
    (flipped,) = pd.read_csv(work / "tidy/rq2/subjects.csv").itertuples()
    assert (flipped.subject, flipped.kind, flipped.role) == ("pair-VF", "noise", "own")
    assert flipped.faults == (answers_of["compressed"](seen) != labels[order])[140:].sum()
    assert flipped.changed_accuracy < flipped.changed_accuracy_before
    embedded = np.load(work / "embeddings/pair/paper/VF.npy")
    assert embedded == pytest.approx(seen[changed].reshape(60, -1) / 255, abs=1e-3)
    attacked = np.load(work / "perturbed/pair/FGM.npy")[..., 0].astype(int)
    assert np.abs(attacked - images[order][changed]).max() == 12
    assert "1 own subject" in (checkout.results / "tables/table13.md").read_text()
