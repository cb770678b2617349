"""What an audit found, as Python objects and as JSON."""

from dataclasses import asdict, dataclass, field
from typing import Any

from faultfirst.analyses.estimate.audit import Interval, Verdict
from faultfirst.files.results.audit_folder import FORMAT_VERSION


@dataclass(frozen=True, kw_only=True)
class ClassChange:
    name: str
    change: Interval  # in accuracy on the inputs that truly are of this class
    verdict: Verdict | None


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """Accuracies are shares of these inputs; a change is compressed minus original."""

    inputs: int
    disagreements: int | None  # None without the original model, like `change` and `classes`
    sample_size: int
    to_label: list[str]  # the ids of the sample's inputs that still have no label
    accuracy: Interval
    change: Interval | None
    classes: list[ClassChange] | None
    max_drop: float | None
    verdict: Verdict | None  # None without `max_drop`
    class_verdict: Verdict | None  # the worst of the classes' verdicts
    sampling: dict[str, Any]  # budget, focus and seed
    sheets: list[str]  # the files in which `to_label` waits
    notes: list[str]
    warnings: list[str]
    models: dict[str, Any] = field(default_factory=dict)  # each one's source, runtime and digest

    def as_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "confidence": 0.95, **asdict(self)}
