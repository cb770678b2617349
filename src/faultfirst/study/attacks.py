"""Four adversarial attacks, through the Adversarial Robustness Toolbox (ART).

Each takes and returns uint8 images and aims away from the surrogate network's own prediction, so
it never sees a label. `epsilon` and `step` are shares of the pixel range.
"""

import math
from functools import lru_cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from art.attacks.evasion import (
    AdversarialPatchTensorFlowV2,
    BasicIterativeMethod,
    FastGradientMethod,
    ProjectedGradientDescent,
)
from art.estimators.classification import TensorFlowV2Classifier

from faultfirst.core.arrays import Array, Images
from faultfirst.core.errors import FaultfirstError
from faultfirst.models.quantizers.graph import input_spec
from faultfirst.study.backend import make_repeatable
from faultfirst.study.datasets.network_inputs import network_inputs

BATCH = 128
PATCH_BATCH = 32


def fgm(
    images: Images,
    *,
    surrogate: keras.Model,
    training_images: Images,
    seed: int,
    epsilon: float = 0.05,
) -> Images:
    """The fast gradient method: one step of `epsilon` along the sign of the loss's gradient."""
    _check_epsilon(epsilon)
    attack = FastGradientMethod(_classifier(surrogate, seed), eps=epsilon, batch_size=BATCH)
    return _within(epsilon, attack, images)


def bim(
    images: Images,
    *,
    surrogate: keras.Model,
    training_images: Images,
    seed: int,
    epsilon: float = 0.05,
    step: float = 0.01,
    iterations: int = 10,
) -> Images:
    """The basic iterative method: small signed steps from the image, kept within `epsilon`."""
    _check_epsilon(epsilon)
    attack = BasicIterativeMethod(
        _classifier(surrogate, seed),
        eps=epsilon,
        eps_step=step,
        max_iter=iterations,
        batch_size=BATCH,
        verbose=False,
    )
    return _within(epsilon, attack, images)


def pgd(
    images: Images,
    *,
    surrogate: keras.Model,
    training_images: Images,
    seed: int,
    epsilon: float = 0.05,
    step: float = 0.01,
    iterations: int = 10,
) -> Images:
    """Projected gradient descent: the steps of `bim`, from a random point within `epsilon`."""
    _check_epsilon(epsilon)
    attack = ProjectedGradientDescent(
        _classifier(surrogate, seed),
        eps=epsilon,
        eps_step=step,
        max_iter=iterations,
        num_random_init=1,
        batch_size=BATCH,
        verbose=False,
    )
    return _within(epsilon, attack, images)


def patch(
    images: Images,
    *,
    surrogate: keras.Model,
    training_images: Images,
    seed: int,
    scale: float = 0.3,
    training_rows: int = 2048,
    epochs: int = 5,
    learning_rate: float = 0.05,
) -> Images:
    """One round sticker, optimised on training images and pasted at a random place in each image.

    Its diameter is `scale` times the shorter side.
    """
    height, width = images.shape[1:3]
    diameter = round(scale * min(height, width))
    if not 1 <= diameter <= min(height, width):
        raise FaultfirstError(
            f"A patch of scale {scale} does not fit {height}×{width} images. Use a share of their "
            "side, such as 0.3."
        )
    chosen = np.random.default_rng(seed).permutation(len(training_images))[:training_rows]
    examples = training_images[np.sort(chosen)].tobytes()
    attack = _optimised_patch(surrogate, examples, diameter, seed, epochs, learning_rate)
    attack.places = np.random.default_rng([seed, 1])
    return np.rint(255 * attack.apply_patch(network_inputs(images), scale)).astype(np.uint8)


@lru_cache(maxsize=1)  # The workflow attacks a few thousand images at a time.
def _optimised_patch(
    surrogate: keras.Model, examples: bytes, diameter: int, seed: int, epochs: int, rate: float
) -> "_SinglePatch":
    shape = surrogate.input_shape[1:]
    attack = _SinglePatch(
        _classifier(surrogate, seed),
        patch_shape=(diameter, diameter, shape[-1]),
        learning_rate=rate,
        max_iter=epochs,
        batch_size=PATCH_BATCH,
        targeted=False,
        verbose=False,
    )
    attack.places = np.random.default_rng([seed, 0])
    attack.generate(network_inputs(np.frombuffer(examples, np.uint8).reshape(-1, *shape)))
    return attack


class _SinglePatch(AdversarialPatchTensorFlowV2):
    """ART 1.20 shrinks its patch with reflecting borders, which tiles the image with copies."""

    places: np.random.Generator

    def _random_overlay(self, images: Any, patch: Any, **_: Any) -> tf.Tensor:
        count, height, width, _channels = images.shape
        diameter = patch.shape[0]
        offsets = np.arange(diameter) - (diameter - 1) / 2
        disc = (np.hypot(offsets[:, None], offsets) <= diameter / 2).astype(np.float32)
        down, across = (self._shifts(count, diameter, side) for side in (height, width))
        covered = (down @ disc @ across.swapaxes(1, 2))[..., None]
        sticker = tf.einsum("nhi,ijc,nwj->nhwc", down, tf.convert_to_tensor(patch), across)
        return tf.where(covered > 0, sticker, images)

    def _shifts(self, count: int, diameter: int, side: int) -> Array:
        """For each image, a (side, diameter) matrix that moves the patch along one axis."""
        starts = self.places.integers(side - diameter + 1, size=(count, 1, 1))
        return (np.arange(side)[:, None] == starts + np.arange(diameter)).astype(np.float32)


class _BatchedClassifier(TensorFlowV2Classifier):
    """ART 1.20 ignores `batch_size` here, and a few thousand images at once take gigabytes."""

    def predict(self, x: Array, batch_size: int = BATCH, **options: Any) -> Array:
        whole, starts = super().predict, range(0, len(x), batch_size)
        return np.concatenate([whole(x[start : start + batch_size], **options) for start in starts])


def _classifier(surrogate: keras.Model, seed: int) -> TensorFlowV2Classifier:
    make_repeatable(seed)  # ART draws from NumPy's and TensorFlow's global generators.
    forward = tf.function(
        lambda batch: surrogate(batch, training=False),
        input_signature=[input_spec(surrogate)],
        autograph=False,
    )
    return _BatchedClassifier(
        lambda batch, training=False: forward(tf.cast(batch, tf.float32)),
        nb_classes=surrogate.output_shape[-1],
        input_shape=surrogate.input_shape[1:],
        loss_object=_log_chance_of_another_class,
        clip_values=(0.0, 1.0),
    )


def _log_chance_of_another_class(one_hot: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
    """Points the way that cross-entropy does, and still does where a probability rounds to 1."""
    others = tf.reduce_sum(probabilities * (1 - tf.cast(one_hot, tf.float32)), axis=1)
    return tf.reduce_sum(tf.math.log(others + 1e-30))


def _check_epsilon(epsilon: float) -> None:
    if not 1 <= _whole_levels(epsilon) <= 255:
        raise FaultfirstError(
            f"An attack's epsilon is a share of the pixel range, from 1/255 to 1, not {epsilon}."
        )


def _whole_levels(epsilon: float) -> int:
    return math.floor(255 * epsilon + 1e-6)


def _within(epsilon: float, attack: Any, images: Images) -> Images:
    """Run `attack` and round to whole levels, none further than `epsilon` from its pixel."""
    limit = _whole_levels(epsilon)
    change = np.rint(255 * attack.generate(network_inputs(images))) - images
    return (images + np.clip(change, -limit, limit)).astype(np.uint8)
