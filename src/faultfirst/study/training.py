"""Trains a network so that a repeated or an interrupted run ends with the same weights."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from faultfirst.core.arrays import Array
from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.files.storage import atomic_path
from faultfirst.study.backend import (
    PREDICTION_BATCH,
    device_name,
    input_spec,
    make_repeatable,
    predictor,
)
from faultfirst.study.checkpoints import Checkpoint, run_identity
from faultfirst.study.datasets.scaling import network_inputs

OPTIMIZERS = {"sgd": keras.optimizers.SGD, "adam": keras.optimizers.Adam}
CHECKPOINT_SECONDS = 300
PROGRESS_SECONDS = 30
PROBE_ROWS = 2048
STALE_SHARE = 0.015  # What may remain of batch statistics that older weights produced.


def train(
    build: Callable[..., keras.Model],
    inputs: Array,
    labels: Array,
    classes: int,
    *,
    out: Path,
    checkpoints: Path,
    seed: int,
    threads: int = 1,
    options: Mapping[str, Any] | None = None,
    epochs: int,
    batch_size: int,
    optimizer: str,
    learning_rate: float,
    stop_at_accuracy: float | None = None,
) -> dict[str, Any]:
    """Train `build(input_shape, classes, **options)`, save it as `out` and return its facts.

    `inputs` are uint8 images or int32 token ids. With `stop_at_accuracy`, training ends as soon as
    a fixed sample of them is classified that well, and `epochs` is only the limit.
    """
    if optimizer not in OPTIMIZERS:
        raise FaultfirstError(
            f"There is no optimizer '{optimizer}'. {suggestion(optimizer, OPTIMIZERS)}"
        )
    keras.backend.clear_session()  # Layer names, a part of the run's identity, count from 0 again.
    make_repeatable(seed, threads)
    model = build(inputs.shape[1:], classes, **(options or {}))
    updater = OPTIMIZERS[optimizer](learning_rate)
    updater.build(model.trainable_variables)
    settings = {
        "seed": seed,
        "epochs": epochs,
        "batch_size": batch_size,
        "optimizer": updater.get_config(),
        "stop_at_accuracy": stop_at_accuracy,
    }
    identity = run_identity(model, [inputs, labels], settings)
    checkpoint = Checkpoint(Path(checkpoints), identity, [*model.variables, *updater.variables])
    predict = predictor(model)
    should_stop = _stopping_rule(predict, inputs, labels, stop_at_accuracy, seed)
    take_step = _step_function(model, updater)

    step = resumed_at = checkpoint.restore()
    progress = _Progress(model.name, math.ceil(len(inputs) / batch_size), epochs, checkpoint)
    progress.start(step)
    stopped = False
    for rows in _batches(len(inputs), batch_size, epochs, seed, skip=step):
        loss = float(take_step(network_inputs(inputs[rows]), labels[rows].astype(np.int32)))
        step += 1
        if stopped := should_stop(step):
            break
        progress.record(step, loss)

    if not stopped:  # A stopped network is kept exactly as it was measured.
        _settle_statistics(model, inputs, batch_size, seed)
    accuracy = float(np.mean(predict(inputs) == labels))
    progress.say(f"accuracy {accuracy:.3f} on the training rows after {step} steps")
    if stop_at_accuracy is not None and not stopped:
        progress.say(f"warning: {epochs} epochs were too few to reach {stop_at_accuracy}")
    with atomic_path(out) as partial:
        model.save(partial)
    checkpoint.remove()
    return {
        "training_accuracy": accuracy,
        "steps": step,
        "resumed_at_step": resumed_at,
        "reached_target": None if stop_at_accuracy is None else stopped,
        "device": device_name(),
        "parameters": model.count_params(),
    }


def _batches(rows: int, batch_size: int, epochs: int, seed: int, *, skip: int) -> Iterator[Array]:
    """Each epoch's order depends on the seed and its number alone, so a run can start anywhere."""
    starts = range(0, rows, batch_size)
    first_epoch, first_batch = divmod(skip, len(starts))
    for epoch in range(first_epoch, epochs):
        order = np.random.default_rng([seed, epoch]).permutation(rows)
        for start in starts[first_batch if epoch == first_epoch else 0 :]:
            yield order[start : start + batch_size]


def _step_function(
    model: keras.Model, updater: keras.Optimizer
) -> Callable[[Array, Array], tf.Tensor]:
    cross_entropy = keras.losses.SparseCategoricalCrossentropy()

    def take_step(batch: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = cross_entropy(labels, model(batch, training=True)) + sum(model.losses)
        updater.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    signature = [input_spec(model), tf.TensorSpec([None], tf.int32)]
    return tf.function(take_step, input_signature=signature, autograph=False)


def _settle_statistics(model: keras.Model, inputs: Array, batch_size: int, seed: int) -> None:
    """Let batch normalisation's running statistics, which trail the weights, catch up with them."""
    momentum = _largest_momentum(model)
    if not 0 < momentum < 1:
        return
    observe = tf.function(
        lambda batch: model(batch, training=True),
        input_signature=[input_spec(model)],
        autograph=False,
    )
    generator = np.random.default_rng(seed)
    for _ in range(math.ceil(math.log(STALE_SHARE, momentum))):
        observe(network_inputs(inputs[generator.integers(len(inputs), size=batch_size)]))


def _largest_momentum(layer: keras.Layer) -> float:
    if isinstance(layer, keras.layers.BatchNormalization):
        return layer.momentum
    return max(map(_largest_momentum, getattr(layer, "layers", [])), default=0.0)


def _stopping_rule(
    predict: Callable[[Array], Array], inputs: Array, labels: Array, target: float | None, seed: int
) -> Callable[[int], bool]:
    if target is None:
        return lambda step: False
    probe = np.sort(np.random.default_rng(seed).permutation(len(inputs))[:PROBE_ROWS])
    probe_inputs, probe_labels = inputs[probe], labels[probe]

    def reaches_target() -> bool:
        most_right = len(probe)
        for start in range(0, len(probe), PREDICTION_BATCH):
            rows = slice(start, start + PREDICTION_BATCH)
            most_right -= int(np.sum(predict(probe_inputs[rows]) != probe_labels[rows]))
            if most_right / len(probe) < target:
                return False
        return True

    def should_stop(step: int) -> bool:
        # Accuracy climbs ever more slowly: check every step up to 32, then 16 times a doubling.
        interval = 2 ** max(0, step.bit_length() - 5)
        return step % interval == 0 and reaches_target()

    return should_stop


class _Progress:
    """Reports on stderr and saves the checkpoint: after each epoch, and by the clock within one."""

    def __init__(self, name: str, steps_per_epoch: int, epochs: int, checkpoint: Checkpoint):
        self.name, self.checkpoint = name, checkpoint
        self.steps_per_epoch, self.total = steps_per_epoch, steps_per_epoch * epochs
        self.losses: list[float] = []
        self.reported_at = self.saved_at = time.monotonic()

    def start(self, step: int) -> None:
        beginning = f"resuming after step {step} of" if step else "training for up to"
        self.say(f"{beginning} {self.total} steps, on {device_name()}")

    def record(self, step: int, loss: float) -> None:
        if not math.isfinite(loss):
            raise FaultfirstError(
                f"Training {self.name} diverged at step {step}: the loss is {loss}. "
                "Lower its learning_rate."
            )
        self.losses.append(loss)
        now, ends_epoch = time.monotonic(), step % self.steps_per_epoch == 0
        if ends_epoch or now - self.saved_at >= CHECKPOINT_SECONDS:
            self.checkpoint.save(step)
            self.saved_at = now
        if ends_epoch or now - self.reported_at >= PROGRESS_SECONDS:
            epoch = math.ceil(step / self.steps_per_epoch)
            self.say(f"epoch {epoch}, step {step}/{self.total}, loss {np.mean(self.losses):.3f}")
            self.losses, self.reported_at = [], now

    def say(self, message: str) -> None:
        print(f"{self.name}: {message}", file=sys.stderr, flush=True)
