"""Ranks a family's subjects in each situation, and sets `auto` beside the best one-line rule."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from faultfirst.core.arrays import Bools, Floats, Ints
from faultfirst.core.metrics import apfd, best_apfd
from faultfirst.rankers.evidence import order_by
from faultfirst.rankers.ordering import AUTO, Request, order_pool
from faultfirst.study.deployed.one_line_rules import one_line_rules
from faultfirst.study.deployed.situations import SIDE_STUDIES, Situation
from faultfirst.study.scoring.bootstrap import resampled_gaps

ALL, RELEASED = "all", "second_opinion"
_COUNTS_OF_SIDE_STUDIES = (0, 100)
_LEAST_FAULTS = 5

Row = dict[str, Any]


class Trials:
    """Its rows are one a subject, situation, label count and target; then the means of those."""

    def __init__(self, label_counts: Sequence[int]) -> None:
        self._label_counts = label_counts
        self._done: dict[tuple[str, int, str], list[tuple[Row, Floats]]] = defaultdict(list)

    def add(self, subject: str, situations: Mapping[str, Situation], truth: Ints) -> None:
        for given, situation in situations.items():
            counts = _COUNTS_OF_SIDE_STUDIES if given in SIDE_STUDIES else self._label_counts
            for count in (count for count in counts if 2 * count <= len(truth)):
                self._try(subject, (given, count, "faults"), situation, truth)
            if given in ("original", "judges") and situation.pool.original is not None:
                self._try(subject, (given, 0, "regressions"), situation, truth)

    def rows(self) -> Iterator[Row]:
        """A mean's interval resamples the inputs alike for subjects that share them."""
        for (given, labels, target), done in self._done.items():
            rows, gaps = zip(*done, strict=True)
            means = {"subject": ALL, "rule": None}
            for name in ("inputs", "faults", "best_possible", "best_rule", *_rankers(rows)):
                means[name] = np.mean([row[name] for row in rows])
            for row, drawn in (*done, (means, np.mean(gaps, axis=0))):
                low, high = np.nanquantile(drawn, [0.025, 0.975])
                gain = {"gain": row[AUTO] - row["best_rule"], "low": low, "high": high}
                yield {"given": given, "labels": labels, "target": target} | row | gain

    def _try(self, subject: str, key: tuple[str, int, str], given: Situation, truth: Ints) -> None:
        _, count, target = key
        given = given.with_labels(truth, count)
        ranked, is_wanted = given.pool.unlabelled, _wanted(given, truth, target)
        if is_wanted.sum() < _LEAST_FAULTS:
            return
        rules = {name: order_by(x[ranked], 0) for name, x in one_line_rules(given.rivals).items()}
        runs = {AUTO: given.pool}
        if given.released is not None and count in _COUNTS_OF_SIDE_STUDIES:
            runs[RELEASED] = given.released
        orders = dict(rules)
        for method, pool in runs.items():
            request = Request(method=method, target=target, group_duplicates=True)
            orders[method] = np.searchsorted(ranked, order_pool(pool, request, 1).rows)
        scores = {name: apfd(is_wanted, order=order) for name, order in orders.items()}
        rule, faults = max(rules, key=scores.__getitem__), int(is_wanted.sum())
        row = {"subject": subject, "inputs": len(ranked), "faults": faults, "rule": rule}
        row |= {"best_possible": best_apfd(faults, len(ranked)), "best_rule": scores[rule]}
        self._done[key].append((row | scores, resampled_gaps(is_wanted, orders[AUTO], rules[rule])))


def _wanted(given: Situation, truth: Ints, target: str) -> Bools:
    pool = given.pool
    is_wanted = pool.task.is_fault(pool.candidate.answers, truth)
    if target == "regressions" and pool.original is not None:
        is_wanted &= pool.task.is_right(pool.original.answers, truth)
    return is_wanted[pool.unlabelled]


def _rankers(rows: Sequence[Row]) -> list[str]:
    """Those that ranked every subject."""
    names = list(rows[0])[list(rows[0]).index("best_rule") + 1 :]
    return [name for name in names if all(name in row for row in rows)]
