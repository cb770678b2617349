"""The promise: at most 5% wrong verdicts and recommendations, at any stopping time."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultfirst.compare.decision import ComparisonGate, Measures
from faultfirst.core.ids import Ids
from faultfirst.core.options import CompareOptions
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.gates.population import Sample
from faultfirst.gates.sequential import (
    Outcomes,
    Risks,
    Walk,
    drawn_order,
    net_gain,
)
from faultfirst.study.deployed.gates import first_verdict
from faultfirst.tasks.multiple_choice import MultipleChoice

RISKS = Risks(0.05, 0.05)
INPUTS, ALLOWED = 1000, 20
JUDGES = {
    "none": lambda gains, rng: None,
    "perfect": lambda gains, rng: gains * 1.0,
    "useless": lambda gains, rng: rng.choice([-1.0, 1.0], len(gains)),
    "misleading": lambda gains, rng: gains * -1.0,
}


def with_net(net, gains=60, neither=60):
    return np.repeat([1, -1, 0], [gains, gains - net, neither])


def gate_of(gains_by_name, seed, count=INPUTS):
    """Every input is of class 0. No two candidates share a flip, so they err independently."""
    gains = np.concatenate(list(gains_by_name.values()))
    before, start, models = np.ones(count, int), 0, []
    before[np.flatnonzero(gains == -1)] = 0
    for name, own in gains_by_name.items():
        answers = before.copy()
        answers[start : (start := start + len(own))] = np.where(own == 1, 0, 2)
        models.append(Outputs(np.eye(3)[answers], MultipleChoice(), name=name))
    pool = Pool.of(*models, Outputs(np.eye(3)[before], MultipleChoice(), role="original"))
    options = CompareOptions(max_drop=ALLOWED / count, scope="inputs", seed=seed)
    return ComparisonGate.of(pool, [Measures(None, None, None)] * len(models), options)


def verdict_with(gate, rows):
    pool = gate.saved.pool
    return gate.conclude(pool.with_labels(np.where(np.isin(range(len(pool)), rows), 0, -1))).verdict


def in_order(gate, number, gains):
    rows = gate.candidates[number].flips
    drawn = gains[rows - rows.min()]
    return Outcomes(drawn, drawn)


@pytest.mark.parametrize("hints", [None, np.array([0.9, -1, 0.2, 1, -0.4, 0])])
def test_at_the_true_total_the_mean_wealth_over_all_orders_stays_one(hints):
    gains = np.array([1, -1, -1, 0, -1, 1])
    orders = [list(order) for order in permutations(range(6))]
    drawn = [Outcomes(gains[x], gains[x], None if hints is None else hints[x]) for x in orders]
    wealth = np.array([Walk(outcomes, 6).wealth(-1) for outcomes in drawn])
    np.testing.assert_allclose(wealth.mean(axis=0), 1)
    assert wealth.min() > 0
    assert wealth.max() > 2


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize(("net", "right"), [(-ALLOWED, "pass"), (-ALLOWED - 1, "fail")])
def test_right_at_the_limit_looking_after_every_label(judge, net, right):
    rng, wrong = np.random.default_rng(0), []
    for _ in range(1500):
        gains = rng.permutation(with_net(net))
        outcomes = Outcomes(gains, gains, JUDGES[judge](gains, rng))
        wrong.append(first_verdict(outcomes, ALLOWED, RISKS)[1] != right)
    assert 0 < np.mean(wrong) <= 0.05


def test_a_good_judge_saves_labels_and_a_useless_one_costs_few():
    rng, labels = np.random.default_rng(0), {}
    orders = [rng.permutation(with_net(-60)) for _ in range(200)]
    for name, hints in JUDGES.items():
        ends = [first_verdict(Outcomes(x, x, hints(x, rng)), ALLOWED, RISKS) for x in orders]
        labels[name] = np.mean([steps for steps, _ in ends])
    assert labels["perfect"] < 0.8 * labels["none"]
    assert labels["useless"] < 1.15 * labels["none"]


@pytest.mark.parametrize("net", [-90, -21, -20, 10])
def test_compare_decides_at_the_very_label_that_the_simulations_count(net):
    gains = with_net(net)
    for seed in range(10):
        gate = gate_of({"a": gains}, seed)
        steps, verdict = first_verdict(in_order(gate, 0, gains), ALLOWED, gate.risks)
        rows = gate.candidates[0].flips
        assert verdict_with(gate, rows[: steps - 1]) == "undecided"
        assert verdict_with(gate, rows[:steps]) == verdict


def test_of_eight_candidates_that_just_fail_one_is_seldom_recommended():
    gains, wrong = with_net(-ALLOWED - 1, gains=35, neither=30), []
    for seed in range(400):
        gate = gate_of(dict.fromkeys("abcdefgh", gains), seed)
        ends = [first_verdict(in_order(gate, n, gains), ALLOWED, gate.risks) for n in range(8)]
        wrong.append(any(verdict == "pass" for _, verdict in ends))
    assert np.mean(wrong) <= 0.05


def test_a_candidate_that_cannot_fail_takes_none_of_the_risk():
    given = {"a": with_net(0), "b": with_net(0), "safe": np.full(ALLOWED, -1)}
    assert gate_of(given, 0).risks == Risks(0.025, 0.05, low_at_most=0.025)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(count=st.integers(1, 150), seed=st.integers(0, 999), judge=st.sampled_from(list(JUDGES)))
@pytest.mark.filterwarnings("error")
def test_no_choice_of_labels_makes_a_bettor_richer_than_all_labels_would(count, seed, judge):
    rng = np.random.default_rng(seed)
    gains = rng.choice([-1, 0, 1], count, p=rng.dirichlet([1, 1, 1]))
    hints, hidden = JUDGES[judge](gains, rng), rng.random(count) < rng.random(3)[gains]
    some = Outcomes(np.where(hidden, -1, gains), np.where(hidden, 1, gains), hints)
    truth = Walk(Outcomes(gains, gains, hints), count).wealth(gains.sum())
    for total in range(gains.sum(), some.best.sum() + 1, 7):
        assert (Walk(some, count).wealth(total) <= truth * (1 + 1e-9)).all()
    interval = net_gain(some, RISKS)
    assert some.worst.sum() <= interval.low <= interval.high <= some.best.sum()


def test_two_inputs_keep_their_order_whatever_else_is_given():
    names = [f"x{n}" for n in range(50)]
    whole, part = Ids.named(names, ""), Ids.named(names[::-2], "")
    order = whole.take(drawn_order(whole, 3))
    assert part.take(drawn_order(part, 3)) == [name for name in order if name in part.names]
    assert order != whole.take(drawn_order(whole, 4))


@pytest.mark.parametrize("scope", ["inputs", "population"])
def test_the_bounds_cover_the_mean_of_skewed_fractions(scope):
    rng, missed = np.random.default_rng(0), []
    for _ in range(200):
        gains = np.where(rng.random(150) < 0.1, -rng.uniform(0.8, 1, 150), rng.uniform(0, 0.1, 150))
        if scope == "inputs":
            hidden, truth = np.arange(150) >= 100, gains.sum()
            some = Outcomes(np.where(hidden, -1, gains), np.where(hidden, 1, gains))
            bounds = net_gain(some, RISKS)
            assert bounds.high - bounds.low < 60  # Of 100 without a bet.
        else:
            bounds = Sample(Outcomes(gains, gains), np.arange(150), 150).change(RISKS)
            truth = 0.1 * -0.9 + 0.9 * 0.05
        missed.append((bounds.low > truth, bounds.high < truth))
    assert np.mean(missed, axis=0).max() <= 0.05
