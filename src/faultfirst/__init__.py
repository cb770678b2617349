"""Choose which inputs to label first to find a compressed classifier's mistakes.

The names in `__all__` are the public interface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faultfirst.errors import FaultfirstError
    from faultfirst.estimation.audit import Interval
    from faultfirst.estimation.results import ClassChange, Estimate
    from faultfirst.metrics import apfd, pfd
    from faultfirst.tool.coverage import Coverage, find_holes
    from faultfirst.tool.estimating import estimate
    from faultfirst.tool.predicting import Predictions, predict
    from faultfirst.tool.ranking import rank
    from faultfirst.tool.results import Ranking
    from faultfirst.tool.scoring import Score, score

__version__ = "0.1.0"
__all__ = [
    "ClassChange",
    "Coverage",
    "Estimate",
    "FaultfirstError",
    "Interval",
    "Predictions",
    "Ranking",
    "Score",
    "apfd",
    "estimate",
    "find_holes",
    "pfd",
    "predict",
    "rank",
    "score",
]

# Names load on first use, so that `import faultfirst` and `--help` do not wait for NumPy.
_MODULE_OF = {
    "ClassChange": "estimation.results",
    "Coverage": "tool.coverage",
    "Interval": "estimation.audit",
    "Estimate": "estimation.results",
    "estimate": "tool.estimating",
    "FaultfirstError": "errors",
    "apfd": "metrics",
    "find_holes": "tool.coverage",
    "pfd": "metrics",
    "Predictions": "tool.predicting",
    "predict": "tool.predicting",
    "Ranking": "tool.results",
    "rank": "tool.ranking",
    "Score": "tool.scoring",
    "score": "tool.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'faultfirst' has no attribute {name!r}")
    return getattr(import_module(f"faultfirst.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
