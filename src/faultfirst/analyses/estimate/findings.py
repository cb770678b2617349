"""What an audit found, as Python objects and as JSON."""

from dataclasses import asdict, dataclass, field
from typing import Any

from faultfirst.analyses.sequential.verdicts import Interval, Verdict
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
    to_label: list[str]  # the ids of the sample's inputs that nobody has answered
    accuracy: Interval
    change: Interval | None
    classes: list[ClassChange] | None
    max_drop: float | None
    verdict: Verdict | None  # None without `max_drop`
    class_verdict: Verdict | None  # the worst of the classes' verdicts
    by_class: str = "beyond-noise"  # the rule for those: this, or "exact"
    unsure: int = 0  # the sample's inputs that were seen and got no label; they count at worst
    reading: str = ""  # what counts as a right answer
    sampling: dict[str, Any]  # budget, focus and seed
    sheets: list[str]  # the files in which `to_label` waits
    notes: list[str]
    warnings: list[str]
    models: dict[str, Any] = field(default_factory=dict)  # each one's source, runtime and digest

    @property
    def gate(self) -> Verdict | None:
        """The overall verdict, unless a class is known to fail."""
        return "fail" if self.class_verdict == "fail" else self.verdict

    def as_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "confidence": 0.95,
            **asdict(self),
            "gate": self.gate,
        }
