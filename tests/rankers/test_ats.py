from itertools import combinations

import numpy as np
import pytest
from rankers.probabilities import random_probabilities, unlabelled

from faultfirst import FaultfirstError
from faultfirst.rankers import ats
from faultfirst.rankers.evidence import order_by


def naive_intervals(x):
    i, intervals = int(np.argmax(x)), {}
    for a, b in combinations([c for c in range(len(x)) if c != i], 2):
        own = (2 * x[i] - x[a] - x[b] + 1) / 3
        centre = (2 * x[a] - x[i] - x[b] + 1) / 3 / (1 - own)
        radius = 0.005 * (0.99 - own)
        intervals[i, a, b] = (max(centre - radius, 0), min(centre + radius, 1))
    return intervals


def naive_gain(intervals, covered):
    def union(spans):
        total = reach = 0
        for low, high in sorted(spans):
            total += max(0, high - max(low, reach))
            reach = max(reach, high)
        return total

    return sum(
        union([*covered.get(key, []), span]) - union(covered.get(key, []))
        for key, span in intervals.items()
    )


def naive_order(q):
    """The definition, word for word: the selected, and then the other unsure rows."""
    waiting = {row: naive_intervals(x) for row, x in enumerate(q.tolist()) if max(x) < 0.99}
    selected, covered = [], {}
    while waiting:
        gains = {row: naive_gain(intervals, covered) for row, intervals in waiting.items()}
        best = max(gains, key=gains.get)
        if gains[best] < 0.001:
            break
        selected.append(best)
        for key, span in waiting.pop(best).items():
            covered.setdefault(key, []).append(span)
    return selected, sorted(waiting, key=lambda row: -naive_gain(waiting[row], {}))


@pytest.mark.parametrize(
    ("rows", "classes", "sharpness"), [(150, 3, 0.3), (120, 4, 4), (80, 6, 0.05), (50, 9, 6)]
)
def test_order_equals_the_naive_version(rows, classes, sharpness):
    q = random_probabilities(rows, classes, sharpness=sharpness)
    selected, rest = naive_order(q)
    assert selected
    assert rest
    scores = ats.score(unlabelled(q), rest="length")
    assert np.count_nonzero(scores > 2) == len(selected)
    assert order_by(scores, seed=0)[: len(selected + rest)].tolist() == selected + rest
    np.testing.assert_array_equal(
        ats.score(unlabelled(q)), np.where(scores > 2, scores, scores >= 1)
    )


def test_an_interval_inside_another_leaves_both_ends_to_gain():
    low, high = np.array([[0.4], [0.2], [0.25]]), np.array([[0.5], [0.8], [0.7]])
    uncovered = ats._Uncovered(low, high)
    uncovered.cover(0)
    assert uncovered.length == pytest.approx([0, 0.5, 0.35])
    uncovered.cover(2)
    assert uncovered.length == pytest.approx([0, 0.15, 0])


def test_a_copy_adds_nothing_and_confident_rows_go_last():
    q = [[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [1, 0, 0], [0, 0.995, 0.005]]
    scores = ats.score(unlabelled(q), rest="length")
    length = 2 * 0.005 * (0.99 - 0.5)
    assert sorted(scores[:2]) == pytest.approx([1 + length / 2, 2 + length])
    assert scores[2:].tolist() == [0, 0]


def test_which_copy_is_selected_depends_on_the_seed():
    copies = [[1 / 3] * 3] * 10
    assert len({ats.score(unlabelled(copies, seed=seed)).argmax() for seed in range(8)}) > 1


def test_two_classes_have_no_pairs_and_say_so():
    evidence = unlabelled([[0.6, 0.4], [1.0, 0.0], [0.2, 0.8]])
    assert ats.score(evidence).tolist() == [1, 0, 1]
    assert "three classes" in evidence.notes[0]


def test_only_confident_rows_all_tie():
    assert ats.score(unlabelled(np.eye(3))).tolist() == [0, 0, 0]


def test_too_many_intervals_are_refused_before_any_work():
    with pytest.raises(FaultfirstError, match=r"1000 classes.*another method"):
        ats.score(unlabelled(np.full((200, 1000), 0.001)))
