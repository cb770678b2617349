"""Brings a saturated model's logits to a scale at which probabilities tell inputs apart."""

from dataclasses import replace

import numpy as np

from faultfirst.core.outputs import Outputs
from faultfirst.core.pool import Pool
from faultfirst.core.uncertainty import log_odds_against

# The median log-odds of an answer. Calibrated models that are 99% accurate have about this.
_SUREST = 10


def tempered(pool: Pool) -> Pool:
    return replace(pool, outputs=tuple(map(_tempered, pool.outputs)))


def _tempered(outputs: Outputs) -> Outputs:
    if not outputs.are_logits:
        return outputs
    sample = outputs.take(slice(None, None, len(outputs) // 5000 + 1))
    sureness = float(-np.median(log_odds_against(sample.scores, sample.answers)))
    if not _SUREST < sureness < np.inf:
        return outputs
    return replace(outputs, scores=outputs.scores * np.float32(_SUREST / sureness))
