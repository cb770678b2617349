import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import ROOT
from release.released import snakemake
from scipy.special import softmax

from benchmarks.run_cost import jobs_of
from faultfirst.core.outputs import Outputs
from faultfirst.study.deployed import labelled_inputs
from faultfirst.study.deployed.trials import one_line_rules, situations, trials
from faultfirst.study.plan.deployed import DeployedJobs
from faultfirst.study.plan.subjects import deployed_subjects
from faultfirst.tasks.single import SINGLE_LABEL

PLAN = yaml.safe_load((ROOT / "resources/deployed.yaml").read_text())
FILES = set(re.findall(r"[\w.-]+\.(?:npz|zip|txt|csv|tflite|h5|onnx)", str(PLAN)))


def test_there_are_forty_subjects_and_a_third_of_the_families_are_for_the_report():
    roles = [family["role"] for family in PLAN["families"].values()]
    assert len([*deployed_subjects({"deployed": PLAN})]) >= 40
    assert roles.count("report") >= len(roles) / 3


def test_the_one_line_rules_worked_by_hand():
    q, p, judge = ([x] for x in ([3.0, 1.0, -1.0], [0.0, 2.0, 0.0], [0.2, 0.5, 0.3]))
    models = {"compressed": Outputs(np.float32(q), SINGLE_LABEL, are_logits=True)}
    models |= {"original": Outputs(np.float32(p), SINGLE_LABEL, are_logits=True)}
    models |= {"judge": Outputs(np.float32(judge), SINGLE_LABEL)}
    rules = {
        name: x[0] for name, x in one_line_rules(situations(models, {})["judges"].rivals).items()
    }
    assert (rules["logit_margin"], rules["original_margin"]) == (-2, 2)
    assert rules["p_norm_2"] == pytest.approx(-2 / 8**0.5)
    assert rules["original_chance"] == pytest.approx(np.log(np.e**2 + 1))
    assert rules["judges_mean"] == pytest.approx(-0.2)
    assert rules["deepgini"] == pytest.approx(1 - (softmax(q) ** 2).sum())


def test_a_trial_ranks_only_the_rows_without_a_label():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=200)
    compressed = Outputs(
        np.float32(2 * np.eye(4)[truth] + rng.normal(size=(200, 4))), SINGLE_LABEL, are_logits=True
    )
    given = {"outputs": situations({"compressed": compressed}, {})["outputs"]}
    runs = [*trials(given, truth, [0, 20, 500])]
    assert {run["labels"] for run, _ in runs} == {"0", "20"}
    orders = [order for run, order in runs if run["labels"] == "20"]
    assert len({frozenset(order) for order in orders}) == 1
    assert (orders[0] >= 0).sum() == 180

    truth[orders[0][:180]] = 0
    again = [order for run, order in trials(given, truth, [20])]
    np.testing.assert_array_equal(again, orders)


def test_typos_keep_each_words_letters():
    data = labelled_inputs.LabelledInputs(np.array(["a rather splendid film"]), np.zeros(1), [])
    (text,) = labelled_inputs.shifted(data, "typos", 1, seed=0).inputs
    assert text != data.inputs[0]
    assert list(map(sorted, text.split())) == list(map(sorted, data.inputs[0].split()))


def test_without_its_data_the_scale_says_where_to_get_it(tmp_path):
    said = snakemake(tmp_path, "-n", config={"scale": "deployed"}, succeeds=False)
    assert "--config data_dir=DIR. docs/study.md says where" in said


def test_subjects_chooses_families(tmp_path):
    for name in FILES:
        (tmp_path / name).touch()
    config = {"scale": "deployed", "data_dir": ".", "subjects": "mnist,qwen*3b"}
    planned = set(
        re.findall(r"work/trials/(\S+)-\w+-\w+\.npy", snakemake(tmp_path, "-n", config=config))
    )
    assert planned == {"mnist", "qwen2.5-3b"}
    said = snakemake(tmp_path, "-n", config=config | {"subjects": "mnst"}, succeeds=False)
    assert "no family matches 'mnst'. Did you mean 'mnist'?" in said
    said = snakemake(tmp_path, "-np", "prefetch", config=config | {"subjects": "resnet18"})
    assert re.search(r"--hub microsoft/resnet-18@\w+ microsoft/resnet-50@\w+ --views photos", said)


def test_a_family_with_its_files_runs_and_the_others_are_skipped(shared, tmp_path):
    (tmp_path / "published").mkdir()
    for name in ("keywords1000.npz", "kws_ref_model.tflite", "kws_ref_model_float32.tflite"):
        (tmp_path / "published" / name).symlink_to(next(shared.glob(f"*/{name}")))
    said = snakemake(tmp_path, config={"scale": "deployed", "data_dir": "published"})
    assert "Skipping mnist: data_dir lacks mnist-12-int8.onnx" in said
    subjects = pd.read_csv(tmp_path / "results/deployed/subjects.csv")
    assert subjects["accuracy"].iloc[0] == pytest.approx(0.902, abs=0.005)
    scores = pd.read_csv(tmp_path / "results/deployed/scores.csv").query("labels == 0")
    apfds = scores.pivot_table("value", ["subject", "metric"], "ranker")
    assert apfds["best_rule"].equals(apfds.drop(columns=["auto", "best_possible"]).max(axis=1))
    report = (tmp_path / "results/deployed/report.md").read_text()
    assert re.search(r"\| keyword\\_spotter \| 0.762 → 0.7", report)
    assert {"predict keyword_spotter", "rank"} < set(jobs_of(tmp_path / "results/deployed").stage)


def test_each_model_of_the_compress_study_is_a_job_and_is_prefetched():
    jobs = DeployedJobs({"deployed": PLAN, "data_dir": "d", "subjects": None}, "work")
    models = PLAN["side_studies"]["compress"]["models"]

    assert len(jobs.side_study_inputs("compress")) == len(models)
    files = jobs.compress_files(SimpleNamespace(model="mlperf_resnet_coreml"))
    assert [Path(file).name for file in files] == ["cifar10.npz", "pretrainedResnet.h5"]
    assert models["vit_tiny_tflite"]["hub"] in jobs.downloads(["compress"])["hub"]
    assert jobs.downloads(["gates"])["hub"] == []
