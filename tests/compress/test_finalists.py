"""Of any number of finalists, a model beyond the limit is delivered at most 5% of the time."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom

from faultfirst.compare.decision import Measures
from faultfirst.compress.forecast import Forecast
from faultfirst.compress.gate import CompressionGate, shares_of_risk
from faultfirst.core.options import CompareOptions
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.task import UNLABELLED
from faultfirst.gates.population import Sample
from faultfirst.gates.sequential import Outcomes, Risks
from faultfirst.tasks.single import SINGLE_LABEL

INPUTS, LIMIT = 1500, 0.02


def outputs(answers, **fields):
    return Outputs(np.eye(2, dtype=np.float32)[answers], SINGLE_LABEL, **fields)


def gate_of(pool):
    search = {"steering_inputs": 0, "verdict_inputs": len(pool), "tried": [], "refused": {}}
    measures = [Measures(None, None, None)] * len(pool.with_role("candidate"))
    return CompressionGate.of(pool, measures, CompareOptions(max_drop=LIMIT), search=search)


def delivered(drops, seed, rounds=True):
    """Every model that is delivered at some time. Their flips are independent: the worst case."""
    rng = np.random.default_rng(seed)
    truth, is_right = rng.integers(2, size=INPUTS), rng.random(INPUTS) < 0.9
    before = np.where(is_right, truth, 1 - truth)

    chances = (np.where(is_right, (drop + 0.004) / 0.9, 0.04) for drop in drops)
    models = [
        outputs(before ^ (rng.random(INPUTS) < chance), name=str(place), size=99 - place)
        for place, chance in enumerate(chances)
    ]
    pool = Pool.of(*models, outputs(before, role="original"))
    gate = gate_of(pool)
    known, found = np.full(INPUTS, UNLABELLED) if rounds else truth, set()
    while True:
        result = gate.conclude(pool.with_labels(known))
        found |= {int(result.recommended)} if result.recommended else set()
        if not result.to_label:
            return found
        asked = np.array(result.to_label, int)
        known[asked] = truth[asked]


@pytest.mark.parametrize("runs", [40, pytest.param(2000, marks=pytest.mark.slow)])
def test_many_finalists_just_beyond_the_limit(runs):
    drops = [0, *[LIMIT + 1e-4] * 8]
    found = [delivered(drops, seed) for seed in range(runs)]
    assert sum(max(each, default=0) > 0 for each in found) <= binom.ppf(0.9, runs, 0.05)
    assert sum(0 in each for each in found) > 0.8 * runs


@pytest.mark.parametrize("rounds", [False, True])
def test_a_finalist_that_fails_bars_no_other(rounds):
    assert max(delivered([0, 0.2, 0], seed=0, rounds=rounds)) == 2
    assert max(delivered([0, 0, 0.2], seed=0, rounds=rounds)) == 1


def lowest_changes(losses, inputs=INPUTS):
    """Each finalist gets its first so many answers wrong, and every label is known."""
    models = [
        outputs(1 * (np.arange(inputs) < count), name=str(place), size=99 - place)
        for place, count in enumerate(losses)
    ]
    pool = Pool.of(*models, outputs(truth := np.zeros(inputs, int), role="original"))
    return [own.change.low for own in gate_of(pool).conclude(pool.with_labels(truth)).candidates]


def test_a_share_of_the_risk_is_handed_on_only_by_a_pass():
    (alone,) = lowest_changes([12])
    assert lowest_changes([0, 0, 12])[-1] == pytest.approx(alone)
    one_third, two_thirds = lowest_changes([0, 300, 12])[-1], lowest_changes([300, 0, 12])[-1]
    assert one_third < two_thirds < alone
    assert lowest_changes([12, 0, 0])[0] == pytest.approx(one_third)


@pytest.mark.parametrize("risk", [0.01, 0.025, 0.05])
def test_every_share_is_a_threshold_on_one_and_the_same_wealth(risk):
    rng = np.random.default_rng(0)
    places = np.flatnonzero(rng.random(600) < 0.05)
    gains = rng.choice([-1, 0, 1], len(places))
    sample = Sample(Outcomes(gains, gains), places, 600)
    low = sample.change(Risks(risk, 0.05, low_at_most=0.05)).low
    wealth = sample.bets(sample.outcomes, 0.05).wealth(low)
    assert wealth.max() == pytest.approx(1 / risk, rel=1e-3)


def test_on_few_inputs_the_safest_keeps_enough_of_the_risk_to_pass():
    assert shares_of_risk(4, LIMIT, INPUTS) == [0.25] * 4
    assert shares_of_risk(3, LIMIT, 100) == pytest.approx([0.95, 0.025, 0.025])
    assert lowest_changes([0, 3, 3, 3, 3, 3], inputs=200)[0] >= -LIMIT


def test_finalists_run_from_a_sure_one_to_a_hopeful_one_and_each_is_smaller():
    def chosen(*trials):
        tried = [SimpleNamespace(flips=flips, size=size) for flips, size in trials]
        forecast = Forecast(LIMIT, 1000, "population", doubt=0.15)
        return [each.size for each in forecast.finalists(tried, "smallest", 400)]

    sure, hopeless, dominated = [(0, 200), (0.001, 150)], (0.4, 10), (0.03, 101)
    assert chosen(*sure, (0.02, 100), dominated, (0.05, 99), hopeless) == [150, 100, 99]
    assert chosen(hopeless, (0.5, 9)) == [10]
    many = [(0.02 + 0.004 * n, size) for n, size in enumerate([120, 119, 100, 80, 60, 40])]
    assert chosen(*sure, *many) == [150, 120, 100, 80, 60, 40]
