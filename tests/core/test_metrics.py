import math

import numpy as np
import pytest
from dnn_tip.apfd import apfd_from_order
from hypothesis import given, settings
from hypothesis import strategies as st

from faultfirst import FaultfirstError, apfd, pfd
from faultfirst.core.metrics import best_apfd

quick = settings(max_examples=50, derandomize=True, deadline=None, database=None)
with_a_fault = st.lists(st.booleans(), min_size=1, max_size=60).filter(any)


@pytest.mark.parametrize(
    ("is_fault", "expected"),
    [
        ([1, 0, 0, 0], 7 / 8),
        ([0, 0, 0, 1], 1 / 8),
        ([1, 0, 1, 0, 0], 1 - 4 / 10 + 1 / 10),
        ([1, 1, 1], 1 / 2),
        ([1], 1 / 2),
    ],
)
def test_apfd_by_hand(is_fault, expected):
    assert apfd(is_fault) == pytest.approx(expected)


@quick
@given(with_a_fault, st.randoms())
def test_apfd_equals_dnn_tip(is_fault, random):
    order = random.sample(range(len(is_fault)), len(is_fault))
    expected = apfd_from_order(np.array(is_fault), order)
    assert apfd(is_fault, order=order) == pytest.approx(expected)


@quick
@given(with_a_fault)
def test_apfd_is_bounded_by_the_best_order_and_mirrored_by_the_reverse(is_fault):
    best = best_apfd(sum(is_fault), len(is_fault))
    assert apfd(sorted(is_fault, reverse=True)) == pytest.approx(best)
    assert apfd(is_fault) <= best + 1e-12
    assert apfd(is_fault) + apfd(is_fault[::-1]) == pytest.approx(1)


def test_without_a_fault_every_score_is_undefined():
    assert math.isnan(apfd([0, 0]))
    assert math.isnan(pfd([0, 0], 50))
    assert math.isnan(best_apfd(0, 2))


def test_pfd_by_hand():
    is_fault = [1, 0, 1, 0, 0, 0, 1, 0, 0, 1]
    assert [pfd(is_fault, n) for n in (0, 10, 29, 30, 70, 100)] == [0, 0.25, 0.25, 0.5, 0.75, 1]
    assert pfd(is_fault, 20, order=[9, 6, 0, 1, 2, 3, 4, 5, 7, 8]) == 0.5


def test_pfd_of_only_faults_is_the_share_inspected():
    assert [pfd([True] * 100, n) for n in range(101)] == [n / 100 for n in range(101)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: apfd([]), "shape"),
        (lambda: apfd([[1, 0]]), "shape"),
        (lambda: apfd([0, 2]), "predicted != labels"),
        (lambda: apfd([0, math.nan]), "true and false"),
        (lambda: apfd([0, 1], order=[0, 0]), "exactly once"),
        (lambda: apfd([0, 1], order=[1]), "exactly once"),
        (lambda: apfd([0, 1], order=[0.0, 1.0]), "exactly once"),
        (lambda: pfd([0, 1], 101), "0 to 100"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(FaultfirstError, match=message):
        call()
