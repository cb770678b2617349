"""Which subjects there are, and which files each is made from."""

from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.study.plan.subjects import Patterns, listed

CLEAN, ORIGINAL, PLAIN, MIRROR = "clean", "original", "plain", "mirrored"
# The published files of the studies of `compare` and `explain`: data first, then models.
SIDE_STUDIES = {
    "gates": ["llm_arc.npz"],
    "explanations": [
        *("cifar10.npz", "mnist_test.npz", "twitter_train_data.csv", "twitter_valid_data.csv"),
        *("sst2_dev.csv", "mnist-12.onnx", "pretrainedResnet.h5"),
    ],
}
_WHERE = "docs/deployed.md says where to get them."


class Subject(NamedTuple):
    family: str
    recipe: str
    shift: str

    @property
    def name(self) -> str:
        return "-".join(self)


class Plan:
    """A model is named `family/recipe`, and its outputs `family/recipe/shift/view`."""

    def __init__(self, path: Path) -> None:
        content = yaml.safe_load(path.read_bytes())
        self.test_sets: dict[str, Any] = content["test_sets"]
        self.families: dict[str, Any] = content["families"]
        self.label_counts: list[int] = content["label_counts"]

    def subjects(self, family: str) -> list[Subject]:
        return [
            Subject(family, name, shift)
            for name, recipe in self.families[family]["recipes"].items()
            for shift in (CLEAN, *recipe.get("shifted", ()))
        ]

    def recipe(self, family: str, name: str) -> dict[str, Any]:
        """With the `source` file or `hub` model that it starts from, unless it is `saved`."""
        own = self.families[family]
        recipe = dict(own[ORIGINAL] if name == ORIGINAL else own["recipes"][name])
        original = own.get(ORIGINAL, {})
        source = recipe.pop("file", None) or recipe.get("source") or original.get("file")
        return recipe | ({"source": source} if source else {"hub": original.get("hub")})

    def outputs(self, subject: Subject) -> dict[str, str]:
        """By their part in the subject. Judges look at the unshifted inputs alone."""
        family, name, shift = subject
        own, recipe = self.families[family], self.recipe(family, name)
        models = {"compressed": recipe.get("model", f"{family}/{name}")}
        if ORIGINAL in own:
            models[ORIGINAL] = f"{family}/{ORIGINAL}"
        if shift == CLEAN:
            models |= {f"judge {judge}": judge for judge in own.get("judges", ())}
        outputs = {part: f"{model}/{shift}/{PLAIN}" for part, model in models.items()}
        if recipe.get("mirrored"):
            outputs[MIRROR] = f"{models['compressed']}/{shift}/{MIRROR}"
        return outputs

    def test_set(self, family: str) -> str:
        return str(self.families[family]["test_set"])

    def reading(self, test_set: str, shift: str) -> dict[str, Any]:
        own = self.test_sets[test_set]
        reading = {"reader": own["reader"], "rows": own.get("rows")}
        if shift == CLEAN:
            return reading
        rows = own.get("shifted_rows", reading["rows"])
        return reading | {"rows": rows, "shift": shift, "strength": own["shifts"][shift]}

    def development_on(self, test_set: str) -> list[str]:
        own = (name for name in self.families if self.test_set(name) == test_set)
        return [name for name in own if self.families[name]["role"] == "development"]

    @property
    def needs(self) -> dict[str, set[str]]:
        """The published files of each family and side study."""
        families = {family: self.published_files(family) for family in self.families}
        return families | {name: set(files) for name, files in SIDE_STUDIES.items()}

    def published_files(self, family: str) -> set[str]:
        return {*self.test_sets[self.test_set(family)]["files"], *self._model_files(family)}

    def _model_files(self, family: str) -> Iterator[str]:
        for subject in self.subjects(family):
            for outputs in self.outputs(subject).values():
                if source := self.recipe(*outputs.split("/")[:2]).get("source"):
                    yield source


def found_in(data_dir: str | None, plan: Plan) -> Mapping[str, Path]:
    """The published files that lie in that folder, or in `data` or `models` in or beside it."""
    if data_dir is None or not Path(data_dir).is_dir():
        raise FaultfirstError(
            "The deployed scale reads published models and test sets. Give their folder with "
            f"--config data_dir=DIR. {_WHERE}"
        )
    root = Path(data_dir).resolve()
    folders = [root.parent / "models", root / "models", root / "data", root]
    names = set().union(*plan.needs.values())
    return {name: x / name for x in folders for name in names if (x / name).is_file()}


def runnable(
    plan: Plan, found: Mapping[str, Path], patterns: Patterns | None, warn: Callable[[str], object]
) -> list[str]:
    """The families and side studies that are asked for, and whose files are all there."""
    needs, wanted = plan.needs, listed(patterns or "*")
    for pattern in wanted:
        if not any(fnmatchcase(name, pattern) for name in needs):
            raise FaultfirstError(
                f"config.subjects: the deployed scale runs whole families, and none matches "
                f"'{pattern}'. {suggestion(pattern, needs)}"
            )
    chosen = [name for name in needs if any(fnmatchcase(name, x) for x in wanted)]
    lacking = {name: sorted(needs[name] - set(found)) for name in chosen}
    for family, names in lacking.items():
        if names:
            warn(f"Skipping {family}: data_dir lacks {', '.join(names)}. {_WHERE}")
    if all(lacking.values()):
        raise FaultfirstError(f"data_dir holds no chosen family's files. {_WHERE}")
    return [family for family, names in lacking.items() if not names]
