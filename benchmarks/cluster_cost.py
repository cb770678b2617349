"""Estimates what the 102 subjects of CIFAR and Plant cost at `paper` scale, from timed steps.

Each full-size network takes a few training steps and predicts a batch, on random pixels. The
compressed models are taken to predict as fast as the original, an attack's step to cost what a
training step does, and a ranker to cost what it did in the given run.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.measuring import in_own_process, keep_to_one_thread
from benchmarks.processes import ROOT
from benchmarks.run_cost import jobs_of
from faultfirst.encoders import load_encoder
from faultfirst.study.plan.functions import address_of
from faultfirst.study.plan.settings import resolve_settings
from faultfirst.study.plan.subjects import all_subjects
from faultfirst.study.usage import usage_of_this_process
from scripts.step import load_function

CLASSES = {"cifar10": 10, "cifar100": 100, "plant": 38}
SHAPE, BATCH, TRAINING_SHARE = (32, 32, 3), 64, 0.7


def seconds_a_row(work: Callable[[], Any]) -> float:
    work()
    began = time.process_time()
    work()
    return (time.process_time() - began) / BATCH


def time_network(network: dict[str, Any]) -> tuple[float, float, int]:
    import keras

    from faultfirst.study import training
    from faultfirst.study.backend import make_repeatable, predictor

    make_repeatable(0)
    options = {k: v for k, v in network.get("options", {}).items() if k != "pretrained"}
    build = load_function(address_of("architecture", network["architecture"]))
    model, updater = build(SHAPE, CLASSES[network["dataset"]], **options), keras.optimizers.SGD()
    updater.build(model.trainable_variables)
    images = np.random.default_rng(0).random((BATCH, *SHAPE), np.float32)
    step = partial(training._step_function(model, updater), images, np.zeros(BATCH, np.int32))
    times = seconds_a_row(step), seconds_a_row(partial(predictor(model), images))
    return *times, usage_of_this_process().peak_mb


def time_encoder(name: str) -> float:
    images = np.random.default_rng(0).integers(256, size=(BATCH, *SHAPE), dtype=np.uint8)
    return seconds_a_row(partial(load_encoder(name, 1), images))


def attack_steps(settings: dict[str, Any], changed_rows: float) -> float:
    """How many rows' gradients all the attacks on one dataset take."""
    return sum(
        options["training_rows"] * options["epochs"]
        if "epochs" in options
        else changed_rows * options.get("iterations", 1)
        for options in (attack["settings"] for attack in settings["attacks"].values())
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cluster_cost", description=__doc__)
    parser.add_argument("results", type=Path, help="a run at paper scale, such as results/paper")
    ranking = jobs_of(parser.parse_args().results).query("stage == 'rank'")
    keep_to_one_thread()
    config = yaml.safe_load((ROOT / "config.yaml").read_text()) | {"scale": "paper"}
    settings = resolve_settings(config, {})
    subjects = [subject for subject in all_subjects(settings) if subject.dataset in CLASSES]

    def rows_in(dataset: str, sets: int) -> float:
        """The natural set, and the changed rows of the others."""
        share = 1 + (sets - 1) * settings["perturbed_share"]
        return settings["datasets"][dataset]["full_rows"] * share

    print("| network | a step, s | peak MB | training, h | attacks, h | prediction, h |")
    print("|---|--:|--:|--:|--:|--:|")
    total = 0.0
    for name in dict.fromkeys(subject.network for subject in subjects):
        network = settings["networks"][name]
        dataset = settings["datasets"][network["dataset"]]
        step, forward, peak = in_own_process(time_network, network)
        formats = [subject.format for subject in subjects if subject.network == name]
        sets = [formats.count(model_format) for model_format in set(formats)]
        changed = dataset["full_rows"] * settings["perturbed_share"]
        hours = np.array(
            [
                step * dataset["full_rows"] * TRAINING_SHARE * network["epochs"],
                step * attack_steps(settings, changed) * (dataset.get("surrogate") == name),
                forward * sum(rows_in(network["dataset"], count) for count in [*sets, max(sets)]),
            ]
        )
        hours /= 3600
        total += hours.sum()
        cells = " | ".join(f"{part:.1f}" for part in hours)
        print(f"| {name} | {step * BATCH:.2f} | {peak:,} | {cells} |", flush=True)

    paper, ours = (in_own_process(time_encoder, name) for name in ("resnet50", "dinov2"))
    embedding = sum(
        paper * rows_in(name, len({s.perturbation for s in subjects if s.dataset == name}))
        + ours * rows_in(name, 1)
        for name in CLASSES
    )
    by_ranker = ranking.groupby(ranking.job.str.rpartition("/")[2]).cpu.mean()
    rankers = sum(
        seconds
        for subject in subjects
        for name, seconds in by_ranker.items()
        if subject.matches(settings["rankers"][name]["subjects"] or [])
    )
    print(f"\nEmbedding: {embedding / 3600:.1f} h.")
    print(f"Ranking with {', '.join(by_ranker.index)}: {rankers / 3600:.1f} h.")
    print(f"All {len(subjects)} subjects: {total + (embedding + rankers) / 3600:.0f} CPU hours.")


if __name__ == "__main__":
    main()
