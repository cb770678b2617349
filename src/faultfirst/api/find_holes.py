"""Trust Rips coverage of a user's own points, or of their model and inputs."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultfirst.analyses.coverage.analysis import Analysis, analyse
from faultfirst.analyses.coverage.embedding import as_points
from faultfirst.analyses.coverage.settings import Settings
from faultfirst.analyses.coverage.trust import Sample
from faultfirst.core.alignment import in_classes
from faultfirst.core.errors import FaultfirstError
from faultfirst.core.pool import Pool
from faultfirst.encoders.embedding import OUR_ENCODERS
from faultfirst.files.reading import PathLike
from faultfirst.files.saved_outputs import is_saved_output
from faultfirst.gathering.gather import gather
from faultfirst.gathering.sources import Sources
from faultfirst.report.coverage import folder as coverage_files
from faultfirst.report.coverage.wording import summary_of


class Coverage:
    """What `find_holes` found. The tables have the columns of the files that `save` writes."""

    def __init__(
        self, analysis: Analysis, tested: Pool, pool: Pool | None, read: list[Path]
    ) -> None:
        self._analysis, self._tested, self._pool, self._read = analysis, tested, pool, read

    @cached_property
    def holes(self) -> pd.DataFrame:
        """One row a hole, from the most persistent."""
        return pd.DataFrame(coverage_files.hole_columns(self._analysis, self._tested, self._pool))

    @cached_property
    def proposals(self) -> pd.DataFrame:
        """The points to add: `class`, `x0`, `x1`, …"""
        return pd.DataFrame(coverage_files.proposal_columns(self._analysis, self._tested))

    @cached_property
    def chosen(self) -> pd.DataFrame:
        """With a pool, the `id` of each proposal and why it was chosen."""
        return pd.DataFrame(coverage_files.chosen_columns(self._analysis, self._tested, self._pool))

    @property
    def covered(self) -> bool | None:
        """None when the labels do not settle it, or holes are still open."""
        return self._analysis.verdict.covered

    @property
    def summary(self) -> str:
        return summary_of(self._analysis)

    def save(self, folder: PathLike) -> None:
        coverage_files.check_results_folder(Path(folder), self._read)
        coverage_files.write_folder(Path(folder), self._analysis, self._tested, self._pool)

    def __repr__(self) -> str:
        return f"<Coverage: {self.summary}>"


def find_holes(
    compressed: Any,
    *,
    points: Any = None,
    inputs: Any = None,
    original: Any = None,
    labels: Any = None,
    pool: Any = None,
    pool_probabilities: Any = None,
    alpha: float = Settings.alpha,
    beta: float = Settings.beta,
    budget: int = Settings.budget,
    landmarks: int | None = None,
    pixels: str | tuple[float, float] | None = None,
    classes: Any = None,
    preprocessing: Any = None,
    text_column: str | None = None,
    cache: PathLike | bool = True,
    threads: int | None = None,
) -> Coverage:
    """Find the holes among the inputs that a model answers with a confidence of at least `alpha`.

    `compressed` and `original` are models or their outputs. The holes are sought among `points`,
    or else in an embedding of `inputs`. Those with a persistence of at least `beta` get up to
    `budget` proposals a class: rows of `pool` (more points, or else more inputs) if there is one,
    and new points if not. Every argument that holds data is a path or an array.
    """
    settings = Settings(alpha=alpha, beta=beta, budget=budget, landmarks=landmarks)
    sources = Sources(
        compressed=compressed,
        original=original,
        inputs=inputs,
        embeddings=points,
        labels=labels,
        preprocessing=[preprocessing, {"pixels": pixels, "classes": classes}],
        text_column=text_column,
        cache=cache,
        threads=threads,
    )
    return coverage_of(sources, settings, pool, pool_probabilities)


def coverage_of(
    sources: Sources, settings: Settings, pool: Any = None, pool_probabilities: Any = None
) -> Coverage:
    if sources.compressed is None or (sources.embeddings is None and sources.inputs is None):
        raise FaultfirstError(
            "Give --points and --probabilities, or a model with --compressed and its --inputs."
        )
    pool_sources = _pool_sources(sources, pool, pool_probabilities)
    tested = _with_points(sources)
    spare = None if pool_sources is None else _in_classes_of(tested, _with_points(pool_sources))
    analysis = analyse(
        _sample(tested),
        settings,
        labels=tested.labels,
        pool=None if spare is None else _sample(spare),
        original=None if tested.original is None else tested.original.probabilities,
    )
    return Coverage(analysis, tested, spare, sources.files + (pool_sources or sources).files)


def _pool_sources(sources: Sources, pool: Any, probabilities: Any) -> Sources | None:
    if pool is None:
        if probabilities is not None:
            raise FaultfirstError("--pool-probabilities needs the --pool that they are for.")
        return None
    is_points = sources.embeddings is not None
    if probabilities is None and (is_points or is_saved_output(sources.compressed)):
        raise FaultfirstError(
            "The model's answers on the pool are unknown. Give them with --pool-probabilities."
        )
    return replace(
        sources,
        compressed=sources.compressed if probabilities is None else probabilities,
        embeddings=pool if is_points else None,
        inputs=None if is_points else pool,
        original=None,
        labels=None,
    )


def _with_points(sources: Sources) -> Pool:
    if sources.embeddings is not None:
        return gather(sources)
    gathered = gather(sources, encoders=OUR_ENCODERS)
    if gathered.embeddings is None:
        raise FaultfirstError(
            "The inputs have no embedding in which to seek holes. Give one row of numbers for "
            "each input with --points."
        )
    return replace(gathered, embeddings=as_points(gathered.embeddings))


def _in_classes_of(tested: Pool, pool: Pool) -> Pool:
    outputs = in_classes(pool.candidate, tested.classes, "the test set's probabilities")
    return replace(pool, outputs=(outputs,))


def _sample(gathered: Pool) -> Sample:
    assert gathered.embeddings is not None
    if np.isnan(gathered.candidate.confidences).any():
        raise FaultfirstError(
            f"{gathered.candidate.source} holds answers alone, and coverage needs to know how sure "
            "the model is. Give its scores, or a confidence with each answer."
        )
    return Sample(gathered.embeddings, gathered.candidate.probabilities)
