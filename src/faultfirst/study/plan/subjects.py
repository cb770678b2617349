"""The study's subjects, their seeds, and which rankers run on which."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from faultfirst.core.errors import FaultfirstError, suggestion

NATURAL = "natural"
KINDS_OF_QUESTION = {
    "rq1": (NATURAL, "ladder", "own"),
    "rq2": ("noise",),
    "rq3": ("attack",),
    "rq4": (NATURAL,),
    "rq5": (NATURAL,),
    "rq6": (NATURAL,),
}

Settings = dict[str, Any]
Patterns = str | Iterable[str]


@dataclass(frozen=True)
class Subject:
    """A compressed model with a set of inputs."""

    name: str
    dataset: str
    network: str
    format: str
    perturbation: str
    kind: str  # natural, noise, attack, ladder or own

    def matches(self, patterns: Patterns) -> bool:
        """A pattern is a kind, or is matched against the name as a shell would."""
        return any(
            pattern == self.kind or fnmatchcase(self.name, pattern) for pattern in _listed(patterns)
        )


def all_subjects(settings: Settings) -> list[Subject]:
    return [*_built_in_subjects(settings), *map(own_subject, settings["own_subjects"])]


def own_subject(name: str) -> Subject:
    return Subject(name, name, name, "own", NATURAL, "own")


def selected_subjects(settings: Settings) -> list[Subject]:
    subjects = all_subjects(settings)
    for pattern in _listed(settings["subjects"] or []):
        if not any(subject.matches([pattern]) for subject in subjects):
            names = sorted({word for subject in subjects for word in (subject.name, subject.kind)})
            raise FaultfirstError(
                f"config.subjects: no subject matches '{pattern}'. A name reads "
                f"dataset-network-format-perturbation. {suggestion(pattern, names)}"
            )
    patterns = settings["subjects"] or [*_listed(settings["default_subjects"]), "own"]
    return [subject for subject in subjects if subject.matches(patterns)]


def rankers_of(subject: Subject, settings: Settings, question: str | None = None) -> list[str]:
    """The rankers that are a job of their own; with `question`, those that its tables show."""
    return [
        name
        for name, ranker in settings["rankers"].items()
        if subject.matches(ranker["subjects"] or [])
        and (question is None or question in ranker.get("questions", KINDS_OF_QUESTION))
        and (ranker["ranker_training"] == "perturbed" or subject.perturbation != NATURAL)
    ]


def embeddings_of(subject: Subject, settings: Settings) -> list[str]:
    """Those that its rankers and analyses read."""
    users = [settings["rankers"][name] for name in rankers_of(subject, settings)]
    if subject.kind in (NATURAL, "own"):
        users += [settings["importance"], settings["coverage"]]
    return sorted({user["embedding"] for user in users if user.get("embedding")})


def kinds_of_input(subject: Subject, settings: Settings) -> list[str]:
    """An own subject's is not known until its files are read."""
    is_own = subject.kind == "own"
    return ["images", "texts"] if is_own else [settings["datasets"][subject.dataset]["inputs"]]


def surrogate_of(dataset: str, settings: Settings) -> str:
    networks = [name for name, entry in settings["networks"].items() if entry["dataset"] == dataset]
    return settings["datasets"][dataset].get("surrogate", networks[0])


def seed_of(*names: object) -> int:
    """A seed that depends on these names alone, so that adding a subject changes no other."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return int.from_bytes(digest[:4]) >> 2


def _built_in_subjects(settings: Settings) -> Iterator[Subject]:
    for network, entry in settings["networks"].items():
        for model_format in entry.get("formats", ("tflite", "coreml")):
            kinds = {NATURAL: "ladder" if "stop_at_accuracy" in entry else NATURAL}
            if f"{network}-{model_format}" in settings["perturbed_models"]:
                kinds |= dict.fromkeys(settings["noises"], "noise")
                kinds |= dict.fromkeys(settings["attacks"], "attack")
            for perturbation, kind in kinds.items():
                parts = (entry["dataset"], network, model_format, perturbation)
                yield Subject("-".join(parts), *parts, kind)


def _listed(patterns: Patterns) -> list[str]:
    """The command line gives several patterns as one comma-separated text."""
    return (
        [part.strip() for part in patterns.split(",")] if isinstance(patterns, str) else [*patterns]
    )
