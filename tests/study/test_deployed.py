import re

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from release.released import snakemake
from scipy.special import softmax

from benchmarks.run_cost import jobs_of
from faultfirst.core.outputs import Outputs
from faultfirst.study.deployed import labelled_inputs
from faultfirst.study.deployed.one_line_rules import one_line_rules
from faultfirst.study.deployed.plan import Plan
from faultfirst.study.deployed.situations import situations
from faultfirst.study.deployed.trials import Trials

PLAN = Plan(ROOT / "resources/deployed.yaml")


def test_there_are_forty_subjects_and_a_third_of_the_families_are_for_the_report():
    roles = [family["role"] for family in PLAN.families.values()]
    assert sum(len(PLAN.subjects(family)) for family in PLAN.families) >= 40
    assert roles.count("report") >= len(roles) / 3


def test_the_one_line_rules_worked_by_hand():
    q, p, judge = ([x] for x in ([3.0, 1.0, -1.0], [0.0, 2.0, 0.0], [0.2, 0.5, 0.3]))
    models = {"compressed": Outputs(np.float32(q), are_logits=True)}
    models |= {"original": Outputs(np.float32(p), are_logits=True)}
    models |= {"judge": Outputs(np.float32(judge))}
    rules = {
        name: x[0] for name, x in one_line_rules(situations(models, {})["judges"].rivals).items()
    }
    assert (rules["logit_margin"], rules["original_margin"]) == (-2, 2)
    assert rules["p_norm_2"] == pytest.approx(-2 / 8**0.5)
    assert rules["original_chance"] == pytest.approx(np.log(np.e**2 + 1))
    assert rules["judges_mean"] == pytest.approx(-0.2)
    assert rules["deepgini"] == pytest.approx(1 - (softmax(q) ** 2).sum())


def test_a_trial_scores_only_the_rows_without_a_label():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=200)
    logits = np.float32(2 * np.eye(4)[truth] + rng.normal(size=(200, 4)))
    trials, compressed = Trials([0, 20, 500]), Outputs(logits, are_logits=True)
    trials.add("toy", {"outputs": situations({"compressed": compressed}, {})["outputs"]}, truth)
    rows = pd.DataFrame(trials.rows()).query("subject == 'toy'")
    assert rows["inputs"].tolist() == [200, 180]
    assert rows["faults"].iloc[0] == (logits.argmax(axis=1) != truth).sum()
    assert (rows["best_rule"] >= rows["deepgini"]).all()
    assert ((rows["low"] <= rows["gain"]) & (rows["gain"] <= rows["high"])).all()


def test_typos_keep_each_words_letters():
    data = labelled_inputs.LabelledInputs(np.array(["a rather splendid film"]), np.zeros(1), [])
    (text,) = labelled_inputs.shifted(data, "typos", 1, seed=0).inputs
    assert text != data.inputs[0]
    assert list(map(sorted, text.split())) == list(map(sorted, data.inputs[0].split()))


def test_without_its_data_the_scale_says_where_to_get_it(tmp_path):
    said = snakemake(tmp_path, "-n", config={"scale": "deployed"}, succeeds=False)
    assert "--config data_dir=DIR. docs/deployed.md says where" in said


def test_subjects_chooses_families(tmp_path):
    for name in set().union(*PLAN.needs.values()):
        (tmp_path / name).touch()
    config = {"scale": "deployed", "data_dir": ".", "subjects": "mnist,qwen*3b"}
    planned = set(re.findall(r"work/scores/(\S+)\.csv", snakemake(tmp_path, "-n", config=config)))
    assert planned == {"mnist", "qwen2.5-3b"}
    said = snakemake(tmp_path, "-n", config=config | {"subjects": "mnist-*"}, succeeds=False)
    assert "none matches 'mnist-*'. Did you mean 'mnist'?" in said


@pytest.mark.slow
def test_a_family_with_its_files_runs_and_the_others_are_skipped(shared, tmp_path):
    (tmp_path / "published").mkdir()
    for name in PLAN.published_files("keyword_spotter"):
        (tmp_path / "published" / name).symlink_to(next(shared.glob(f"*/{name}")))
    said = snakemake(tmp_path, config={"scale": "deployed", "data_dir": "published"})
    assert "Skipping mnist: data_dir lacks mnist-12-int8.onnx" in said
    subjects = pd.read_csv(tmp_path / "results/deployed/subjects.csv")
    assert subjects["accuracy"].iloc[0] == pytest.approx(0.902, abs=0.005)
    assert (
        "| keyword_spotter | and the original |"
        in (tmp_path / "results/deployed/report.md").read_text()
    )
    assert {"predict keyword_spotter", "rank"} < set(jobs_of(tmp_path / "results/deployed").stage)
