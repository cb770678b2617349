import numpy as np
import pandas as pd
import pytest
from scipy import stats

from faultfirst import apfd
from faultfirst.study.scoring.tidy import replicates
from faultfirst.study.tables.contrasts import Contrast
from faultfirst.study.tables.statistics import holm, vargha_delaney, wilcoxon


def contrast(runs, **more):
    """`runs` has a list of differences, one a seed, for each `dataset-network-anything`."""
    subjects = pd.DataFrame({"subject": list(runs), "faults": 100, "role": "", "kind": ""})
    subjects[["dataset", "network"]] = [name.split("-")[:2] for name in runs]
    values = {(name, seed): x for name in runs for seed, x in enumerate(runs[name])}
    return Contrast("rival", subjects, pd.Series(values).rename_axis(["subject", "repeat"]), **more)


def test_one_network_s_seeds_give_student_s_interval():
    expected = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    twins = contrast({"d-a-tflite": [0, 2, 5], "d-a-coreml": [2, 2, 7]})
    assert twins.here.bounds() == pytest.approx(tuple(expected))


def test_two_networks_seeds_give_welch_s_interval():
    first, second = np.array([1, 2, 6]), np.array([0, 1, 1, 2])
    expected = stats.ttest_ind(first / 2, -second / 2, equal_var=False).confidence_interval()
    assert contrast({"d-a": first, "e-b": second}).here.bounds() == pytest.approx(tuple(expected))


def test_a_network_trained_once_takes_its_seed_s_effect_from_elsewhere():
    once = {"d-a": [5], "d-b": [9]}
    assert contrast(once).here.error == pytest.approx(2)  # The two stand in for seeds.
    natural = contrast({"d-a": [1, 2, 3], "d-b": [7, 8, 9]})
    estimate = contrast(once, natural=lambda: natural).here
    assert (estimate.error, estimate.freedom) == pytest.approx((0.5**0.5, 4))
    assert "one training of one network" in contrast({"d-a": [5]}).here.obstacle


def test_values_that_agree_by_luck_give_no_interval():
    tenths = contrast({"d-a": [0.1], "d-b": [0.1], "e-c": [0.1]}, is_coarse=True)
    assert "the same value" in tenths.here.obstacle
    assert "the same value" in tenths.across.obstacle


def test_across_datasets_each_counts_once():
    runs = {"d-a": [0], "d-b": [2], "e-c": [2], "f-d": [6]}
    expected = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    assert contrast(runs).across.bounds() == pytest.approx(tuple(expected))


def test_the_jackknife_tells_how_a_lead_varies_with_the_rows():
    """Twins share their rows, so a second one adds no certainty."""
    rng, leads, errors = np.random.default_rng(0), [], []
    for _ in range(60):
        doubt = rng.normal(size=1000)
        is_fault = doubt + rng.normal(size=1000) > 1
        better, worse = np.argsort(-doubt), np.argsort(-doubt - rng.normal(size=1000))
        leads.append(apfd(is_fault, order=better) - apfd(is_fault, order=worse))
        row = np.subtract(*(replicates(apfd, is_fault, [x]) for x in (better, worse)))
        same = {"d-a-tflite": [leads[-1]] * 2, "d-a-coreml": [leads[-1]] * 2}
        errors.append(contrast(same, replicates=np.array([row] * 4)).here.error)
    assert np.mean(errors) == pytest.approx(np.std(leads), rel=0.2)


def test_tests_and_effect_sizes_by_hand():
    assert wilcoxon(pd.Series([1, 2, 3, 4, 5.0])) == pytest.approx(2 / 32)
    assert wilcoxon(pd.Series([0.0, 0.0])) == 1
    assert holm(pd.Series([0.04, 0.01, 0.03])).tolist() == pytest.approx([0.06, 0.03, 0.06])
    assert vargha_delaney(pd.Series([2, 3]), pd.Series([1, 2])) == 3.5 / 4
