"""A real run of the whole workflow, on 400 images, and what each kind of edit reruns."""

import copy
import os
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import yaml
from checkout import Checkout
from conftest import ROOT
from sklearn.model_selection import train_test_split

from faultfirst import apfd

ROWS = 400
NATURAL, COREML, ROTATED, ATTACKED = SUBJECTS = [
    "fashion-lenet1-tflite-natural",
    "fashion-lenet1-coreml-natural",
    "fashion-lenet1-tflite-RO",
    "fashion-lenet1-tflite-FGM",
]
RANKERS = yaml.safe_load((ROOT / "config.yaml").read_text())["rankers"]
OUTSIDE_RANKER = """
def score(evidence, *, sign):
    assert (evidence.labels[280:] == -1).all() and (evidence.labels[:280] >= 0).all()
    return sign * evidence.compressed[evidence.ranked].max(axis=1)
"""
CONFIG = {
    "use_sample": False,
    "data_dir": "my data é",
    "subjects": SUBJECTS,
    "datasets": {"fashion": {"surrogate": "lenet1"}},
    "networks": {"lenet1": {"epochs": 8, "optimizer": "adam", "learning_rate": 0.01}},
    "rankers": {
        **{name: {"subjects": []} for name in RANKERS if name != "ats"},
        "pricod": {"settings": {"trees": 10}},
        "second_opinion": {"subjects": [NATURAL, COREML]},
        "mine": {
            "function": "mine.py:score",
            "uses": ["labels"],
            "settings": {"sign": -1},
            "subjects": NATURAL,
        },
    },
    "label_curves": {"rankers": ["second_opinion"], "counts": [0, 50], "draws": 1},
    "importance": {"components": {"images": 10}},
    "coverage": {"seeds": 1},
}


def make_checkout(folder, sample, labels):
    checkout = Checkout(folder, **copy.deepcopy(CONFIG))
    (folder / "mine.py").write_text(OUTSIDE_RANKER)
    (folder / CONFIG["data_dir"]).mkdir()
    arrays = {"images": sample["images"][:ROWS], "labels": labels, "classes": sample["classes"]}
    np.savez(folder / CONFIG["data_dir"] / "fashion.npz", **arrays)
    return checkout


@pytest.fixture(scope="module")
def finished(tmp_path_factory, fashion_sample):
    labels = fashion_sample["labels"][:ROWS]
    checkout = make_checkout(tmp_path_factory.mktemp("a study"), fashion_sample, labels)
    checkout.printed = checkout.snakemake()
    return checkout


@pytest.fixture
def study(finished):
    """The finished run, with its config put back after the test."""
    yield finished
    finished.config = copy.deepcopy(CONFIG)


@contextmanager
def edited(path, old, new):
    source = path.read_text()
    assert old in source
    path.write_text(source.replace(old, new))
    try:
        yield
    finally:
        path.write_text(source)


def work_planned(study):
    """The planned jobs ahead of scoring; whenever there are any, tables must follow."""
    jobs = study.planned_jobs()
    assert not jobs or {"score/all", "tables/ours", "report"} <= jobs
    return {job for job in jobs if not job.startswith(("score", "tables", "report", "coverage"))}


def test_it_ends_with_the_headline_and_the_report(finished):
    assert (finished.results / "headline.txt").read_text() in finished.printed
    assert str(finished.results / "report.html") in finished.printed
    assert len(list(finished.results.glob("tables/table??.*"))) == 19 * 3


def test_scores_follow_from_the_stored_predictions(finished):
    work = finished.results / "work"
    q = np.load(work / "predictions/lenet1/0/tflite/natural.npy")
    q[np.load(work / "datasets/fashion/changed_rows.npy")] = np.load(
        work / "predictions/lenet1/0/tflite/RO.npy"
    )
    q = q[280:].astype(float)
    is_fault = q.argmax(axis=1) != np.load(work / "datasets/fashion/ranked_labels.npy")

    scores = pd.read_csv(finished.results / "scores.csv").query("metric == 'apfd'")
    scores = scores.query("labels == 'all'").set_index(["subject", "ranker"])["value"]
    subjects = pd.read_csv(finished.results / "subjects.csv", index_col="subject")

    expected = apfd(is_fault, order=np.argsort((q**2).sum(axis=1)))
    assert scores[ROTATED, "deepgini"] == pytest.approx(expected, abs=1e-5)
    assert subjects.faults[ROTATED] == is_fault.sum()
    assert scores[NATURAL, "mine"] == scores[NATURAL, "vanillasm"]
    assert subjects.accuracy[NATURAL] > 0.5
    assert subjects.changed_accuracy[ROTATED] < subjects.changed_accuracy_before[ROTATED]
    assert subjects.runtime[NATURAL] != subjects.runtime[COREML]


def test_results_say_what_they_were_made_of(finished):
    provenance = finished.read_json("provenance.json")
    assert provenance["datasets"]["fashion"]["rows"] == ROWS
    assert provenance["datasets"]["fashion"]["subset"]
    assert {"tensorflow", "lightgbm", "torch"} <= provenance["packages"].keys()


def test_a_fresh_run_with_the_ranked_labels_permuted_ranks_alike(
    finished, fashion_sample, tmp_path
):
    labels = fashion_sample["labels"][:ROWS].copy()
    _, ranked = train_test_split(np.arange(ROWS), test_size=0.3, random_state=0)
    labels[ranked] = np.random.default_rng(0).permutation(labels[ranked])
    other = make_checkout(tmp_path, fashion_sample, labels)
    rankings = [
        path.relative_to(finished.folder)
        for kind in ("baselines", "rankings", "label_curves")
        for path in (finished.results / "work" / kind).rglob("*.npy")
        if COREML not in str(path)
    ]

    other.snakemake(*rankings)

    assert len(rankings) == 12
    for ranking in rankings:
        assert (other.folder / ranking).read_bytes() == (finished.folder / ranking).read_bytes()
    held_back = "work/datasets/fashion/ranked_labels.npy"
    assert (np.load(other.results / held_back) != np.load(finished.results / held_back)).any()


def test_nothing_reruns_after_a_touch_a_comment_or_other_cores(study):
    for path in [*study.folder.glob("s*/**/*.py"), *study.folder.glob("my data*/*")]:
        os.utime(path)
    with edited(study.folder / "src/faultfirst/storage.py", '"""Atomic', '# Why.\n"""All atomic'):
        assert not study.planned_jobs("--cores", "1")


def test_a_noise_s_setting_reruns_its_subjects(study):
    study.config["noises"] = {"RO": {"settings": {"degrees": 10}}}
    assert work_planned(study) == {
        "add_noise/fashion/RO",
        "embed/fashion/paper/RO",
        "predict/lenet1/0/original/RO",
        "predict/lenet1/0/tflite/RO",
        "deviation/lenet1/0/tflite/RO",
        f"rank_baselines/{ROTATED}/0",
        f"rank/{ROTATED}/0/ats",
        f"rank/{ROTATED}/0/pricod",
    }


def test_a_lightgbm_setting_reruns_pricod(study):
    study.config["rankers"]["pricod"]["settings"]["trees"] = 11
    assert work_planned(study) == {f"rank/{subject}/0/pricod" for subject in SUBJECTS}


def test_a_ranker_s_code_reruns_that_ranker(study):
    with edited(study.folder / "mine.py", "sign * ", "2 * sign * "):
        assert work_planned(study) == {f"rank/{NATURAL}/0/mine"}


def test_a_new_ranker_runs_its_own_jobs(study):
    study.config["rankers"]["again"] = {"like": "pricod", "subjects": ATTACKED}
    assert work_planned(study) == {f"rank/{ATTACKED}/0/again"}


def test_the_deviation_code_reruns_what_uses_it(study):
    path = study.folder / "src/faultfirst/features/deviation.py"
    with edited(path, "import numpy as np\n", "import numpy as np\n\nnp.seterr(all='warn')\n"):
        planned = work_planned(study)
    assert planned == {
        *(f"deviation/lenet1/0/{'/'.join(subject.split('-')[2:])}" for subject in SUBJECTS),
        *(f"rank/{subject}/0/pricod" for subject in SUBJECTS),
        *(f"feature_importance/{subject}/0" for subject in (NATURAL, COREML)),
    }
