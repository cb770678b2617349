"""How much each term counts: a guess that needs no label, which labels then move."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from faultfirst.arrays import Floats, Ints
from faultfirst.opinion.pooling import fit_weights, log_odds_against, one_hot, pooled
from faultfirst.opinion.terms import Term, Terms, some_of

_MOST_VALUES = 600_000  # rows × classes in one fit
_LEAST_ROWS, _MOST_ROWS = 1500, 20_000
# How far labels may move each weight at the price of one standard deviation.
_SPREAD = np.array([0.1, 0.2, 0.3, 0.3, 0.15, 0.2, 0.2, 1.0, 0.15])
# A negative weight on a cross-fitted term could undo the cross-fitting, and read a row's own label.
_LEAST = np.array([0, -np.inf, -np.inf, 0, -np.inf, 0, 0, 0, 0])
_SPREAD_OF_SCALE = 0.5
_OPINION_TERMS = np.arange(Term.FREQUENCY, len(Term))
_CORRECTION_SHARE = 0.5
_BIAS_WEIGHT = 0.7


@dataclass(frozen=True)
class Weights:
    values: Floats
    honest_labels: float  # how many labels showed how the models behave on new inputs


def choose_weights(terms: Terms, rng: np.random.Generator) -> Weights:
    evidence = terms.evidence
    most = int(np.clip(_MOST_VALUES // terms.classes, _LEAST_ROWS, _MOST_ROWS))
    unlabelled = some_of(evidence.ranked, most, rng)
    pool = terms[unlabelled]
    opinion = _echo_weights(pool, terms.beliefs(unlabelled))
    if not len(evidence.labelled):
        return Weights(_balanced(pool, opinion), 0)

    rows = some_of(evidence.labelled, most, rng)
    known, truth = terms[rows], one_hot(evidence.labels[rows], terms.classes)
    opinion[_OPINION_TERMS] = _fit(known, truth, opinion, _OPINION_TERMS)
    guess = _balanced(pool, opinion)
    fitted = _fit(known, truth, guess)
    seen = evidence.seen_in_training
    if seen is None or not seen[rows].any():
        return Weights(fitted, len(rows))

    seen = seen[rows]
    trust = _trust_in_seen_rows(known[:, seen], truth[seen], pool, opinion)
    wary = _balanced(pool, opinion, _sharpness_deserved(pool, opinion) ** (1 - trust))
    wary = _fit(known[:, ~seen], truth[~seen], wary)
    honest = (~seen).sum() + (trust > 0.5) * seen.sum()
    return Weights(trust * fitted + (1 - trust) * wary, float(honest))


def _echo_weights(pool: Floats, beliefs: Floats) -> Floats:
    """The second opinion before any label: as sure as its success at predicting the models."""
    weights = np.zeros(len(Term))
    weights[Term.FREQUENCY] = 1
    chosen = [Term.FREQUENCY, Term.ECHO]
    fitted = fit_weights(pool[chosen], beliefs, weights[chosen], np.diag([1e-9, 0.25]))
    weights[Term.ECHO] = fitted[1]
    weights[Term.CORRECTED] = _CORRECTION_SHARE * weights[Term.ECHO]
    return weights


def _balanced(pool: Floats, opinion: Floats, sharpness: float = 1) -> Floats:
    """Pool the models with the second opinion, whose class frequencies they already hold."""
    weight = _relative_weight(pool[Term.MODELS], pooled(pool, opinion)) / sharpness
    weights = weight * opinion
    weights[Term.FREQUENCY] -= weight * np.clip(opinion[Term.FREQUENCY], 0, 1)
    weights[Term.MODELS] = sharpness**0.5
    weights[Term.BIAS] = _BIAS_WEIGHT * sharpness
    # An opinion that says nothing must not dilute the models.
    says = min(opinion[Term.ECHO] + opinion[Term.TAUGHT] / 3, 1)
    return weights / (1 + weight * says)


def _relative_weight(models: Floats, opinion: Floats) -> float:
    """Where two judges differ, the better one tends to be the surer, by its own standards."""
    differ = models.argmax(axis=1) != opinion.argmax(axis=1)
    count = int(differ.sum())
    ratio = 1.0
    if count:
        ratio = np.mean(_sureness(opinion)[differ] ** 2) / np.mean(_sureness(models)[differ] ** 2)
    return float(np.clip(0.9 * ratio ** (3.5 * count / (count + 30)), 0.15, 2.5))


def _sureness(logits: Floats) -> Floats:
    """Each row's quantile of confidence; tied rows share their middle one."""
    odds = -log_odds_against(logits, logits.argmax(axis=1))
    ascending = np.sort(odds)
    below, through = (np.searchsorted(ascending, odds, side) for side in ("left", "right"))
    return (below + through) / (2 * len(odds))


def _trust_in_seen_rows(seen: Floats, truth: Floats, pool: Floats, opinion: Floats) -> float:
    """1 if the network errs on its training rows about as often as on new ones; 0 at half that.

    Its error on new rows is its error on training rows plus what it loses in agreement with the
    second opinion, which treats both kinds alike.
    """
    on_seen, on_new = (softmax(pooled(terms, opinion), axis=1) for terms in (seen, pool))
    lost = np.vdot(on_seen, seen[Term.ANSWER]) / len(on_seen)
    lost -= np.vdot(on_new, pool[Term.ANSWER]) / len(on_new)
    rightness = np.vdot(on_seen, truth) / len(truth)
    seen_error = 1 - np.vdot(truth, seen[Term.ANSWER]) / len(truth)
    # A useless opinion loses no agreement, but then the models' own doubt still tells.
    doubt = 1 - softmax(pool[Term.MODELS], axis=1).max(axis=1).mean()
    new_error = max(seen_error + lost / max(rightness, 0.2), min(doubt, 0.05), 1e-6)
    return float(np.clip(2.5 * seen_error / new_error - 1.25, 0, 1))


def _sharpness_deserved(pool: Floats, opinion: Floats) -> float:
    """The share of the models' confidence that the second opinion bears out on new rows."""
    believed = softmax(pooled(pool, opinion), axis=1)
    (sharpness,) = fit_weights(pool[[Term.MODELS]], believed, np.array([0.5]), np.eye(1))
    # A vague opinion would find any model too sure.
    by_chance = (believed.mean(axis=0) ** 2).sum()
    skill = ((believed**2).sum(axis=1).mean() - by_chance) / max(1 - by_chance, 1e-9)
    return float(np.clip((sharpness + 0.05) / (skill + 0.05), 0.1, 1))


def _fit(known: Floats, truth: Floats, prior: Floats, chosen: Ints | slice = slice(None)) -> Floats:
    """Scaling all weights alike barely changes the order, so the prior lets labels do it freely."""
    start = prior[chosen]
    spread = np.diag(_SPREAD[chosen] ** 2) + _SPREAD_OF_SCALE**2 * np.outer(start, start)
    return fit_weights(known[chosen], truth, start, spread, _LEAST[chosen]) if len(truth) else start
