"""How the study runs its networks on TensorFlow, repeatably."""

from collections.abc import Callable
from contextlib import suppress

import keras
import numpy as np
import tensorflow as tf

from faultfirst.core.arrays import Array
from faultfirst.study.datasets.scaling import network_inputs

PREDICTION_BATCH = 256


def make_repeatable(seed: int, threads: int = 1) -> None:
    """Seed every generator, and make the arithmetic independent of `threads`.

    A sum that is split over threads is rounded differently for each number of them, so threads
    run separate operations side by side and never share one.
    """
    # Once TensorFlow has run an operation, its pools and devices are fixed for the process.
    with suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(threads)
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)
    tf.config.experimental.enable_op_determinism()
    keras.utils.set_random_seed(seed % 2**32)


def device_name() -> str:
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        return "CPU"
    return tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU")


def input_spec(model: keras.Model, batch: int | None = None) -> tf.TensorSpec:
    (tensor,) = model.inputs
    return tf.TensorSpec((batch, *tensor.shape[1:]), tensor.dtype, name="inputs")


def predictor(model: keras.Model) -> Callable[[Array], Array]:
    """A function from stored rows to the classes that `model` predicts with its present weights."""
    forward = tf.function(
        lambda batch: tf.argmax(model(batch, training=False), axis=1),
        input_signature=[input_spec(model)],
        autograph=False,
    )

    def predict(rows: Array) -> Array:
        starts = range(0, len(rows), PREDICTION_BATCH)
        return np.concatenate(
            [forward(network_inputs(rows[start : start + PREDICTION_BATCH])) for start in starts]
        )

    return predict
