"""Expand the weights of a `neuralnetwork` model, stored in 1 to 32 bits, to float32."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from faultfirst.core.arrays import Array


def read_weights(stored: Any, shape: Sequence[int]) -> Array:
    """Decode a `WeightParams` message. A scale for each channel runs along the first axis."""
    if stored.floatValue:
        return np.array(stored.floatValue, np.float32).reshape(shape)
    if halves := stored.float16Value:
        return np.frombuffer(halves, "<f2").astype(np.float32).reshape(shape)
    quantization = stored.quantization
    if signed := stored.int8RawValue:
        codes = np.frombuffer(signed, np.int8)
    else:
        codes = unpack(stored.rawValue, quantization.numberOfBits, int(np.prod(shape)), "big")
    if quantization.HasField("lookupTableQuantization"):
        table = np.array(quantization.lookupTableQuantization.floatValue, np.float32)
        return table[codes].reshape(shape)
    linear = quantization.linearQuantization
    scale = np.array(linear.scale, np.float32)[:, None]
    weights = codes.reshape(len(scale), -1) * scale
    weights += np.array(linear.bias or [0], np.float32)[:, None]
    return weights.reshape(shape)


def unpack(packed: bytes, bits: int, count: int, bit_order: Any) -> Array:
    """Read `count` unsigned numbers of `bits` bits each."""
    octets = np.frombuffer(packed, np.uint8)
    if bits == 8:
        return octets
    digits = np.unpackbits(octets, count=count * bits, bitorder=bit_order).reshape(count, bits)
    place_values = 1 << np.arange(bits, dtype=np.uint8)
    return digits @ (place_values[::-1] if bit_order == "big" else place_values)
