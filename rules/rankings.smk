"""Rankings. No rule here has the ranked rows' labels among its inputs."""

from faultfirst.rankers.registry import ALIASES

BASELINES = WORK + "/baselines/{subject}/{repeat}"
LABEL_CURVE = WORK + "/label_curves/{subject}/{repeat}/{ranker}"
IMPORTANCE = WORK + "/importance/{subject}/{repeat}.json"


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
    inputs = SETTINGS["datasets"][SUBJECTS[wildcards.subject].dataset]["inputs"]
    return {
        "options": {
            "components": importance["components"][inputs],
            "max_bin": importance["max_bin"],
        },
        "seed": seed(wildcards.subject, wildcards.repeat),
    }


rule rank_baselines:
    input:
        unpack(evidence_files),
    output:
        array=BASELINES + ".npy",
        facts=BASELINES + ".json",
    params:
        step=step("rank", baseline_settings),
        files=files(),
    log:
        LOGS + "/rank_baselines/{subject}/{repeat}.log",
    benchmark:
        BENCHMARKS + "/rank_baselines/{subject}/{repeat}.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("light")
    resources:
        mem_mb=memory_of("light"),
        runtime=minutes_of("light"),
    shell:
        RUN_STEP


rule rank:
    input:
        unpack(ranker_files),
    output:
        array=RANKING + ".npy",
        facts=RANKING + ".json",
    params:
        step=step("rank", ranker_settings),
        files=files(),
    log:
        LOGS + "/rank/{subject}/{repeat}/{ranker}.log",
    benchmark:
        BENCHMARKS + "/rank/{subject}/{repeat}/{ranker}.tsv"
    conda:
        ranker_environment
    threads: threads_of("rank")
    resources:
        mem_mb=memory_of("rank"),
        runtime=minutes_of("rank"),
    shell:
        RUN_STEP


rule rank_with_few_labels:
    input:
        unpack(ranker_files),
    output:
        array=LABEL_CURVE + ".npy",
        facts=LABEL_CURVE + ".json",
    params:
        step=step("rank", label_curve_settings),
        files=files(),
    log:
        LOGS + "/rank_with_few_labels/{subject}/{repeat}/{ranker}.log",
    benchmark:
        BENCHMARKS + "/rank_with_few_labels/{subject}/{repeat}/{ranker}.tsv"
    conda:
        ranker_environment
    threads: threads_of("rank")
    resources:
        mem_mb=memory_of("rank"),
        runtime=minutes_of("rank"),
    shell:
        RUN_STEP


rule feature_importance:
    input:
        unpack(importance_files),
    output:
        facts=IMPORTANCE,
    params:
        step=step("feature_importance", importance_settings),
        files=files(),
    log:
        LOGS + "/feature_importance/{subject}/{repeat}.log",
    benchmark:
        BENCHMARKS + "/feature_importance/{subject}/{repeat}.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("rank")
    resources:
        mem_mb=memory_of("rank"),
        runtime=minutes_of("rank"),
    shell:
        RUN_STEP
