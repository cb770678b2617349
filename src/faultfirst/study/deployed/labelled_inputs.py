"""The published models' test sets, as arrays, and shifted copies of them."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from PIL import Image, ImageFilter

from faultfirst.core.arrays import Array, Ints


@dataclass(frozen=True)
class LabelledInputs:
    inputs: Array | None  # None where only the models' outputs were published
    labels: Ints
    classes: list[str]

    def first(self, rows: int | None) -> Self:
        inputs = None if self.inputs is None else self.inputs[:rows]
        return replace(self, inputs=inputs, labels=self.labels[:rows])


def images(path: Path) -> LabelledInputs:
    """An archive of `images` or `inputs`, `labels`, `classes` and perhaps `split`."""
    with np.load(path) as file:
        rows = file["split"] == "test" if "split" in file else slice(None)
        values = file["images" if "images" in file else "inputs"][rows]
        values = values[..., None] if values.ndim == 3 else values
        return LabelledInputs(values, file["labels"][rows], file["classes"].tolist())


def photos(path: Path, names: Path) -> LabelledInputs:
    """`names` lists ImageNet's classes after a background class."""
    with zipfile.ZipFile(path) as archive:
        table = pd.read_csv(archive.open("labels.csv"))
        files = (io.BytesIO(archive.read(f"photos/{name}")) for name in table["id"])
        pixels = np.stack([np.asarray(Image.open(file).convert("RGB")) for file in files])
    return LabelledInputs(pixels, table["label"].to_numpy(), names.read_text().splitlines()[1:])


def sentiments(path: Path) -> LabelledInputs:
    table = pd.read_csv(path)
    texts = table["text"].to_numpy(str)
    return LabelledInputs(texts, table["label"].to_numpy(), ["negative", "positive"])


def questions(path: Path) -> LabelledInputs:
    with np.load(path) as file:
        return LabelledInputs(None, file["labels"], list("ABCD"))


def shifted(data: LabelledInputs, shift: str, strength: float, seed: int) -> LabelledInputs:
    assert data.inputs is not None
    return replace(data, inputs=_SHIFTS[shift](data.inputs, strength, np.random.default_rng(seed)))


def _blur(pixels: Array, radius: float, _: np.random.Generator) -> Array:
    blur = ImageFilter.GaussianBlur(radius)
    return np.stack([np.asarray(Image.fromarray(image).filter(blur)) for image in pixels])


def _noise(values: Array, deviation: float, rng: np.random.Generator) -> Array:
    noisy = values + deviation * rng.standard_normal(values.shape, np.float32)
    return np.clip(np.rint(noisy), 0, 255).astype(np.uint8) if values.dtype == np.uint8 else noisy


def _typos(texts: Array, share: float, rng: np.random.Generator) -> Array:
    """Two neighbouring letters change places in this share of the longer words."""

    def mistyped(word: str) -> str:
        if len(word) < 4 or rng.random() >= share:
            return word
        at = rng.integers(1, len(word) - 1)
        return word[:at] + word[at + 1] + word[at] + word[at + 2 :]

    return np.array([" ".join(map(mistyped, text.split())) for text in texts])


_SHIFTS: dict[str, Callable[[Array, float, np.random.Generator], Array]] = {
    "blur": _blur,
    "noise": _noise,
    "typos": _typos,
}
