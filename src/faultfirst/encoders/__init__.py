"""Pretrained encoders, one module each.

A module defines `load(threads, **settings) -> Encoder`. An encoder takes any number of images
(uint8, rows × height × width × 1 or 3) or texts, batches them itself, and returns float32 rows.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from faultfirst.core.arrays import Floats

Encoder = Callable[[Any], Floats]


def load_encoder(name: str, threads: int, **settings: Any) -> Encoder:
    return import_module(f"faultfirst.encoders.{name}").load(threads, **settings)
