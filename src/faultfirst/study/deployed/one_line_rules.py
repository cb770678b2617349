"""The simplest rules that could work, against which `auto` is judged. Higher is labelled first."""

import numpy as np

from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.outputs import MIRRORED, ZERO_SHOT, Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.uncertainty import doubt, gini, log_odds_against


def one_line_rules(pool: Pool) -> dict[str, Floats]:
    """Those that can be had from the models in the pool, by name."""
    compressed, answers = pool.candidate, pool.candidate.answers
    logits = _logits(compressed)
    centred = logits - logits.mean(axis=1, keepdims=True)
    rules = {
        "deepgini": doubt(compressed, np.arange(len(pool)), gini),
        "logit_margin": _best_rivals_lead(logits, answers),
        # Cattelan and Silva choose p with labels, so each of their usual values is a rule here.
        **{f"p_norm_{p}": -centred.max(axis=1) / _norm(centred, p) for p in (2, 4, 6)},
    }
    if pool.original is not None:
        rules["original_margin"] = _best_rivals_lead(_logits(pool.original), answers)
        rules["original_chance"] = log_odds_against(_logits(pool.original), answers)
    judges = {judge.name: judge for judge in pool.with_role("judge") if judge.name != ZERO_SHOT}
    if mirrored := judges.pop(MIRRORED, None):
        rules["flipped_copy"] = -_mean_chance([compressed, mirrored], answers)
    if judges:
        rules["judges_mean"] = -_mean_chance([*judges.values()], answers)
        rules["all_models_mean"] = -_mean_chance(
            [pool.original or compressed, *judges.values()], answers
        )
    return rules


def _logits(outputs: Outputs) -> Floats:
    scores = outputs.scores.astype(np.float64)
    return scores if outputs.are_logits else np.log(scores + scores[scores > 0].min() / 4)


def _norm(values: Floats, p: int) -> Floats:
    return np.maximum(np.linalg.norm(values, p, axis=1), 1e-30)


def _best_rivals_lead(logits: Floats, answers: Ints) -> Floats:
    rows, rivals = np.arange(len(logits)), logits.copy()
    rivals[rows, answers] = -np.inf
    return rivals.max(axis=1) - logits[rows, answers]


def _mean_chance(models: list[Outputs], answers: Ints) -> Floats:
    chances = [model.task.chance_of(answers, model.probabilities) for model in models]
    return np.mean(chances, axis=0, dtype=np.float64)
