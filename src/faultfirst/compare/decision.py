"""Judge each candidate by the labels so far, recommend one, and choose what to label next.

All inputs stand in one order, by a hash of the seed and the id. The candidates that could fail
split the risk of a wrong pass evenly, and each has its own risk of a wrong fail. A round asks for
about as many labels as an early verdict would take. The preferred undecided candidate's come first,
since its pass settles the recommendation.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from faultfirst.compare import report
from faultfirst.compare.findings import RISK, Comparison, Standing
from faultfirst.compare.parts import TaskChange, task_change, verdict_of_tasks
from faultfirst.core.arrays import Bools, Floats, Ints
from faultfirst.core.messages import Messages, some_of
from faultfirst.core.options import CompareOptions
from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.gates.by_class import ClassRule
from faultfirst.gates.criterion import Criterion, Needs
from faultfirst.gates.gate import Gate
from faultfirst.gates.population import Growth, Placing, Sample
from faultfirst.gates.sequential import ROUNDING, VARIANCE, Outcomes, Risks, all_of, drawn_places
from faultfirst.io.folders import PAGE_FILE
from faultfirst.io.saved_pool import SavedPool

_FEWEST_FOR_AN_ESTIMATE = 10
_COSTS = ("size", "latency", "latency_spread")
_LEAST_PROBABILITY = 1e-10  # A probability that was rounded to 0 would make a divergence infinite.
_VALUES_A_PIECE = 2**18
_OWN_OPINION = 0.5  # The original overrates its own answers by about twice.


class Measures(NamedTuple):
    """What a comparison takes from a candidate's scores, which are not kept."""

    divergence: float | None
    guess: float | None  # At the mean gain on its flips.
    hints: Floats | None  # On each flip, the gain that the judges expect.
    changes: Floats | None = None  # These two are the task's `Changes`, where it needs no labels.
    figures: dict[str, float] | None = None

    @classmethod
    def of(cls, pool: Pool) -> Self:
        """Of the pool's candidate, which must have an original beside it."""
        candidate, (original,) = pool.candidate, pool.with_role("original")
        if (changes := pool.task.changes(original, candidate)) is not None:
            return cls(None, None, None, *changes)
        if not pool.task.is_choice:
            return cls(None, None, None)
        rows = np.flatnonzero(pool.is_flip)
        after, before = candidate.answers[rows], original.answers[rows]

        def expected_gain(model: Outputs) -> Floats:
            chance_of, chances = pool.task.chance_of, model.take(rows).probabilities
            return chance_of(after, chances) - chance_of(before, chances)

        hints, guess = None, None
        if len(rows) and (judges := pool.with_role("judge")) and pool.task.is_all_or_nothing:
            hints = np.mean([expected_gain(judge) for judge in judges], axis=0)
        if len(rows) and original.has_scores:
            guess = _OWN_OPINION * float(expected_gain(original).mean())
        has_scores = original.has_scores and candidate.has_scores and candidate.unanswered is None
        return cls(divergence(original, candidate) if has_scores else None, guess, hints)


class Candidate(NamedTuple):
    outputs: Outputs
    flips: Ints  # The rows on which it answers otherwise than the original, in the drawn order.
    measures: Measures  # With the hints in that order.
    spreads: Floats | None  # As a `Sample` takes them.


class _Judged(NamedTuple):
    standing: Standing
    wanted: Ints  # The rows to label for it in the next round.
    to_come: Ints  # Those that it is likely to need in all.


class ComparisonGate(Gate[Comparison]):
    def __init__(self, saved: SavedPool, share: float = 1.0) -> None:
        """It spends this `share` of the risk of a wrong pass."""
        super().__init__(saved)
        pool, settings = saved.pool, saved.settings
        self.options = CompareOptions.from_record(settings["options"])
        self.places, self.by_class = settings["places"], self.options.by_class or "beyond-noise"
        (self.original,) = pool.with_role("original")
        self.limit, self.inputs = float(self.options.max_drop or 0), len(pool)
        measures = [Measures(*each) for each in settings["measures"]]
        changes = np.zeros((len(pool), 1)) if measures[0].changes is None else measures[0].changes
        self.views, is_left_out = changes.shape[1], np.isnan(changes[:, 0])
        self.measured = len(pool) - int(is_left_out.sum())
        if is_left_out.any():  # The others are a random sample, and so may come first.
            self.places = np.argsort(np.lexsort((self.places, is_left_out)))
            self.placing = Placing(self.places, len(pool), (self.measured,))
        else:
            growth = Growth.of(settings.get("draws"), lambda x: x[np.argsort(self.places[x])])
            self.placing = Placing(self.places, len(pool), growth=growth)
        outputs = pool.with_role("candidate")
        self.candidates = [self._candidate(*x) for x in zip(outputs, measures, strict=True)]
        # Any wrong pass may be the one that is recommended, so those that could fail share a risk.
        most = RISK / max(sum(map(self._could_fail, self.candidates)), 1)
        low = share * most
        # Any view or part can fail a candidate, so they share that risk.
        self.parts = pool.task.parts(pool.ids)
        has_rows = len(self.parts) > self.views  # If not, the parts are the views themselves.
        self.risks = of_parts = Risks(low, RISK / (1 + has_rows) / self.views, most)
        if has_rows:
            of_parts = Risks(low / len(self.parts), RISK / 2 / len(self.parts))
        self.criterion = Criterion(self.limit, self.options.scope, self.risks)
        self.criterion_of_parts = replace(self.criterion, risks=of_parts)

    @classmethod
    def of(
        cls, pool: Pool, measures: Sequence[Measures], options: CompareOptions, **more: Any
    ) -> Self:
        """`measures` has one entry for each of the pool's candidates. `more` may have `draws`."""
        kept = replace(options, sizes=None, seed=options.seed or 0)
        places = drawn_places(pool.ids, kept.seed or 0)
        settings = {"options": kept.record, "measures": measures, "places": places, **more}
        return cls(SavedPool("compare", pool, settings))

    def conclude(self, pool: Pool) -> Comparison:
        is_open, options, original = pool.is_open, self.options, self.original
        classes = ClassRule(pool, self.limit, self.by_class) if pool.task.has_classes else None
        judged = [self._judge(candidate, pool, is_open, classes) for candidate in self.candidates]
        standings = [own.standing for own in judged]
        to_come = len(np.unique(np.concatenate([own.to_come for own in judged])))
        passed = [own for own in standings if own.verdict == "pass"]
        cheapest = min(passed, key=self._cost, default=None)
        rivals = [own for own in standings if cheapest is None or self._rivals(own, cheapest)]
        best = min(
            (own for own in rivals if own.verdict == "pass"),
            key=lambda own: (own.size or math.inf, -own.change.low),
            default=None,
        )
        have_all_failed = all(own.verdict == "fail" for own in standings) and not pool.not_loaded
        self._remark_on_costs(standings, pool.messages)
        return Comparison(
            verdict="pass" if best else "fail" if have_all_failed else "undecided",
            verdicts={own.name: own.verdict for own in standings},
            recommended=best.name if best else None,
            is_settled=all(own.verdict != "undecided" for own in rivals),
            candidates=standings,
            to_label=pool.ids.take(self._next_rows(judged).tolist()),
            labels_needed=max(to_come, *(own.labels_needed for own in standings)),
            inputs=len(pool),
            labelled=int(pool.is_labelled.sum()),
            unsure=int(pool.labels.is_unsure.sum()),
            reading=pool.task.reading,
            not_compared=pool.not_loaded,
            original={name: getattr(original, name) for name in _COSTS} | original.record,
            quantity=pool.task.quantity,
            needs_labels=pool.task.needs_labels,
            not_judged=pool.task.not_judged,
            max_drop=self.limit,
            scope=options.scope,
            by_class=self.by_class,
            prefer=options.prefer,
            seed=options.seed or 0,
        )

    def pages(self, result: Comparison) -> dict[str, str]:
        return {"comparison.md": report.summary(result), PAGE_FILE: report.page(result)}

    def outcomes(self, candidate: Candidate, pool: Pool, view: int = 0) -> Outcomes:
        outputs, rows, measures, _ = candidate
        if measures.changes is None:
            labels = pool.labels.values
            return Outcomes.between(self.original, outputs, labels, rows, measures.hints)
        changes = measures.changes[rows, view]
        return Outcomes(np.nan_to_num(changes, nan=-1), np.nan_to_num(changes, nan=1))

    def _candidate(self, outputs: Outputs, measures: Measures) -> Candidate:
        original, changes = self.original, measures.changes
        differs = outputs.differs_from(original) if changes is None else (changes != 0).any(axis=1)
        rows = np.flatnonzero(differs)
        order = np.argsort(self.places[rows])
        hints = None if measures.hints is None else measures.hints[order]
        rows, spreads = rows[order], None
        if changes is not None:
            spreads = np.nan_to_num(changes[rows] ** 2).max(axis=1) / VARIANCE
        elif not outputs.task.is_all_or_nothing:
            spreads = outputs.take(rows).distance_from(original.take(rows)).astype(float) ** 2
        return Candidate(outputs, rows, measures._replace(hints=hints), spreads)

    def _by_task(self, candidate: Candidate, samples: list[Sample]) -> list[TaskChange]:
        found = []
        for name, has_row, view in self.parts:
            is_in, whole, spreads = has_row[candidate.flips], samples[view], candidate.spreads
            outcomes = Outcomes(whole.outcomes.worst[is_in], whole.outcomes.best[is_in])
            sample = self.placing.among(has_row).sample(
                outcomes, candidate.flips[is_in], None if spreads is None else spreads[is_in]
            )
            found.append(task_change(name, sample, self.criterion_of_parts, self.by_class))
        return found

    def _judge(
        self, candidate: Candidate, pool: Pool, is_open: Bools, classes: ClassRule | None
    ) -> _Judged:
        (outputs, rows, measures, spreads), criterion = candidate, self.criterion
        samples = [
            self.placing.sample(self.outcomes(candidate, pool, view), rows, spreads)
            for view in range(self.views)
        ]
        # Labels past the first that nobody has looked at were not drawn for this candidate.
        is_drawn = np.arange(len(rows)) < np.flatnonzero(is_open[rows]).min(initial=len(rows))
        changes = [criterion.change(x, self._estimate(x, is_drawn)) for x in samples]
        words = list(map(criterion.verdict, changes))
        worst = min(range(self.views), key=lambda x: (words[x] != "fail", changes[x].low))
        sample, change, outcomes = samples[worst], changes[worst], samples[worst].outcomes
        doubts, by_task = pool.doubts_about(outputs), self._by_task(candidate, samples)
        by_class = classes.judge(outputs, rows) if classes else None
        words += [by_class.verdict if by_class else verdict_of_tasks(by_task, self.by_class)]
        word, needs = all_of(*words, doubts=doubts), Needs()
        if word != "fail":
            needs = criterion.needs(sample, change, is_open[rows], measures.guess)
        if needs.inputs and self.measured < self.inputs:  # More inputs would not be measured.
            needs = Needs(inputs=None)
        queue = rows[needs.order][is_open[rows[needs.order]]]
        wanted, to_come = queue[: needs.round], queue[: needs.labels]
        needed = needs.labels
        if by_class and word != "fail":
            needed = max(needed, by_class.labels_needed)
            # The labels for the change come first: they may fail it, or clear the classes too.
            if not needs.round:
                wanted = to_come = by_class.wanted
        flips = len(rows) - (self.inputs - self.measured)
        before, after, labels = self.original.answers, outputs.answers, pool.labels.values
        standing = Standing(
            name=outputs.name,
            size=outputs.size,
            latency=outputs.latency,
            latency_spread=outputs.latency_spread,
            figures=measures.figures or {},
            by_task=by_task,
            disagreements=flips,
            flipped=flips / self.measured,
            divergence=measures.divergence,
            change=change,
            verdict=word,
            harmed_classes=by_class.harmed if by_class else [],
            doubts=[*doubts, *needs.doubts],
            labelled=int(outcomes.is_known.sum()) if pool.task.needs_labels else 0,
            labels_needed=needed,
            inputs_needed=needs.inputs,
            unanswered=int((~outputs.is_answered).sum()),
            model=outputs.record,
            by_label=pool.task.changes_by_label(
                before[rows], after[rows], labels[rows], pool.classes
            ),
        )
        return _Judged(standing, wanted, to_come)

    def _estimate(self, sample: Sample, is_drawn: Bools) -> float | None:
        """Of the net gain: the known outcomes, and the mean of the drawn ones for the rest."""
        values, known = sample.outcomes.worst, sample.outcomes.is_known
        total, drawn = float(values[known].sum()), values[known & is_drawn]
        if known.all() or self.measured < self.inputs:
            return total * (self.inputs / self.measured)
        if len(drawn) < _FEWEST_FOR_AN_ESTIMATE:
            return None
        return total + float(drawn.mean() * (~known).sum())

    def _rivals(self, own: Standing, cheapest: Standing) -> bool:
        """A difference in latency that is within the noise picks no winner."""
        is_tied = self.options.prefer == "fastest" and own.is_as_fast_as(cheapest)
        return is_tied or self._cost(own) <= self._cost(cheapest)

    def _could_fail(self, candidate: Candidate) -> bool:
        is_few = len(candidate.flips) / self.inputs <= self.limit + ROUNDING
        return self.options.scope == "population" or not is_few

    def _cost(self, standing: Standing) -> float:
        cost = standing.size if self.options.prefer == "smallest" else standing.latency
        return math.inf if cost is None else cost

    def _next_rows(self, judged: list[_Judged]) -> Ints:
        """The preferred candidate's first: once it passes, the others cannot be recommended."""
        rows = np.concatenate([own.wanted for own in judged])
        costs = np.concatenate([np.full(len(x.wanted), self._cost(x.standing)) for x in judged])
        rows = rows[np.lexsort((self.places[rows], costs))]
        return rows[np.sort(np.unique(rows, return_index=True)[1])]

    def _remark_on_costs(self, standings: list[Standing], messages: Messages) -> None:
        cost = "size" if self.options.prefer == "smallest" else "latency"
        unknown = [own.name for own in standings if getattr(own, cost) is None]
        if unknown and len(standings) > 1:
            timed = "Give the models themselves, or a column latency_ms."
            remedy = "Give --sizes." if cost == "size" else timed
            messages.note(
                f"The {cost} of {some_of(unknown)} is unknown. They come last, and among them the "
                f"best lower bound is preferred. {remedy}"
            )


def divergence(original: Outputs, candidate: Outputs) -> float:
    """The mean KL(original ‖ candidate) of an input, in nats."""
    step, total = _VALUES_A_PIECE // original.class_count + 1, 0.0
    for start in range(0, len(original), step):
        p, q = (
            model.task.distributions(model.probabilities[start : start + step])
            for model in (original, candidate)
        )
        ratios = np.maximum(p, _LEAST_PROBABILITY) / np.maximum(q, _LEAST_PROBABILITY)
        total += float((p * np.log(ratios)).sum(dtype=float))
    return max(total / len(original), 0.0)
