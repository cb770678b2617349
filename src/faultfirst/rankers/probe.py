"""A control for our ranker: how unlikely a logistic regression on the embedding finds the answer.

It uses the labels and the embedding, and of the models nothing but the answer that it judges.
"""

import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from faultfirst.core.arrays import Floats
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.uncertainty import gini
from faultfirst.rankers.evidence import Evidence


def score(evidence: Evidence, *, inverse_penalty: float = 10.0, iterations: int = 200) -> Floats:
    """One minus the probe's probability of the answer. A class without a label has none.

    `inverse_penalty` is scikit-learn's C, for centred embeddings of mean square length 1.
    """
    if evidence.embeddings is None:
        raise FaultfirstError(
            "The method probe needs embeddings. Give the inputs or the embeddings."
        )
    ranked, labelled = evidence.ranked, evidence.labelled
    labels = evidence.labels[labelled]
    if len(np.unique(labels)) < 2:
        evidence.notes.append("The probe needs labels of two classes, so this is DeepGini's order.")
        return gini(evidence.compressed[ranked])
    if not len(ranked):
        return np.empty(0)

    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is slow to import.
    from sklearn.linear_model import LogisticRegression

    began = time.perf_counter()
    known, unknown = _rescaled(evidence.embeddings[labelled], evidence.embeddings[ranked])
    # BLAS rounds differently with each thread count.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        probe = LogisticRegression(C=inverse_penalty, max_iter=iterations).fit(known, labels)
        evidence.seconds["training"] = time.perf_counter() - began
        beliefs = probe.predict_proba(unknown.astype(np.float64))
    is_answer = probe.classes_ == evidence.predicted[ranked, None]
    return 1 - (beliefs * is_answer).sum(axis=1)


def _rescaled(known: Floats, unknown: Floats) -> tuple[Floats, Floats]:
    centre = known.mean(axis=0, dtype=np.float64)
    known, unknown = ((rows - centre).astype(np.float32) for rows in (known, unknown))
    length = np.float32(np.sqrt(np.square(known).sum(axis=1).mean()) or 1)
    return known / length, unknown / length
