"""The subjects of the `deployed` scale, and what each of their jobs reads and is told.

A model is named `family/recipe`, and its outputs `family/recipe/shift/view`.
"""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.study.plan.subjects import CLEAN, Settings, Subject, deployed_subjects, listed

ORIGINAL, PLAIN, MIRROR = "original", "plain", "mirrored"
_WHERE = "docs/study.md says where to get them."

Names = Any


def published_file(data_dir: str, name: str) -> Path:
    """In `data_dir`, or in `data` or `models` in or beside it."""
    root = Path(data_dir).resolve()
    paths = [x / name for x in (root, root / "data", root / "models", root.parent / "models")]
    return next(filter(Path.is_file, paths), paths[0])


class DeployedJobs:
    """Its methods are like those of `Jobs`."""

    def __init__(self, settings: Settings, work: str) -> None:
        self._plan, self._work = settings["deployed"], work
        self._families, self.side_studies = self._plan["families"], self._plan["side_studies"]
        self._settings = settings
        # Results for each input's content, so that a killed job goes on where it was.
        self.cache = f"{work}/cache"

    def choose(self, warn: Callable[[str], object]) -> tuple[list[str], list[str]]:
        """The subjects and side studies that are asked for, and whose files are all there."""
        if not self._families:
            return [], []
        if not Path(self._settings["data_dir"] or "/dev/null").is_dir():
            raise FaultfirstError(
                "The deployed scale reads published models and test sets. Give their folder with "
                f"--config data_dir=DIR. {_WHERE}"
            )
        subjects = list(deployed_subjects(self._settings))
        needs = {(x.network, x.name): set(self._files_of(x)) for x in subjects}
        needs |= {(name, name): set(x["files"]) for name, x in self.side_studies.items()}
        chosen = set()
        for pattern in listed(self._settings["subjects"] or "*"):
            if not (found := {key for key in needs if any(fnmatchcase(x, pattern) for x in key)}):
                hint = suggestion(pattern, dict.fromkeys(name for key in needs for name in key))
                raise FaultfirstError(f"config.subjects: no family matches '{pattern}'. {hint}")
            chosen |= found
        lacking: dict[str, set[str]] = {}
        for key in sorted(chosen):
            absent = {name for name in needs[key] if not self._found(name).is_file()}
            lacking[key[0]] = lacking.get(key[0], set()) | absent
        for family in (family for family in lacking if lacking[family]):
            warn(
                f"Skipping {family}: data_dir lacks {', '.join(sorted(lacking[family]))}. {_WHERE}"
            )
        if all(lacking.values()):
            raise FaultfirstError(f"data_dir holds no chosen family's files. {_WHERE}")
        names = [key[1] for key in needs if key in chosen and not lacking[key[0]]]
        studies = [name for name in names if name in self.side_studies]
        return [name for name in names if name not in studies], studies

    def published_files(self, names: list[str]) -> list[str]:
        return [str(self._found(name)) for name in names]

    def side_study_inputs(self, study: str) -> list[str]:
        """Its models' records, if each of them is a job."""
        own = self.side_studies[study]
        records = [f"<results>/{study}/{name}.json" for name in own.get("models", ())]
        return records or self.published_files(own["files"])

    def compress_files(self, job: Names) -> list[str]:
        model = self.compressing(job)["model"]
        return self.published_files([*model["data"], *filter(None, [model.get("file")])])

    def compressing(self, job: Names) -> Settings:
        own = self.side_studies["compress"]
        return {"model": own["models"][job.model], **own["settings"]}

    def test_set_files(self, job: Names) -> list[str]:
        return self.published_files(self._plan["test_sets"][job.test_set]["files"])

    def reading(self, job: Names) -> Settings:
        own = self._plan["test_sets"][job.test_set]
        reading = {"reader": own["reader"], "rows": own.get("rows")}
        if job.shift == CLEAN:
            return reading
        rows = own.get("shifted_rows", reading["rows"])
        return reading | {"rows": rows, "shift": job.shift, "strength": own["shifts"][job.shift]}

    def inputs(self, job: Names) -> str:
        test_set = self._families[job.family]["test_set"]
        return f"{self._work}/test_sets/{test_set}/{job.get('shift', CLEAN)}/inputs.npz"

    def source(self, job: Names) -> list[str]:
        source = self._recipe(job.family, job.recipe).get("source")
        return self.published_files([source] if source else [])

    def making(self, job: Names) -> Settings:
        recipe = self._recipe(job.family, job.recipe)
        pixels = self._families[job.family].get("pixels")
        return {"pixels": pixels, **{key: recipe.get(key) for key in ("hub", "tool", "pruned")}}

    def model(self, job: Names) -> str:
        if "saved" in self._recipe(job.family, job.recipe):
            test_set = self._plan["test_sets"][self._families[job.family]["test_set"]]
            return str(self._found(test_set["files"][0]))
        return f"{self._work}/models/{job.family}/{job.recipe}"

    def predicting(self, job: Names) -> Settings:
        variant = self._recipe(job.family, job.recipe).get("saved")
        return {
            "pixels": self.making(job)["pixels"],
            "saved": variant and f"{job.family}/{variant}",
            "view": job.view,
            "cache": self.cache,
        }

    def viewed(self, job: Names) -> list[str]:
        """A test set, and the outputs of the first subject on it."""
        on = (x for x in self._chosen() if (x.dataset, x.perturbation) == (job.test_set, job.shift))
        inputs = f"{self._work}/test_sets/{job.test_set}/{job.shift}/inputs.npz"
        return [inputs, self._outputs(next(on))["compressed"]]

    def ranker_files(self, job: Names) -> dict[str, Any]:
        subject = self._subject(job)
        files = self.scored(subject)
        outputs = [*self._outputs(subject).values()]
        return {"outputs": outputs, "views": files["views"], "labels": files["ranked_labels"]}

    def ranking(self, job: Names) -> Settings:
        return {"roles": [*self._outputs(self._subject(job))], "counts": self._plan["label_counts"]}

    def scored(self, subject: Subject) -> dict[str, Any]:
        """All that scoring reads, by role."""
        test_set, outputs = f"{subject.dataset}/{subject.perturbation}", self._outputs(subject)
        return {
            "dataset": f"{self._work}/test_sets/{test_set}/dataset.json",
            "ranked_labels": f"{self._work}/test_sets/{test_set}/ranked_labels.npy",
            "views": f"{self._work}/views/{test_set}.npz",
            "rankings": [f"{self._work}/trials/{subject.name}.npy"],
            **{role: [outputs[role]] for role in ("compressed", ORIGINAL) if role in outputs},
        }

    def downloads(self, studies: list[str]) -> Settings:
        """What the chosen subjects and these side studies take from the hub."""
        models = (self._recipe(*x) for subject in self._chosen() for x in self._models(subject))
        hubs = [recipe.get("hub") for recipe in models]
        for own in map(self.side_studies.__getitem__, studies):
            hubs += [x.get("hub") for x in (own["settings"], *own.get("models", {}).values())]
        readers = {self._plan["test_sets"][x.dataset]["reader"] for x in self._chosen()}
        return {"hub": sorted(set(filter(None, hubs))), "views": sorted(readers)}

    def _chosen(self) -> list[Subject]:
        wanted = self._settings["subjects"] or []
        return [x for x in deployed_subjects(self._settings) if x.name in wanted]

    def _subject(self, job: Names) -> Subject:
        name = f"{job.family}-{job.recipe}-{job.shift}"
        return next(x for x in deployed_subjects(self._settings) if x.name == name)

    def _found(self, name: str) -> Path:
        return published_file(self._settings["data_dir"] or "", name)

    def _recipe(self, family: str, name: str) -> Settings:
        """With the `source` file or `hub` model that it starts from, unless it is `saved`."""
        own = self._families[family]
        recipe = dict(own[ORIGINAL] if name == ORIGINAL else own["recipes"][name])
        original = own.get(ORIGINAL, {})
        source = recipe.pop("file", None) or recipe.get("source") or original.get("file")
        return recipe | ({"source": source} if source else {"hub": original.get("hub")})

    def _outputs(self, subject: Subject) -> dict[str, str]:
        """By their role in the subject. Judges look at the unshifted inputs alone."""
        family, shift = subject.network, subject.perturbation
        own, recipe = self._families[family], self._recipe(family, subject.format)
        models = {"compressed": recipe.get("model", f"{family}/{subject.format}")}
        if ORIGINAL in own:
            models[ORIGINAL] = f"{family}/{ORIGINAL}"
        if shift == CLEAN:
            models |= {f"judge {judge}": judge for judge in own.get("judges", ())}
        outputs = {role: f"{model}/{shift}/{PLAIN}" for role, model in models.items()}
        if recipe.get("mirrored"):
            outputs[MIRROR] = f"{models['compressed']}/{shift}/{MIRROR}"
        return {role: f"{self._work}/outputs/{name}.npy" for role, name in outputs.items()}

    def _models(self, subject: Subject) -> list[list[str]]:
        return [path.split("/")[-4:-2] for path in self._outputs(subject).values()]

    def _files_of(self, subject: Subject) -> Iterator[str]:
        yield from self._plan["test_sets"][subject.dataset]["files"]
        yield from filter(None, (self._recipe(*x).get("source") for x in self._models(subject)))
