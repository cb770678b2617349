import numpy as np
import pytest
from evidence_of import evidence_of
from rankers.probabilities import random_probabilities, unlabelled
from scipy import stats

from faultfirst import FaultfirstError
from faultfirst.core.task import UNLABELLED
from faultfirst.rankers.evidence import order_by
from faultfirst.rankers.registry import find_ranker, ranker_names

BASELINES = ["random", "deepgini", "vanillasm", "pcs", "entropy", "margin", "lc", "ats"]
ONE_HOT, UNEVEN, CONSTANT = [0, 0, 1, 0], [0.5, 0.25, 0.25, 0], [0.25] * 4


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("deepgini", [0, 0.625, 0.75]),
        ("vanillasm", [0, 0.5, 0.75]),
        ("pcs", [0, 0.75, 1]),
        ("entropy", [0, 1.5 * np.log(2), 2 * np.log(2)]),
    ],
)
def test_uncertainty_by_hand(name, expected):
    assert find_ranker(name)(unlabelled([ONE_HOT, UNEVEN, CONSTANT])) == pytest.approx(expected)


def test_entropy_equals_scipy():
    q = random_probabilities(50, 10)
    assert find_ranker("entropy")(unlabelled(q)) == pytest.approx(stats.entropy(q, axis=1), 1e-5)


@pytest.mark.parametrize("name", ["deepgini", "vanillasm", "pcs", "entropy"])
def test_with_two_classes_the_nearest_to_one_half_goes_first(name):
    q = [[0.9, 0.1], [0.45, 0.55], [0.0, 1.0], [0.3, 0.7]]
    assert order_by(find_ranker(name)(unlabelled(q)), seed=0).tolist() == [1, 3, 0, 2]


@pytest.mark.parametrize("count", [0, 1, 2, 5000])
@pytest.mark.parametrize("distinct", [1, 7, 3000, 10**9])
def test_ties_keep_the_order_of_the_seeded_shuffle(count, distinct):
    scores = np.random.default_rng(1).integers(distinct, size=count).astype(float)
    scores[5::100], scores[6::100], scores[7::100], scores[8::100] = np.inf, -np.inf, -0.0, np.nan
    shuffled = np.random.default_rng(3).permutation(count)
    expected = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    assert order_by(scores, seed=3).tolist() == expected.tolist()


@pytest.mark.parametrize("name", BASELINES)
def test_labelled_rows_are_left_out(name):
    q = random_probabilities(30, 4)
    labels = np.where(np.arange(30) % 3, UNLABELLED, 1)
    scores = find_ranker(name)(evidence_of(compressed=q, labels=labels))
    np.testing.assert_array_equal(scores, find_ranker(name)(unlabelled(q[labels == UNLABELLED])))


def test_random_follows_its_seed():
    first, again, other = (
        find_ranker("random")(unlabelled([UNEVEN] * 20, seed=seed)).tolist() for seed in (1, 1, 2)
    )
    assert first == again != other


def test_ties_break_by_the_seed_and_not_by_file_order():
    scores = np.repeat([0.0, 1.0], 50)
    first, again, other = (order_by(scores, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert sorted(first[:50]) == list(range(50, 100)) != first[:50]


def test_the_registry_knows_rankers_and_aliases_but_no_helpers():
    assert {*BASELINES, "pricod"} <= set(ranker_names())
    assert not {"evidence", "registry", "__init__"} & set(ranker_names())
    assert find_ranker("margin") is find_ranker("pcs")
    assert find_ranker("lc") is find_ranker("vanillasm")


def test_a_misspelt_ranker_gets_a_suggestion():
    with pytest.raises(FaultfirstError, match="Did you mean 'deepgini'"):
        find_ranker("DeepGinny")
