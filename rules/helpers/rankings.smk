# The inputs and settings of the rules in ../rankings.smk.

from faultfirst.rankers.registry import ALIASES

BASELINES = in_work("baselines/{subject}/{repeat}")
LABEL_CURVE = in_work("label_curves/{subject}/{repeat}/{ranker}")
IMPORTANCE = in_work("importance/{subject}/{repeat}.json")


def evidence_files(wildcards, uses=(), embedding=None):
    subject, repeat = SUBJECTS[wildcards.subject], wildcards.repeat
    paths = {
        "dataset": dataset_file(subject.dataset, "dataset.json"),
        "compressed": row_files(PREDICTION, subject, repeat),
    }
    if subject.perturbation != NATURAL:
        paths["changed_rows"] = dataset_file(subject.dataset, "changed_rows.npy")
    if "labels" in uses:
        paths["training_labels"] = dataset_file(subject.dataset, "training_labels.npy")
    if "original" in uses:
        paths["original"] = row_files(PREDICTION, subject, repeat, format="original")
    if "deviation" in uses:
        paths["deviation"] = row_files(DEVIATION, subject, repeat)
    if embedding:
        paths["embeddings"] = row_files(EMBEDDING, subject, repeat, embedding=embedding)
    return paths


def ranker_files(wildcards):
    ranker = SETTINGS["rankers"][wildcards.ranker]
    return evidence_files(wildcards, ranker["uses"], ranker.get("embedding"))


def importance_files(wildcards):
    uses = ("labels", "original", "deviation")
    return evidence_files(wildcards, uses, SETTINGS["importance"]["embedding"])


def ranker_environment(wildcards):
    own = SETTINGS["rankers"][wildcards.ranker].get("conda")
    return str(Path(own).resolve() if own else ROOT / "envs/analysis.yaml")


def baseline_settings(wildcards):
    return {
        "functions": {
            name: find_function("ranker", ALIASES.get(name, name)).address
            for name in SETTINGS["baselines"]
        },
        "seed": seed(wildcards.subject, wildcards.repeat),
    }


def ranker_settings(wildcards):
    ranker = SETTINGS["rankers"][wildcards.ranker]
    return {
        "functions": {wildcards.ranker: find_function("ranker", ranker["function"]).address},
        "options": ranker["settings"],
        "ranker_training": ranker["ranker_training"],
        "seed": seed(wildcards.subject, wildcards.repeat),
    }


def label_curve_settings(wildcards):
    curves = SETTINGS["label_curves"]
    return {**ranker_settings(wildcards), "counts": curves["counts"], "draws": curves["draws"]}


def importance_settings(wildcards):
    importance = SETTINGS["importance"]
    inputs = kinds_of_input(SUBJECTS[wildcards.subject])[0]
    return {
        "options": {
            "components": importance["components"][inputs],
            "max_bin": importance["max_bin"],
        },
        "seed": seed(wildcards.subject, wildcards.repeat),
    }
