"""Texts that share a word."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from faultfirst.analyses.explain.slices.candidates import Candidate
from faultfirst.analyses.explain.slices.evidence import LEAST_FLIPS, Evidence
from faultfirst.core.arrays import Bools
from faultfirst.core.remarks import quoted

_MOST_WORDS = 20_000
_WORDS_SHOWN = 4


class Words:
    def __init__(self, texts: Sequence[str]) -> None:
        counter = CountVectorizer(
            binary=True, min_df=LEAST_FLIPS, max_features=_MOST_WORDS, token_pattern=r"\w+|[^\w\s]"
        )
        try:
            self._has = counter.fit_transform(texts).tocsc()
            self._words = counter.get_feature_names_out().tolist()
        except ValueError:  # No word is that common.
            self._words = []

    def candidates(self, evidence: Evidence) -> Iterator[Candidate]:
        if self._words:
            strengths = evidence.strength(evidence.weights @ self._has)
            best = strengths.argmax()
            members = self._has[:, best].toarray().ravel() > 0
            description = f"texts with {quoted(self._words[best])}"
            yield Candidate("word", description, members, strengths[best], math.log(len(strengths)))

    def telling(self, members: Bools) -> list[str]:
        """The words that most set these texts apart from the others."""
        if not self._words:
            return []
        inside, everywhere = members.astype(float) @ self._has, np.ones(len(members)) @ self._has
        lift = (inside + 1) / (everywhere * members.mean() + 1)
        scores = np.where(lift > 2, inside * np.log(lift), 0)
        return [self._words[x] for x in np.argsort(-scores)[:_WORDS_SHOWN] if scores[x] > 0]
