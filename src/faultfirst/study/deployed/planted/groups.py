"""Test sets with known groups in them: altered inputs, classes, words and made-up metadata."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from faultfirst.core.arrays import Array, Bools, Ints

Alteration = Callable[[Any, np.random.Generator], Any]

_OF_IMAGES: dict[str, Alteration] = {
    "darkened": lambda image, _: 0.35 * image,
    "blurred": lambda image, _: gaussian_filter(image, (1, 1, 0)),
    "noisy": lambda image, rng: image + rng.normal(0, 14, image.shape),
    "tinted": lambda image, _: image * [0.7, 0.8, 1] + [0, 0, 50],
    "grey": lambda image, _: image.mean(axis=2, keepdims=True).repeat(3, axis=2),
    "framed": lambda image, _: np.pad(image[3:-3, 3:-3], [(3, 3), (3, 3), (0, 0)]),
}
_OF_TEXTS: dict[str, Alteration] = {
    "cut short": lambda text, _: " ".join(text.split()[:4]),
    "in capitals": lambda text, _: text.upper(),
    "mistyped": lambda text, rng: " ".join(
        word[::-1] if rng.random() < 0.5 else word for word in text.split()
    ),
    "forwarded": lambda text, _: f"Forwarded message: {text}",
}
_ALTERED_SHARE = (0.04, 0.09)
_LEAST_SHARE, _LARGEST_SHARE = 0.04, 0.25


@dataclass(frozen=True)
class Grouped:
    inputs: Array
    metadata: pd.DataFrame
    groups: list[tuple[str, str, Bools]]  # The kind, the name and the members.


def grouped(inputs: Array, labels: Ints, rng: np.random.Generator) -> Grouped:
    """Neither the alterations nor the labels are in the metadata."""
    count, are_texts = len(inputs), inputs.dtype == object
    alterations = _OF_TEXTS if are_texts else _OF_IMAGES
    shares = rng.uniform(*_ALTERED_SHARE, len(alterations))
    fates = rng.choice(len(shares) + 1, count, p=[*shares, 1 - shares.sum()])
    inputs, groups = inputs.copy(), []
    for place, (name, alter) in enumerate(alterations.items()):
        for row in np.flatnonzero(fates == place):
            altered = alter(inputs[row] if are_texts else inputs[row].astype(float), rng)
            inputs[row] = altered if are_texts else np.clip(altered, 0, 255)
        groups.append(("altered inputs", name, fates == place))

    sizes = np.bincount(labels) / count
    classes = rng.permutation(np.flatnonzero(sizes >= _LEAST_SHARE))
    groups += [("true class", str(each), labels == each) for each in classes[:4]]
    groups.append(("true class", "{} or {}".format(*classes[4:6]), np.isin(labels, classes[4:6])))
    if are_texts:
        words = pd.Series(inputs).str.lower().str.findall(r"[a-z]{4,}").map(set)
        shared_by = words.explode().value_counts().sort_index() / count
        common = shared_by.index[shared_by.between(_LEAST_SHARE, _LARGEST_SHARE)]
        for word in rng.permutation(common)[:2]:
            groups.append(("word", word, np.array([word in each for each in words])))

    table = pd.DataFrame(
        {
            "site": rng.choice(list("ABCDEFGH"), count),
            "device": rng.choice(["old", "new", "spare"], count),
            "hour": rng.integers(24, size=count),
            "temperature": rng.normal(18, 7, count).round(1),
        }
    )
    for condition in (
        "site == 'C'",
        "temperature > 27",
        "11 <= hour <= 13",
        "site == 'F' and device == 'old'",
        "device == 'spare' and hour < 6",
    ):
        groups.append(("metadata", condition, table.eval(condition).to_numpy()))
    return Grouped(inputs, table.astype(str).astype(object), groups)
