import numpy as np
import pytest
from evidence_of import changed, evidence_of
from rankers.simulated import subject
from scipy.optimize import brentq
from scipy.special import expit

from faultfirst.core.errors import FaultfirstError
from faultfirst.rankers import deepgini, probe


def on_a_line(answers):
    """Class 0 is labelled at 3 and class 2 at 7. The inputs to rank lie at 7."""
    return evidence_of(
        compressed=np.eye(3)[[0, 2, *answers]],
        embeddings=np.array([[3.0], [7.0], *[[7.0]] * len(answers)]),
        labels=np.array([0, 2, *[-1] * len(answers)]),
    )


def test_by_hand():
    # Rescaled, the labels lie at ±1, so the slope w minimises w²/2 + 2C ln(1 + exp(−w)).
    slope = brentq(lambda w: w - 2 * 5 * expit(-w), 0, 10)
    scores = probe.score(on_a_line([2, 0, 1]), inverse_penalty=5)
    assert scores == pytest.approx([expit(-slope), expit(slope), 1], abs=1e-3)


def test_the_embeddings_units_do_not_matter():
    evidence, _ = subject(300, labels=100)
    moved = changed(evidence, embeddings=1000 * evidence.embeddings + 50)
    np.testing.assert_allclose(probe.score(moved), probe.score(evidence), atol=0.02)


@pytest.mark.parametrize("labels", [0, 1])
def test_without_two_classes_it_is_deepgini(labels):
    evidence, _ = subject(20, labels=labels)
    assert probe.score(evidence) == pytest.approx(deepgini.score(evidence))
    assert "DeepGini" in evidence.notes[0]


def test_it_needs_embeddings():
    with pytest.raises(FaultfirstError, match="needs embeddings"):
        probe.score(evidence_of(compressed=np.eye(2), labels=np.array([0, -1])))
