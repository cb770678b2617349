# The inputs and settings of the rules in ../results.smk.

from faultfirst.study.tables.catalogue import FIGURE_FORMATS, FIGURES, TABLE_FORMATS, TABLES

TIDY_FILES = {
    "subjects": "subjects.csv",
    "scores": "scores.csv",
    "timings": "timings.csv",
    "curves": "curves.csv",
    "deviation_deciles": "deviation_deciles.csv",
    "importance": "importance.csv",
    "samples": "samples.npz",
    "provenance": "provenance.json",
}
PUBLISHED = sorted((ROOT / "resources/published").glob("*.csv"))


def tidy_files(question=None, folder=RESULTS):
    """Each research question has scores of its own, so that it needs no other's jobs."""
    folder = folder if question is None else in_work(f"tidy/{question}")
    return {name: f"{folder}/{file}" for name, file in TIDY_FILES.items()}


def tables_of(group):
    tables = expand("tables/{stem}.{suffix}", stem=TABLES[group], suffix=TABLE_FORMATS)
    figures = expand("figures/{stem}.{suffix}", stem=FIGURES[group], suffix=FIGURE_FORMATS)
    return [f"{RESULTS}/{file}" for file in tables + figures]


def reported(path, group):
    """Marks the files that `snakemake --report` takes in."""
    if not path.endswith((".csv", ".json", ".svg")):
        return path
    return report(path, category="Study", subcategory=group)


def stored_files(subject, repeat, question):
    """All that scoring reads of one subject."""
    names = {**vars(subject), "subject": subject.name, "repeat": repeat}
    rankers = rankers_of(subject, SETTINGS, question)
    rankings = [BASELINES.format(**names), *(RANKING.format(**names, ranker=r) for r in rankers)]
    paths = {
        "dataset": dataset_file(subject.dataset, "dataset.json"),
        "compressed": row_files(PREDICTION, subject, repeat),
        "original": row_files(PREDICTION, subject, repeat, format="original"),
    }
    arrays = ["training_labels", "ranked_labels", "duplicates", "official_test"]
    if subject.kind != "own":
        paths["compression"] = f"{NETWORK.format(**names)}/{subject.format}.json"
    if subject.perturbation != NATURAL:
        paths["perturbed"] = PERTURBED.format(**names) + (".json" if BUNDLE else ".npy")
        arrays += ["changed_rows"] if BUNDLE else ["inputs", "changed_rows"]
    if subject.kind in (NATURAL, "own"):
        paths["deviation"] = row_files(DEVIATION, subject, repeat)
        if question in (None, "rq5"):
            paths["importance"] = IMPORTANCE.format(**names)
        if question is None:
            curves = [name for name in SETTINGS["label_curves"]["rankers"] if name in rankers]
            rankings += [LABEL_CURVE.format(**names, ranker=name) for name in curves]
    paths |= {name: dataset_file(subject.dataset, f"{name}.npy") for name in arrays}
    return {**paths, "rankings": [f"{stem}.npy" for stem in rankings]}


def description(subject, repeat):
    return {
        "subject": subject.name,
        "repeat": repeat,
        **{key: value for key, value in vars(subject).items() if key != "name"},
        "role": SETTINGS["datasets"].get(subject.dataset, {}).get("role", "own"),
        "target_accuracy": SETTINGS["networks"].get(subject.network, {}).get("stop_at_accuracy"),
    }


@cache
def scored_subjects(question):
    return [
        {"description": description(subject, n), "files": stored_files(subject, n, question)}
        for subject in SELECTED
        if question is None or subject.kind in KINDS_OF_QUESTION[question]
        for n in range(1 if subject.kind == "own" else SETTINGS["training_repeats"])
    ]


def scoring_inputs(wildcards):
    subjects = scored_subjects(wildcards.get("question"))
    return distinct(entry["files"].values() for entry in subjects)


def scoring_settings(wildcards):
    """The settings that appear in the results without being any ranking's input."""
    return {
        "subjects": [entry["description"] for entry in scored_subjects(wildcards.get("question"))],
        "titles": {name: ranker["title"] for name, ranker in SETTINGS["rankers"].items()},
        "datasets": {
            name: [entry["title"], entry["full_rows"], entry.get("note")]
            for name, entry in SETTINGS["datasets"].items()
        },
        "notes": SETTINGS["notes"],
    }


def scoring_context(wildcards):
    return {
        "subjects": scored_subjects(wildcards.get("question")),
        "study_subjects": sum(s.kind not in ("ladder", "own") for s in SUBJECTS.values()),
        "config": SETTINGS,
        "bundle": BUNDLE and {"commit": BUNDLE.commit, "checksum": known_checksum(BUNDLE.path)},
    }


def table_settings(wildcards):
    return {"published": [known_checksum(path) for path in PUBLISHED]}


def page_settings(wildcards):
    templates = ROOT / "src/faultfirst/report/templates"
    pages = [templates / "base.html", *sorted(templates.glob("study*"))]
    return {**table_settings(wildcards), "templates": [known_checksum(page) for page in pages]}


def results_context(wildcards):
    return {"folder": RESULTS, "published": str(ROOT / "resources/published")}
