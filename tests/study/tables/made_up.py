"""Made-up tidy results whose tables can be worked out by hand. They stand for no real run.

A score is its network's level plus its ranker's offset. PriCod's lead over DeepGini is 0.04, 0.05
and 0.06 on the three networks.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from faultfirst.study.tables.published import Published
from faultfirst.study.tables.results import REPLICATES, TIDY_COLUMNS, Results

PUBLISHED = Published(Path(__file__).resolve().parents[3] / "resources/published")

# dataset, level, PriCod's extra lead
NETWORKS = {
    "lenet1": ("fashion", 0.70, -0.01),
    "vgg19": ("plant", 0.60, 0.0),
    "gru": ("news", 0.80, 0.01),
}
EVERYWHERE = {"random": -0.2, "deepgini": 0, "vanillasm": -0.01, "pcs": -0.02, "entropy": -0.03}
EVERYWHERE |= {"margin": -0.02, "lc": -0.01, "ats": -0.1, "pricod": 0.05, "second_opinion": 0.09}
EVERYWHERE |= {"logistic": 0.045}
NATURAL_ONLY = {"pricod_add": 0, "pricod_multiply": 0.01, "pricod_cross": 0.07, "pricod_u": 0.051}
NATURAL_ONLY |= {"pricod_no_embedding": 0.03, "pricod_no_deviation": -0.1, "nns": 0.01}
NATURAL_ONLY |= {"pricod_no_original": 0.048, "pricod_released_rel": 0.055, "datis": 0.02}
NATURAL_ONLY |= {"pricod_our_embedding": 0.06, "ats_by_length": -0.04, "probe": 0.08}
CLEAN = {"pricod_clean": 0.02, "second_opinion_clean": 0.04}
LEARNERS = [x for x in EVERYWHERE | NATURAL_ONLY if x[:3] in ("pri", "sec", "log", "dat", "pro")]
CONFIG = {"perturbed_share": 0.3, "rankers": {name: {"uses": ["labels"]} for name in LEARNERS}}
LOSS_WITH_FEW_LABELS = {"0": 0.1, "50": 0.06, "1000": 0.02}


def subject_rows(network, model_format, perturbation, kind, **more):
    dataset = NETWORKS[network][0]
    changed = kind in ("noise", "attack")
    name = f"{network}_{more['target_accuracy']:.0%}"[:-1] if kind == "ladder" else network
    return {
        "subject": f"{dataset}-{name}-{model_format}-{perturbation}",
        "repeat": 0,
        **{"dataset": dataset, "network": name, "format": model_format},
        **{"perturbation": perturbation, "kind": kind, "target_accuracy": None},
        "role": "held_out" if dataset == "plant" else "development",
        "runtime": f"{model_format} runtime",
        **{"classes": 2, "training_rows": 700, "ranked_rows": 300, "training_faults": 70},
        **{"faults": 60, "accuracy": 0.8, "original_accuracy": 0.81, "agreement": 0.99},
        "best_apfd": 0.9,
        "changed_accuracy": 0.5 if changed else None,
        "changed_accuracy_before": 0.8 if changed else None,
        "attack_success": 0.4 if kind == "attack" else None,
        "duplicate_rows": 9 if dataset == "news" else 0,
        **{"original_bytes": 400_000, "compressed_bytes": 100_000, "quantized_share": 0.9},
        **{"regressions": 3, "fault_pairs": 2},
        **more,
    }


def scores_of(subject):
    _, level, extra = NETWORKS[subject["network"].split("_")[0]]
    is_natural = subject["kind"] == "natural"
    offsets = EVERYWHERE | (NATURAL_ONLY if is_natural else {})
    if subject["network"] == "lenet1" and subject["changed_accuracy"]:
        offsets |= CLEAN
    for ranker, offset in offsets.items():
        apfd = level + offset + (extra if ranker.startswith("pricod") else 0)
        values = {("all", 0, "apfd"): apfd, ("all", 0, "apfd_unique"): apfd - 0.01}
        values["all", 0, "apfd_official_test"] = apfd - 0.02
        values |= {("all", 0, "apfd_regressions"): apfd + 0.05, ("all", 0, "pairs5"): 2 * apfd}
        if is_natural:
            values["all", 0, "apfd_second_half"] = apfd + 0.001
        if is_natural and ranker in ("pricod", "logistic"):
            values["all", 0, "apfd_fresh_labels"] = apfd + 0.001 + extra
        values |= {("all", 0, f"pfd{n}"): apfd * n / 80 for n in range(10, 100, 10)}
        if is_natural and ranker in ("pricod", "second_opinion"):
            for labels, loss in LOSS_WITH_FEW_LABELS.items():
                values |= {(labels, d, "apfd"): apfd - loss + (d - 0.5) / 100 for d in (0, 1)}
        if is_natural and ranker == "second_opinion":
            for (labels, draw, _), value in [
                item for item in values.items() if item[0][2] == "apfd"
            ]:
                values[labels, draw, "gini_gap_low"] = value - level - 0.002
                values[labels, draw, "gini_gap_high"] = value - level + 0.002
        for (labels, draw, metric), value in values.items():
            run = {"ranker": ranker, "repeat": 0, "labels": labels, "draw": draw}
            yield {"subject": subject["subject"], **run, "metric": metric, "value": value}


def tidy_tables():
    subjects = [
        subject_rows(n, f, "natural", "natural") for n in NETWORKS for f in ("tflite", "coreml")
    ]
    subjects += [
        subject_rows(n, "tflite", p, "noise") for n in ("lenet1", "vgg19") for p in ("HF", "BRI")
    ]
    subjects += [subject_rows("lenet1", "tflite", "FGM", "attack")]
    subjects += [
        subject_rows("lenet1", "tflite", "natural", "ladder", target_accuracy=target)
        for target in (0.9, 0.5)
    ]
    scores = pd.DataFrame([row for subject in subjects for row in scores_of(subject)])
    runs = scores[scores["metric"] == "apfd"].drop(columns="metric")
    learners = runs[runs["ranker"].str.match("pricod|second")]
    stages = [runs.assign(stage="prediction", seconds=0.5)]
    stages += [learners.assign(stage=s, seconds=t) for s, t in [("features", 60), ("training", 4)]]
    natural = pd.DataFrame(subjects[:6])[["subject", "repeat"]]
    curves = runs[runs["labels"] == "all"].merge(natural)
    curves = curves.merge(pd.DataFrame({"percent": range(0, 101, 10)}), how="cross")
    curves["pfd"] = (curves["percent"] / 100) ** (1 / curves["value"] - 1)
    deciles = [(m, d, 2 * (10 - d)) for m in ("EUCL", "WAS") for d in range(1, 11)]
    covers = [("REL", "REL", 30), ("CDF[a]", "CDF", 25), ("CDF[b]", "CDF", 20), ("CLA", "CLA", 0)]
    covers += [("EB[1]", "EB", 40), ("DIF[a]", "DIF", 25)]
    # Leaving rows out moves all rankers' scores alike, so no difference depends on them.
    jackknife = scores.query("labels == 'all' and metric in ('apfd', 'pfd50')")
    jackknife = jackknife.assign(
        **{x: jackknife["value"] + n / 99 for n, x in enumerate(REPLICATES)}
    )
    return {
        "jackknife": jackknife[TIDY_COLUMNS["jackknife"]],
        "subjects": pd.DataFrame(subjects),
        "scores": scores,
        "timings": pd.concat(stages, ignore_index=True).drop(columns="value"),
        "curves": curves[["subject", "ranker", "repeat", "percent", "pfd"]],
        "deviation_deciles": natural.merge(
            pd.DataFrame(deciles, columns=["metric", "decile", "faults"]), how="cross"
        ),
        "importance": natural.merge(
            pd.DataFrame(covers, columns=["feature", "group", "cover"]), how="cross"
        ),
    }


def without(tables, *, subject=None, ranker=None):
    """The tables less the rows that match both patterns."""

    def kept(table):
        patterns = {"subject": subject, "ranker": ranker}
        given = {column: pattern for column, pattern in patterns.items() if pattern}
        if not set(given) <= set(table):
            return table
        matches = [table[column].str.fullmatch(pattern) for column, pattern in given.items()]
        return table[~np.logical_and.reduce(matches)]

    return {name: kept(table) for name, table in tables.items()}


def saved(folder, tables=None, **provenance):
    for name, table in (tables or tidy_tables()).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    images = np.random.default_rng(0).integers(256, size=(6, 8, 8, 1), dtype=np.uint8)
    np.savez(folder / "samples.npz", **{f"fashion/{p}": images for p in ("natural", "HF", "FGM")})
    dataset = {"rows": 1000, "full_rows": 70_000, "subset": True, "note": ""}
    record = {
        **{"format_version": 1, "scale": "made-up", "commit": "0" * 12, "selection": None},
        **{"planned_subjects": 13, "study_subjects": 182, "missing": [], "notes": []},
        "datasets": {name: {"title": name.title(), **dataset} for name, *_ in NETWORKS.values()},
        "rankers": {"deepgini": "DeepGini", "pricod": "PriCod", "second_opinion": "Second opinion"},
        **{"packages": {"numpy": ["2"]}, "config": CONFIG},
        **provenance,
    }
    (folder / "provenance.json").write_text(json.dumps(record))
    return Results(folder)


def with_seeds(tidy, losses, luck=0.001):
    """One training seed for each of PriCod's losses. Each has its own `luck` too."""
    is_pricod = tidy["scores"]["ranker"] == "pricod"
    seeds = {name: [x.assign(repeat=n) for n in range(len(losses))] for name, x in tidy.items()}
    for seed, (scores, loss) in enumerate(zip(seeds["scores"], losses, strict=True)):
        scores["value"] -= (loss + luck * seed) * is_pricod
    for seed, importance in enumerate(seeds["importance"]):
        importance["cover"] = importance["cover"] + luck * seed
    return {name: pd.concat(tables) for name, tables in seeds.items()}
