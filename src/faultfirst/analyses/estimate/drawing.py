"""Draw the audit sample from a pool."""

from dataclasses import asdict

import numpy as np

from faultfirst.analyses.estimate.sampling import AuditSample, Sampling, draw_sample
from faultfirst.core.pool import Pool
from faultfirst.rankers import by_kind, second_opinion
from faultfirst.rankers.evidence import Evidence


def sample_of(pool: Pool, sampling: Sampling) -> AuditSample:
    # With labels, the sample would change as it is being labelled.
    blind = pool.without_labels()
    if kind := by_kind.kind_of(blind):
        risk = by_kind.assess(blind, kind, "faults").scores
    else:
        risk = second_opinion.score(Evidence(blind))
    return draw_sample(risk, np.flatnonzero(pool.is_flip), **asdict(sampling))
