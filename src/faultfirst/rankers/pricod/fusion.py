"""Ways to join deviation features and an embedding into one row."""

import math
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from faultfirst.core.arrays import Floats, Ints
from faultfirst.core.errors import FaultfirstError, suggestion

MAX_CROSS_COLUMNS = 4000

_ELEMENTWISE: dict[str, Callable[[Floats, Floats], Floats]] = {
    "add": np.add,
    "multiply": np.multiply,
    "released_cross": lambda d, e: np.hstack([d, e, d * d, e * e, d * e]),
}
FUSIONS = ("concatenate", "cross", *_ELEMENTWISE)


def check_fusion(fusion: str) -> None:
    if fusion not in FUSIONS:
        raise FaultfirstError(f"There is no fusion '{fusion}'. {suggestion(fusion, FUSIONS)}")


def fuse(
    deviation: Floats, embeddings: Floats, fusion: str, *, fit_rows: Ints, seed: int
) -> list[Floats]:
    """Blocks of columns which, side by side, are the fused rows. PCA sees `fit_rows` alone."""
    check_fusion(fusion)
    if fusion == "concatenate":
        return [deviation, embeddings]
    width = deviation.shape[1]
    if fusion == "cross":
        side = min(width, math.isqrt(MAX_CROSS_COLUMNS))
        if width > side:
            deviation = principal_components(deviation, side, fit_rows=fit_rows, seed=seed)
        reduced = principal_components(embeddings, side, fit_rows=fit_rows, seed=seed)
        return [(reduced[:, :, None] * deviation[:, None, :]).reshape(len(reduced), -1)]
    reduced = principal_components(embeddings, width, fit_rows=fit_rows, seed=seed)
    # A narrow embedding, or a handful of labels, gives too few components: repeat them.
    return [_ELEMENTWISE[fusion](deviation, reduced[:, np.arange(width) % reduced.shape[1]])]


def principal_components(rows: Floats, count: int, *, fit_rows: Ints, seed: int) -> Floats:
    """Every row's first `count` components, or as many as `fit_rows` can give."""
    from sklearn.decomposition import PCA  # Slow to import, and concatenation does without.

    fitted_on = np.asarray(rows[fit_rows], dtype=np.float32)
    pca = PCA(min(count, *fitted_on.shape), svd_solver="randomized", random_state=seed % 2**32)
    # BLAS rounds differently with each thread count, and a tree's split can turn on that.
    with threadpool_limits(1), np.errstate(invalid="ignore"):
        return pca.fit(fitted_on).transform(np.asarray(rows, dtype=np.float32))
