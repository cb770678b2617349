"""Datasets: found or downloaded, then split into training rows and ranked rows."""

from faultfirst.study.plan.sources import known_checksum, locate, require_obtainable


@cache
def source_of(dataset):
    return locate(dataset, SETTINGS, ROOT / "resources/sample")


def downloaded_files(wildcards):
    """Only downloads are inputs. A dataset is known by its checksum, so it may be moved."""
    source = source_of(wildcards.dataset)
    return [ancient(str(path)) for path in source.paths] if source.is_download else []


def download_settings(wildcards):
    return SETTINGS["datasets"][wildcards.dataset].get("downloads", {}).get(wildcards.file, {})


def preparation_settings(wildcards):
    source = source_of(wildcards.dataset)
    return {
        "function": f"faultfirst.study.datasets.readers:{source.reader}",
        "checksums": source.checksums,
        "rows": SETTINGS["rows"],
        "seed": seed(wildcards.dataset),
    }


def preparation_context(wildcards):
    needs_all_rows = SETTINGS["rows"] is None and not SETTINGS["accept_subsets"]
    return {
        "paths": [str(path) for path in source_of(wildcards.dataset).paths],
        "least_rows": SETTINGS["datasets"][wildcards.dataset]["full_rows"] * needs_all_rows,
    }


onstart:
    with stopping_plainly():
        downloads = [job for job in workflow.dag.needrun_jobs() if job.rule.name == "download"]
        for dataset in sorted({job.wildcards.dataset for job in downloads}):
            require_obtainable(dataset, SETTINGS)


rule download:
    output:
        file=SETTINGS["download_dir"] + "/{dataset}/{file,[^/]+}",
    params:
        step=step("download", download_settings),
        files=files(),
    localrule: True
    log:
        LOGS + "/download/{dataset}/{file}.log",
    benchmark:
        BENCHMARKS + "/download/{dataset}/{file}.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("light")
    resources:
        mem_mb=memory_of("light"),
        runtime=minutes_of("light"),
    shell:
        RUN_STEP


rule prepare_dataset:
    input:
        downloaded_files,
    output:
        inputs=DATASET + "/inputs.npy",
        training_labels=DATASET + "/training_labels.npy",
        ranked_labels=DATASET + "/ranked_labels.npy",
        duplicates=DATASET + "/duplicates.npy",
        official_test=DATASET + "/official_test.npy",
        facts=DATASET + "/dataset.json",
    params:
        step=step("prepare_dataset", preparation_settings),
        files=files(preparation_context),
    wildcard_constraints:
        dataset=one_of(SETTINGS["datasets"]),
    log:
        LOGS + "/prepare_dataset/{dataset}.log",
    benchmark:
        BENCHMARKS + "/prepare_dataset/{dataset}.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("data")
    resources:
        mem_mb=memory_of("data"),
        runtime=minutes_of("data"),
    shell:
        RUN_STEP


rule tokenize:
    input:
        inputs=DATASET + "/inputs.npy",
        dataset=DATASET + "/dataset.json",
    output:
        array=DATASET + "/tokens.npy",
    params:
        step=step("tokenize", lambda wildcards: SETTINGS["tokens"]),
        files=files(),
    log:
        LOGS + "/tokenize/{dataset}.log",
    benchmark:
        BENCHMARKS + "/tokenize/{dataset}.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("light")
    resources:
        mem_mb=memory_of("light"),
        runtime=minutes_of("light"),
    shell:
        RUN_STEP
