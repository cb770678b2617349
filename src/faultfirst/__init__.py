"""Choose which inputs to label first to find a compressed classifier's mistakes.

The names in `__all__` are the public interface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faultfirst.analyses.compare.findings import Comparison
    from faultfirst.analyses.estimate.findings import ClassChange, Estimate
    from faultfirst.analyses.explain.findings import Explanation
    from faultfirst.analyses.sequential.verdicts import Interval
    from faultfirst.api.compare import compare
    from faultfirst.api.estimate import estimate
    from faultfirst.api.explain import explain
    from faultfirst.api.find_holes import Coverage, find_holes
    from faultfirst.api.predict import Predictions, predict
    from faultfirst.api.rank import rank
    from faultfirst.api.score import Score, score
    from faultfirst.core.errors import FaultfirstError
    from faultfirst.core.metrics import apfd, pfd
    from faultfirst.files.results.ranking_folder import Ranking

__version__ = "0.1.0"
__all__ = [
    "ClassChange",
    "Comparison",
    "Coverage",
    "Estimate",
    "Explanation",
    "FaultfirstError",
    "Interval",
    "Predictions",
    "Ranking",
    "Score",
    "apfd",
    "compare",
    "estimate",
    "explain",
    "find_holes",
    "pfd",
    "predict",
    "rank",
    "score",
]

# Names load on first use, so that `import faultfirst` and `--help` do not wait for NumPy.
_MODULE_OF = {
    "ClassChange": "analyses.estimate.findings",
    "Comparison": "analyses.compare.findings",
    "compare": "api.compare",
    "Coverage": "api.find_holes",
    "Interval": "analyses.sequential.verdicts",
    "Estimate": "analyses.estimate.findings",
    "estimate": "api.estimate",
    "Explanation": "analyses.explain.findings",
    "explain": "api.explain",
    "FaultfirstError": "core.errors",
    "apfd": "core.metrics",
    "find_holes": "api.find_holes",
    "pfd": "core.metrics",
    "Predictions": "api.predict",
    "predict": "api.predict",
    "Ranking": "files.results.ranking_folder",
    "rank": "api.rank",
    "Score": "api.score",
    "score": "api.score",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'faultfirst' has no attribute {name!r}")
    return getattr(import_module(f"faultfirst.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
