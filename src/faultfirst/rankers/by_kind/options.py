"""Questions with options of their own: how little the models, pooled, believe in the answer.

A position means something else in each question, so neighbours among the inputs say nothing.
"""

import numpy as np
from scipy.special import log_softmax, softmax

from faultfirst.core.pool import Pool
from faultfirst.core.uncertainty import log_odds_against
from faultfirst.rankers.by_kind.clues import SHARES, Clue, Reading, one_group_each, softened

_SCALE = 0.5  # Language models are surer than they are right.
_POSITION_BIAS = 0.5  # Against a class's.


def read(pool: Pool) -> Reading:
    answers, rows = pool.candidate.answers, np.arange(len(pool))
    logs = [log_softmax(outputs.scores, axis=1) for outputs in pool.outputs]
    pooled = np.average(logs, axis=0, weights=[SHARES[x.role] for x in pool.outputs])
    own = [Clue(softened(log_odds_against(each, answers)), 0, 0.1) for each in logs]
    others = _SCALE * pooled
    others[rows, answers] = np.finfo(others.dtype).min
    return Reading(
        clues=[Clue(1, 0, 1), Clue(softened(log_odds_against(pooled, answers)), _SCALE, 0.2), *own],
        groups=one_group_each(answers, pool.classes.count) * _POSITION_BIAS,
        suggested=pool.task.answers(pooled),
        original_share=softmax(others, axis=1)[rows, (pool.original or pool.candidate).answers],
    )
