"""Judge each candidate by the labels so far, recommend one, and choose what to label next."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from faultfirst.analyses.compare.by_label import label_changes
from faultfirst.analyses.compare.entrants import Entrant
from faultfirst.analyses.compare.findings import RISK, Comparison, Standing
from faultfirst.analyses.compare.rules import Rules
from faultfirst.analyses.sequential.forecast import steps_to_a_verdict
from faultfirst.analyses.sequential.order import drawn_places
from faultfirst.analyses.sequential.outcomes import Outcomes
from faultfirst.analyses.sequential.population import change_in_population
from faultfirst.analyses.sequential.these_inputs import net_gain
from faultfirst.analyses.sequential.verdicts import ROUNDING, Risks, Verdict, as_shares, verdict
from faultfirst.core.arrays import Array, Ints
from faultfirst.core.ids import Ids
from faultfirst.core.task import SeveralLabels
from faultfirst.files.labels.known import KnownLabels

_FEWEST_FOR_AN_ESTIMATE = 10
_SMALLEST_ROUND = 10
_LEAST_GROWTH = 0.15  # Of the labels so far, so that a close call takes few rounds.


class Contest:
    def __init__(
        self,
        ids: Ids,
        before: Array,
        entrants: Sequence[Entrant],
        rules: Rules,
        *,
        places: Ints | None = None,
        original: dict[str, Any] | None = None,
        not_compared: dict[str, str] | None = None,
    ) -> None:
        """`before` holds the original's answers. `places` spares drawing the order again."""
        self.ids, self.before, self.rules = ids, before, rules
        self.original, self.not_compared = original or {}, not_compared or {}
        self.places = drawn_places(ids, rules.seed) if places is None else places
        self.entrants = [entrant.in_order(self.places) for entrant in entrants]
        # Any wrong pass may be the one that is recommended, so those that could fail share a risk.
        self.risks = Risks(RISK / max(sum(map(self._could_fail, entrants)), 1), RISK)

    def comparison(self, known: KnownLabels) -> Comparison:
        judged = [self.judge(entrant, known) for entrant in self.entrants]
        standings = [standing for standing, _ in judged]
        passed = [own for own in standings if own.verdict == "pass"]
        best = min(passed, key=lambda own: (self._cost(own), -own.change.low), default=None)
        costs = [self._cost(own) for own in standings if own.verdict == "undecided"]
        return Comparison(
            verdict="pass" if best else self._without_a_pass(standings),
            verdicts={own.name: own.verdict for own in standings},
            recommended=best.name if best else None,
            is_settled=all(best and self._cost(best) < cost for cost in costs),
            candidates=standings,
            to_label=self.ids.take(self._next_rows(judged).tolist()),
            inputs=len(self.ids),
            labelled=int(known.is_labelled.sum()),
            unsure=int(known.is_unsure.sum()),
            reading=known.task.reading,
            not_compared=self.not_compared,
            original=self.original,
            **asdict(self.rules),
        )

    def judge(self, entrant: Entrant, known: KnownLabels) -> tuple[Standing, Ints]:
        """Also returns the rows to label for it in the next round."""
        rows, inputs = entrant.rows, len(self.ids)
        before, labels = self.before[rows], known.labels[rows]
        outcomes = Outcomes.between(known.task, before, entrant.answers, labels, entrant.hints)
        waiting = np.flatnonzero(~outcomes.is_known & ~known.was_seen[rows])
        # Labels past the first that nobody has looked at were not drawn for this candidate.
        drawn = outcomes.is_known & (np.arange(len(rows)) < waiting.min(initial=len(rows)))
        estimate = _estimate(outcomes, outcomes.worst[drawn])
        if self.rules.scope == "inputs":
            change = as_shares(net_gain(outcomes, self.risks, estimate), inputs)
        else:
            share = None if estimate is None else estimate / inputs
            change = change_in_population(outcomes, self.places[rows], inputs, self.risks, share)
        word = verdict(change, self.rules.max_drop)
        asked = needed = 0
        if word == "undecided" and len(waiting):
            asked, needed = self._forecast(entrant, outcomes, waiting)
        by_label = None
        if isinstance(known.task, SeveralLabels):
            by_label = label_changes(before, entrant.answers, labels, known.classes)
        standing = Standing(
            name=entrant.name,
            size=entrant.size,
            latency=entrant.latency,
            disagreements=len(rows),
            flipped=len(rows) / inputs,
            divergence=entrant.divergence,
            change=change,
            verdict=word,
            labelled=int(outcomes.is_known.sum()),
            labels_needed=needed,
            model=entrant.model,
            by_label=by_label,
        )
        return standing, rows[waiting[:asked]]

    def _could_fail(self, entrant: Entrant) -> bool:
        is_few = len(entrant.rows) / len(self.ids) <= self.rules.max_drop + ROUNDING
        return self.rules.scope == "population" or not is_few

    def _forecast(self, entrant: Entrant, outcomes: Outcomes, waiting: Ints) -> list[int]:
        """The labels of a round, which is short so that few are wasted, and about all to come."""
        done, count = int(waiting[0]), len(outcomes)
        steps = steps_to_a_verdict(
            outcomes.worst[:done][outcomes.is_known[:done]],
            count,
            -self.rules.max_drop * len(self.ids) / count,
            entrant.guess,
            self.risks,
            is_finite=self.rules.scope == "inputs",
        )
        fewest = min(max(_SMALLEST_ROUND, int(_LEAST_GROWTH * done)), len(waiting))
        return [max(int((waiting < end).sum()), fewest) for end in steps]

    def _cost(self, standing: Standing) -> float:
        cost = standing.size if self.rules.prefer == "smallest" else standing.latency
        return math.inf if cost is None else cost

    def _without_a_pass(self, standings: list[Standing]) -> Verdict:
        have_all_failed = all(own.verdict == "fail" for own in standings)
        return "fail" if have_all_failed and not self.not_compared else "undecided"

    def _next_rows(self, judged: list[tuple[Standing, Ints]]) -> Ints:
        """The preferred candidate's first: once it passes, the others cannot be recommended."""
        rows = np.concatenate([wanted for _, wanted in judged])
        costs = np.concatenate([np.full(len(wanted), self._cost(own)) for own, wanted in judged])
        rows = rows[np.lexsort((self.places[rows], costs))]
        return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _estimate(outcomes: Outcomes, drawn: Ints) -> float | None:
    """The known outcomes, and the mean of the drawn ones for the rest."""
    known = outcomes.is_known
    total = float(outcomes.worst[known].sum())
    if known.all():
        return total
    if len(drawn) < _FEWEST_FOR_AN_ESTIMATE:
        return None
    return total + float(drawn.mean() * (~known).sum())
