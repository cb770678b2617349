"""Estimates what a scale costs in CPU hours, from a few timed rows of each dataset.

Each network trains to its limit of epochs. A compressed model is taken to predict as fast as its
original, an attack's step to cost what a training step does, and the ladder what one rung may.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import yaml

from benchmarks.measuring import keep_to_one_thread
from benchmarks.processes import ROOT
from faultfirst.encoders import load_encoder
from faultfirst.study.datasets import readers
from faultfirst.study.datasets.network_inputs import tokenize
from faultfirst.study.plan.functions import address_of
from faultfirst.study.plan.settings import resolve_settings
from faultfirst.study.plan.sources import locate
from faultfirst.study.plan.subjects import (
    Settings,
    Subject,
    embeddings_of,
    is_ladder,
    rankers_of,
    selected_subjects,
    surrogate_of,
)
from scripts.step import load_function

SAMPLE_ROWS, EMBEDDED_ROWS, TRAINING_SHARE, HOUR = 256, 32, 0.7, 3600


def sample_of(dataset: str, settings: Settings) -> tuple[Any, int]:
    """Some real inputs, and the number of classes."""
    source = locate(dataset, settings | {"use_sample": True}, ROOT / "resources/sample")
    whole = readers.read_dataset(getattr(readers, source.reader), source.paths)
    rows = np.random.default_rng(0).choice(len(whole.labels), SAMPLE_ROWS, replace=False)
    return whole.inputs[rows], len(whole.class_names)


def seconds_a_row(work: Callable[[Any], Any], rows: Any) -> float:
    work(rows)
    began = time.process_time()
    work(rows)
    return (time.process_time() - began) / len(rows)


def time_network(entry: Settings, inputs: Any, classes: int) -> tuple[float, float]:
    """Seconds a row, of training and of prediction."""
    from faultfirst.study import training
    from faultfirst.study.backend import make_repeatable, predictor

    make_repeatable(0)
    options = entry.get("options", {})
    if options.get("pretrained") == "imagenet":  # These weights change no time.
        options = options | {"pretrained": None}
    build = load_function(address_of("architecture", entry["architecture"]))
    model = build(inputs.shape[1:], classes, **options)
    updater = training.OPTIMIZERS[entry["optimizer"]](entry["learning_rate"])
    learner = training.learner_for(entry.get("gradients", "tensorflow"), model, updater, 0)
    batch = inputs[: entry["batch_size"]]
    labels = np.zeros(len(batch), np.int64)
    step = partial(learner.take_step, labels=labels, step=0, rate=entry["learning_rate"])
    return seconds_a_row(step, batch), seconds_a_row(predictor(model), batch)


def rows_of(subjects: list[Subject], settings: Settings) -> float:
    """Of one dataset: its natural set, and the changed rows of these subjects' other sets."""
    perturbed = {subject.perturbation for subject in subjects} - {"natural"}
    full_rows = settings["datasets"][subjects[0].dataset]["full_rows"]
    rows = min(full_rows, settings["rows"] or full_rows)
    return rows * (1 + len(perturbed) * settings["perturbed_share"])


def attack_steps(settings: Settings, changed_rows: float) -> float:
    """How many rows' gradients all the attacks on one dataset take."""
    return sum(
        options["training_rows"] * options["epochs"]
        if "epochs" in options
        else changed_rows * options.get("iterations", 1)
        for options in (attack["settings"] for attack in settings["attacks"].values())
    )


def network_hours(subjects: list[Subject], settings: Settings, samples: dict[str, Any]) -> float:
    print(f"{'network':<12}  a step, s  training, h  attacks, h  prediction, h")
    attacked = {subject.dataset for subject in subjects if subject.kind == "attack"}
    names = list(dict.fromkeys(subject.network for subject in subjects))
    rungs = [name for name in names if is_ladder(settings["networks"][name])]
    total = 0.0
    for name in (name for name in names if name not in rungs[:-1]):
        entry = settings["training"] | settings["networks"][name]
        own = [subject for subject in subjects if subject.network == name]
        inputs, classes = samples[dataset := entry["dataset"]]
        if settings["datasets"][dataset]["inputs"] == "texts":
            inputs = tokenize(inputs, **settings["tokens"])
        step, forward = time_network(entry, inputs, classes)
        rows = rows_of([s for s in own if s.perturbation == "natural"], settings)
        twins = [[s for s in own if s.format == twin] for twin in {s.format for s in own}]
        is_surrogate = dataset in attacked and surrogate_of(dataset, settings) == name
        seconds = [
            step * rows * TRAINING_SHARE * entry["epochs"],
            step * attack_steps(settings, rows * settings["perturbed_share"]) * is_surrogate,
            forward * sum(rows_of(group, settings) for group in (own, *twins)),
        ]
        total += sum(seconds) / HOUR
        cells = "".join(f"{part / HOUR:13.1f}" for part in seconds)
        print(f"{name:<12}{step * entry['batch_size']:11.2f}{cells}", flush=True)
    return total


def embedding_hours(subjects: list[Subject], settings: Settings, samples: dict[str, Any]) -> float:
    users: dict[str, dict[str, list[Subject]]] = {}  # by encoder and dataset
    for subject in subjects:
        kind = settings["datasets"][subject.dataset]["inputs"]
        for name in embeddings_of(subject, settings):
            encoder = settings["embeddings"][name][kind]
            users.setdefault(encoder, {}).setdefault(subject.dataset, []).append(subject)
    print(f"\n{'encoder':<12}  a row, ms         rows            h")
    total = 0.0
    for encoder, by_dataset in users.items():
        inputs, _ = samples[next(iter(by_dataset))]
        seconds = seconds_a_row(load_encoder(encoder, 1), inputs[:EMBEDDED_ROWS])
        rows = sum(rows_of(group, settings) for group in by_dataset.values())
        total += (hours := seconds * rows / HOUR)
        print(f"{encoder:<12}{seconds * 1000:11.1f}{rows:13,.0f}{hours:13.1f}", flush=True)
    return total


def learning_jobs(subjects: list[Subject], settings: Settings) -> int:
    """Rankers that read labels, and a natural subject's label curves, importance and coverage."""
    rankers = [settings["rankers"][name] for s in subjects for name in rankers_of(s, settings)]
    natural = sum(subject.kind == "natural" for subject in subjects)
    others = len(settings["label_curves"]["rankers"]) + 2
    return sum("labels" in ranker["uses"] for ranker in rankers) + natural * others


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scale_cost", description=__doc__)
    parser.add_argument("scale")
    parser.add_argument("data_dir", help="part of each dataset is enough")
    parser.add_argument("--ranking-seconds", type=float, required=True, help="of one such job")
    given = parser.parse_args()
    keep_to_one_thread()
    chosen = {"scale": given.scale, "data_dir": given.data_dir, "download": False}
    settings = resolve_settings(yaml.safe_load((ROOT / "config.yaml").read_text()) | chosen, chosen)
    subjects = selected_subjects(settings)
    samples = {name: sample_of(name, settings) for name in {s.dataset for s in subjects}}

    hours = network_hours(subjects, settings, samples)
    hours += embedding_hours(subjects, settings, samples)
    jobs = learning_jobs(subjects, settings)
    ranking = jobs * given.ranking_seconds / HOUR
    print(
        f"\n{jobs} jobs that learn from labels: {ranking:.1f} h. In all: {hours + ranking:.0f} h."
    )


if __name__ == "__main__":
    main()
