"""What every collection of inputs offers, whatever holds it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from faultfirst.core.arrays import Array, Bools, Images, Ints
from faultfirst.core.ids import Ids

Kind = Literal["images", "texts", "numbers"]
Items = Array | Sequence[Any]
Range = tuple[float, float]


@dataclass(frozen=True)
class Loaded:
    rows: Ints  # Those that could be read, one for each item.
    items: Items
    failures: dict[int, str] = field(default_factory=dict)  # The reason, by row.


class Inputs(ABC):
    source: str
    kind: Kind
    ids: Ids
    class_names: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @abstractmethod
    def load(self, rows: Ints, side: int | None) -> Loaded:
        """A large photo may shrink until its shorter side nears `side`; None keeps it whole."""

    @abstractmethod
    def digests(self, rows: Ints) -> list[bytes]:
        """A fingerprint of each input's content."""

    @property
    def stored_range(self) -> Range | None:
        """The values of black and of white, where they can be told."""
        return None

    def pictures(self, items: Items) -> Sequence[Images]:
        """Loaded images as uint8, each height × width × 1 or 3."""
        return list(items)

    @property
    def are_pictures(self) -> bool:
        """A spectrogram is fed to a model as an image is, but is none to an image encoder."""
        return self.kind == "images"

    def values_in(self, rows: Ints, side: int | None) -> Ints:
        """Roughly how large each loaded item is, for choosing a batch size."""
        return np.ones(len(rows), np.int64)

    def would_shrink(self, rows: Ints, side: int) -> Bools:
        """Which inputs `load` gives otherwise for this `side` than for None."""
        return np.zeros(len(rows), bool)


def digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]
