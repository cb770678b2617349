"""Warn when the answers of models of several labels point to wrong settings."""

from faultfirst.core.arrays import Array
from faultfirst.core.pool import Pool
from faultfirst.core.task import ONE_CLASS

_FEWEST_INPUTS = 30
_ROWS_LOOKED_AT = 5000
_MOST_SILENT = 0.99
_LEAST_OVERLAP, _LEAST_OVERLAP_WITH_TRUTH = 0.5, 0.1
_CHECK = "Check --thresholds, the preprocessing, and that the scores are logits or sigmoids."


def check_label_sets(pool: Pool) -> None:
    if len(pool) < _FEWEST_INPUTS:
        return
    labelled, warn = pool.labelled, pool.remarks.warn
    for outputs in pool.outputs:
        answers = outputs.answers
        if (~answers.any(axis=1)).mean() > _MOST_SILENT:
            warn(f"{outputs.source} gives next to no input any label. {_CHECK}")
        elif answers.mean() > _MOST_SILENT:
            warn(f"{outputs.source} gives nearly every input every label. {_CHECK}")
        elif (overlap := _overlap(answers, (pool.original or outputs).answers)) < _LEAST_OVERLAP:
            warn(
                f"{outputs.source} shares only {overlap:.0%} of its labels with the original. "
                f"Check that they list their labels and inputs in the same order. {_CHECK}"
            )
        is_said = answers[labelled].sum() >= _FEWEST_INPUTS
        if (
            is_said
            and _overlap(answers[labelled], pool.labels[labelled]) < _LEAST_OVERLAP_WITH_TRUTH
        ):
            warn(
                f"Hardly any label that {outputs.source} gives is right. Check that the labels are "
                "named or numbered as the model does; --classes gives its order."
            )


def question_the_task(pool: Pool) -> None:
    """Logits that all sink together keep their highest, while the labels above zero are lost."""
    original, candidate = pool.original, pool.candidate
    if original is None or pool.task is not ONE_CLASS or len(pool) < _FEWEST_INPUTS:
        return
    if not (original.are_logits and candidate.are_logits) or pool.classes.count < 3:
        return
    before, after = (outputs.scores[:_ROWS_LOOKED_AT] > 0 for outputs in (original, candidate))
    lost, gained = (before > after).sum(), (before < after).sum()
    changed = (before != after).any(axis=1).mean()
    is_one_sided = min(lost, gained) < max(lost, gained) / 10 and before.any() and after.any()
    if is_one_sided and changed > max(3 * pool.is_flip.mean(), 0.05):
        pool.remarks.warn(
            f"Each input is taken to have one class, the highest of its logits. But the logits of "
            f"{candidate.source} have shifted: if an input can have several labels, {changed:.0%} "
            "of the answers have changed. Give --task multi, or --task single."
        )


def _overlap(answers: Array, others: Array) -> float:
    """The micro-averaged F1. Most labels are absent, so plain agreement is always high."""
    return float(2 * (answers & others).sum() / max(answers.sum() + others.sum(), 1))
