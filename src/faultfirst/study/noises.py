"""The noises. Each function takes its settings from `config.yaml` and returns an augmenter.

A function that has a `training_images` parameter is also handed the training rows.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

import imgaug.augmenters as iaa
import imgaug.parameters as iap
import numpy as np

from faultfirst.core.arrays import Floats, Images
from faultfirst.core.errors import FaultfirstError

# Standardised values are mapped back to pixels so that this many deviations span half the range.
_VISIBLE_DEVIATIONS = 3


def apply_noise(
    noise: Callable[..., iaa.Augmenter],
    images: Images,
    *,
    training_images: Images,
    seed: int,
    **settings: Any,
) -> Images:
    if "training_images" in inspect.signature(noise).parameters:
        settings["training_images"] = training_images
    augmenter = noise(**settings)
    augmenter.seed_(seed)
    noisy = np.asarray(augmenter(images=np.array(images)))
    if noisy.shape != images.shape or noisy.dtype != np.uint8:
        raise FaultfirstError(
            f"The noise {noise.__name__} made {noisy.dtype} {noisy.shape} out of uint8 "
            f"{images.shape}. A noise must keep the images' size and type."
        )
    return noisy


def shift_channels(*, limit: int) -> iaa.Augmenter:
    return iaa.Add((-limit, limit), per_channel=True)


def shift_width(*, limit: float) -> iaa.Augmenter:
    return iaa.Affine(translate_percent={"x": (-limit, limit), "y": 0.0}, mode="edge")


def shift_height(*, limit: float) -> iaa.Augmenter:
    return iaa.Affine(translate_percent={"x": 0.0, "y": (-limit, limit)}, mode="edge")


def flip_horizontally() -> iaa.Augmenter:
    return iaa.Fliplr(1.0)


def flip_vertically() -> iaa.Augmenter:
    return iaa.Flipud(1.0)


def rotate(*, degrees: float) -> iaa.Augmenter:
    return iaa.Affine(rotate=iap.Uniform(-degrees, degrees), mode="edge")


def shear(*, radians: float) -> iaa.Augmenter:
    # imaug 0.4.3 slides rows by the angle's tanh where its tan is meant.
    degrees = math.degrees(math.atanh(math.tan(radians)))
    return iaa.Affine(shear={"x": (-degrees, degrees), "y": 0.0}, mode="edge")


def zoom(*, least: float, most: float) -> iaa.Augmenter:
    """Magnify the centre; `least` and `most` bound the share of each side that stays in view."""
    magnification = iap.Divide(iap.Deterministic(1.0), iap.Uniform(least, most), elementwise=True)
    return iaa.Affine(scale=magnification, mode="edge")


def scale_contrast(*, factor: float) -> iaa.Augmenter:
    return iaa.LinearContrast(factor)


def scale_brightness(*, least: float, most: float) -> iaa.Augmenter:
    return iaa.Multiply((least, most))


def add_gaussian(*, variance: float) -> iaa.Augmenter:
    """`variance` is for pixels in [0, 1]."""
    return iaa.AdditiveGaussianNoise(scale=255 * math.sqrt(variance), per_channel=True)


def salt_and_pepper(*, share_each: float) -> iaa.Augmenter:
    return iaa.ReplaceElementwise(2 * share_each, iap.Choice([0, 255]))


def standardise(*, training_images: Images) -> iaa.Augmenter:
    mean, deviation = training_images.mean(axis=(0, 1, 2)), training_images.std(axis=(0, 1, 2))
    return _as_pixels(lambda images: (images - mean) / np.maximum(deviation, 1))


def whiten(*, training_images: Images, epsilon: float) -> iaa.Augmenter:
    """ZCA whitening; `epsilon` is added to each variance, for pixels in [0, 1]."""
    training = training_images.reshape(len(training_images), -1) / np.float32(255)
    mean = training.mean(axis=0)
    training -= mean
    variances, axes = np.linalg.eigh((training.T @ training).astype(np.float64) / len(training))
    variances = variances.clip(min=0)
    deviation_after = math.sqrt((variances / (variances + epsilon)).mean())
    matrix = (axes / np.sqrt(variances + epsilon)) @ axes.T / deviation_after
    return _as_pixels(
        lambda images: ((images.reshape(len(images), -1) / 255 - mean) @ matrix).reshape(
            images.shape
        )
    )


def _as_pixels(to_deviations: Callable[[Images], Floats]) -> iaa.Augmenter:
    def change(images: Images, *_: Any) -> Images:
        pixels = 127.5 * (1 + to_deviations(np.asarray(images)) / _VISIBLE_DEVIATIONS)
        return pixels.round().clip(0, 255).astype(np.uint8)

    return iaa.Lambda(func_images=change)
