"""Which files under `work/` belong to a subject, and which of them each kind of job reads.

Beside an array, a JSON file holds the facts of its making. A perturbed set, and all that derives
from it, holds the changed rows alone.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from faultfirst.study.plan.subjects import (
    KINDS_OF_QUESTION,
    NATURAL,
    Settings,
    Subject,
    embeddings_of,
    rankers_of,
    selected_subjects,
)

Files = dict[str, Any]  # a path or a list of them, by role


@dataclass(frozen=True)
class SubjectFiles:
    """For one repeat of the subject's training."""

    work: str
    subject: Subject
    repeat: int | str = 0

    def of_dataset(self, name: str) -> str:
        return f"{self.work}/datasets/{self.subject.dataset}/{name}"

    def of_network(self, name: str) -> str:
        return f"{self.work}/networks/{self.subject.network}/{self.repeat}/{name}"

    def predictions(self, model_format: str) -> list[str]:
        return self._rows(f"predictions/{self.subject.network}/{self.repeat}/{model_format}")

    def embeddings(self, name: str) -> list[str]:
        return self._rows(f"embeddings/{self.subject.dataset}/{name}")

    def ranking(self, ranker: str, folder: str = "rankings") -> str:
        return f"{self.work}/{folder}/{self.subject.name}/{self.repeat}/{ranker}.npy"

    def evidence(self, uses: Collection[str] = (), embedding: str | None = None) -> Files:
        """What a ranker is given. A role that it does not use has no file."""
        subject = self.subject
        deviation = self._rows(f"deviation/{subject.network}/{self.repeat}/{subject.format}")
        is_perturbed = subject.perturbation != NATURAL
        return {
            "dataset": self.of_dataset("dataset.json"),
            "compressed": self.predictions(subject.format),
            "changed_rows": self.of_dataset("changed_rows.npy") if is_perturbed else [],
            "training_labels": self.of_dataset("training_labels.npy") if "labels" in uses else [],
            "original": self.predictions("original") if "original" in uses else [],
            "deviation": deviation if "deviation" in uses else [],
            "embeddings": self.embeddings(embedding) if embedding else [],
        }

    def stored(self) -> Files:
        """What scoring needs from ahead of the rankers, and so what a bundle holds."""
        subject = self.subject
        files = {role: at for role, at in self.evidence(["labels", "original"]).items() if at}
        for name in ("ranked_labels", "duplicates", "official_test"):
            files[name] = self.of_dataset(f"{name}.npy")
        if not subject.is_own:
            files["compression"] = self.of_network(f"{subject.format}.json")
        if subject.perturbation != NATURAL:
            stem = f"{self.work}/perturbed/{subject.dataset}/{subject.perturbation}"
            files["perturbed"] = f"{stem}.json"
        return files

    def bundled(self, settings: Settings) -> list[str]:
        return self._stored_with(map(self.embeddings, embeddings_of(self.subject, settings)))

    def in_small_bundle(self, settings: Settings) -> list[str]:
        """No embeddings, but the orders of the rankers that read them, variants aside."""
        entries = {name: settings["rankers"][name] for name in rankers_of(self.subject, settings)}
        kept = [name for name, x in entries.items() if x.get("embedding") and "like" not in x]
        return self._stored_with(map(self.ranking, kept))

    def _stored_with(self, others: Iterable[str | list[str]]) -> list[str]:
        stored = self.stored()
        arrays = paths_in([stored["compressed"], stored["original"], *others])
        facts = [array.removesuffix("npy") + "json" for array in arrays]
        return paths_in([*stored.values(), arrays, facts])

    def scored(self, settings: Settings, question: str | None) -> Files:
        """All that scoring reads. The first of the `rankings` holds the baselines."""
        files, name = self.stored(), f"{self.subject.name}/{self.repeat}"
        rankers = rankers_of(self.subject, settings, question)
        files["rankings"] = [f"{self.work}/baselines/{name}.npy", *map(self.ranking, rankers)]
        if "perturbed" in files and not settings["bundle"]:
            files["inputs"] = self.of_dataset("inputs.npy")
            files["changed_inputs"] = files["perturbed"].removesuffix("json") + "npy"
        if self.subject.kind in (NATURAL, "own"):
            files["deviation"] = self.evidence(["deviation"])["deviation"]
            if question in (None, "rq5") and settings["importance"]["embedding"]:
                files["importance"] = f"{self.work}/importance/{name}.json"
            if question is None:
                curves = [name for name in settings["label_curves"]["rankers"] if name in rankers]
                files["rankings"] += [self.ranking(name, "label_curves") for name in curves]
        return files

    def _rows(self, folder: str) -> list[str]:
        """The natural rows, then the changed ones if there are any."""
        sets = dict.fromkeys([NATURAL, self.subject.perturbation])
        return [f"{self.work}/{folder}/{name}.npy" for name in sets]


def selected_files(
    work: str, settings: Settings, question: str | None = None
) -> Iterator[SubjectFiles]:
    for subject in selected_subjects(settings):
        if question is None or subject.kind in KINDS_OF_QUESTION[question]:
            for repeat in range(1 if subject.is_own else settings["training_repeats"]):
                yield SubjectFiles(work, subject, repeat)


def scored_files(work: str, settings: Settings, question: str | None) -> list[str]:
    chosen = selected_files(work, settings, question)
    return paths_in(at for files in chosen for at in files.scored(settings, question).values())


def bundled_files(work: str, settings: Settings) -> list[str]:
    chosen = selected_files(work, settings)
    return paths_in(files.bundled(settings) for files in chosen if not files.subject.is_own)


def small_bundle_files(work: str, settings: Settings) -> list[str]:
    chosen = selected_files(work, settings)
    return paths_in(files.in_small_bundle(settings) for files in chosen if not files.subject.is_own)


def paths_in(values: Iterable[str | list[str]]) -> list[str]:
    """Each path once."""
    lists = ([value] if isinstance(value, str) else value for value in values)
    return list(dict.fromkeys(path for paths in lists for path in paths))
