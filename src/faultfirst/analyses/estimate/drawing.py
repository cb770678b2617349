"""Draw the audit sample from a pool."""

from dataclasses import asdict

import numpy as np

from faultfirst.analyses.estimate.sampling import AuditSample, Sampling, draw_sample
from faultfirst.core.pool import Pool
from faultfirst.rankers import second_opinion
from faultfirst.rankers.evidence import Evidence


def sample_of(pool: Pool, sampling: Sampling) -> AuditSample:
    # With labels, the sample would change as it is being labelled.
    risk = second_opinion.score(Evidence(pool.without_labels()))
    return draw_sample(risk, np.flatnonzero(pool.is_flip), **asdict(sampling))
