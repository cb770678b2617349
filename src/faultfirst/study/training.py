"""Trains a network so that a repeated or an interrupted run ends with the same weights.

Threads run separate operations side by side and never share one, because a split sum is rounded
differently. So more cores help little.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from faultfirst.core.arrays import Array
from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.io.storage import atomic_path
from faultfirst.study.backend import (
    PREDICTION_BATCH,
    Learner,
    TensorFlowLearner,
    make_repeatable,
    predictor,
)
from faultfirst.study.checkpoints import Checkpoint, run_identity

OPTIMIZERS = {"sgd": keras.optimizers.SGD, "adam": keras.optimizers.Adam}
CHECKPOINT_SECONDS = 300
PROGRESS_SECONDS = 30
PROBE_ROWS = 2048
MEASURED_ROWS = 8192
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
    decay: bool = False,
    stop_at_accuracy: float | None = None,
    validation_share: float = 0,
    accuracy_band: Sequence[float] = (),
    gradients: str = "tensorflow",
) -> dict[str, Any]:
    """Train `build(input_shape, classes, **options)`, save it as `out` and return its facts.

    `inputs` are uint8 images or int32 token ids, and it never learns from the last
    `validation_share` of them. Those, or else a fixed sample of the others, are the probe. With
    `stop_at_accuracy`, training ends as soon as the probe is classified that well, and `epochs` is
    only the limit. A network whose accuracy on the probe is outside `accuracy_band` is refused.
    With `decay`, the learning rate falls in a straight line, to zero at the end of `epochs`.
    """
    if optimizer not in OPTIMIZERS:
        raise FaultfirstError(
            f"There is no optimizer '{optimizer}'. {suggestion(optimizer, OPTIMIZERS)}"
        )
    keras.backend.clear_session()  # Layer names, a part of the run's identity, count from 0 again.
    make_repeatable(seed, threads)
    model = build(inputs.shape[1:], classes, **(options or {}))
    updater = OPTIMIZERS[optimizer](learning_rate)
    learner = learner_for(gradients, model, updater, seed)
    settings = {
        "seed": seed,
        "epochs": epochs,
        "batch_size": batch_size,
        "optimizer": updater.get_config(),
        "stop_at_accuracy": stop_at_accuracy,
        "validation_share": validation_share,
        "gradients": gradients,
        "decay": decay,
    }
    identity = run_identity(model, [inputs, labels], settings)
    checkpoint = Checkpoint(Path(checkpoints), identity, learner)
    learnt = len(inputs) - round(validation_share * len(inputs))
    probe = np.arange(learnt, len(inputs))
    if not len(probe):
        probe = np.sort(np.random.default_rng(seed).permutation(learnt)[:PROBE_ROWS])
    should_stop = _stopping_rule(learner, inputs[probe], labels[probe], stop_at_accuracy)

    step = resumed_at = checkpoint.restore()
    progress = _Progress(model.name, math.ceil(learnt / batch_size), epochs, checkpoint)
    progress.start(step, learner.device)
    stopped = False
    for rows in _batches(learnt, batch_size, epochs, seed, skip=step):
        rate = learning_rate * (1 - decay * step / progress.total)
        loss = learner.take_step(inputs[rows], labels[rows], step, rate)
        step += 1
        if stopped := should_stop(step):
            break
        progress.record(step, loss)

    if not stopped:  # A stopped network is kept exactly as it was measured.
        _settle_statistics(model, learner, inputs[:learnt], batch_size, seed)
    learner.finish()
    predict = predictor(model)
    accuracy, on_probe = (
        float(np.mean(predict(inputs[rows]) == labels[rows]))
        for rows in (slice(min(learnt, MEASURED_ROWS)), probe)
    )
    progress.say(f"accuracy {accuracy:.3f} on the training rows after {step} steps")
    if validation_share:
        progress.say(f"accuracy {on_probe:.3f} on the {len(probe):,} that it did not learn from")
    if stop_at_accuracy is not None and not stopped:
        progress.say(f"warning: {epochs} epochs were too few to reach {stop_at_accuracy}")
    _check_band(model.name, on_probe, accuracy_band)
    with atomic_path(out) as partial:
        model.save(partial)
    checkpoint.remove()
    return {
        "training_accuracy": accuracy,
        "validation_accuracy": on_probe if validation_share else None,
        "steps": step,
        "resumed_at_step": resumed_at,
        "reached_target": None if stop_at_accuracy is None else stopped,
        "device": learner.device,
        "parameters": model.count_params(),
    }


def learner_for(gradients: str, model: keras.Model, updater: keras.Optimizer, seed: int) -> Learner:
    if gradients == "tensorflow":
        return TensorFlowLearner(model, updater)
    from faultfirst.study.torch_twin import TorchLearner

    return TorchLearner(model, updater, seed)


def _check_band(name: str, accuracy: float, band: Sequence[float]) -> None:
    if band and not band[0] <= accuracy <= band[1]:
        raise FaultfirstError(
            f"The trained {name} has an accuracy of {accuracy:.1%}, outside its accuracy_band of "
            f"{band[0]:.0%} to {band[1]:.0%}. Change its epochs or stop_at_accuracy, or the band."
        )


def _batches(rows: int, batch_size: int, epochs: int, seed: int, *, skip: int) -> Iterator[Array]:
    """Each epoch's order depends on the seed and its number alone, so a run can start anywhere."""
    starts = range(0, rows, batch_size)
    first_epoch, first_batch = divmod(skip, len(starts))
    for epoch in range(first_epoch, epochs):
        order = np.random.default_rng([seed, epoch]).permutation(rows)
        for start in starts[first_batch if epoch == first_epoch else 0 :]:
            yield order[start : start + batch_size]


def _settle_statistics(
    model: keras.Model, learner: Learner, inputs: Array, batch_size: int, seed: int
) -> None:
    """Let batch normalisation's running statistics, which trail the weights, catch up with them."""
    momentum = _largest_momentum(model)
    if not 0 < momentum < 1:
        return
    generator = np.random.default_rng(seed)
    for _ in range(math.ceil(math.log(STALE_SHARE, momentum))):
        learner.observe(inputs[generator.integers(len(inputs), size=batch_size)])


def _largest_momentum(layer: keras.Layer) -> float:
    if isinstance(layer, keras.layers.BatchNormalization):
        return layer.momentum
    return max(map(_largest_momentum, getattr(layer, "layers", [])), default=0.0)


def _stopping_rule(
    learner: Learner, inputs: Array, labels: Array, target: float | None
) -> Callable[[int], bool]:
    if target is None:
        return lambda step: False

    def reaches_target() -> bool:
        wrong = 0
        for start in range(0, len(inputs), PREDICTION_BATCH):
            rows = slice(start, seen := min(start + PREDICTION_BATCH, len(inputs)))
            wrong += int(np.sum(learner.predict(inputs[rows]) != labels[rows]))
            # Give up once that is certain, or the rows so far are three deviations short.
            is_far = wrong > (1 - target) * seen + 3 * math.sqrt(target * (1 - target) * seen)
            if is_far or (len(inputs) - wrong) / len(inputs) < target:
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

    def start(self, step: int, device: str) -> None:
        beginning = f"resuming after step {step} of" if step else "training for up to"
        self.say(f"{beginning} {self.total} steps, on {device}")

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
