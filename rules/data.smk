# Datasets: found or downloaded, then split into training rows and ranked rows.


include: "helpers/data.smk"


rule download:
    output:
        file=Path(SETTINGS["download_dir"], "{dataset}", "{file,[^/]+}"),
    log:
        log_of("download/{dataset}/{file}"),
    benchmark:
        benchmark_of("download/{dataset}/{file}")
    localrule: True
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("download")
    resources:
        **resources_of("download"),
    params:
        step=step("download", download_settings),
        files=files(),
    shell:
        RUN_STEP


rule prepare_dataset:
    input:
        downloaded_files,
    output:
        inputs=f"{DATASET}/inputs.npy",
        training_labels=f"{DATASET}/training_labels.npy",
        ranked_labels=f"{DATASET}/ranked_labels.npy",
        duplicates=f"{DATASET}/duplicates.npy",
        official_test=f"{DATASET}/official_test.npy",
        facts=f"{DATASET}/dataset.json",
    log:
        log_of("prepare_dataset/{dataset}"),
    benchmark:
        benchmark_of("prepare_dataset/{dataset}")
    wildcard_constraints:
        dataset=one_of(SETTINGS["datasets"]),
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("prepare_dataset")
    resources:
        **resources_of("prepare_dataset"),
    params:
        step=step("prepare_dataset", preparation_settings),
        files=files(preparation_context),
    shell:
        RUN_STEP


rule tokenize:
    input:
        inputs=f"{DATASET}/inputs.npy",
        dataset=f"{DATASET}/dataset.json",
    output:
        array=f"{DATASET}/tokens.npy",
    log:
        log_of("tokenize/{dataset}"),
    benchmark:
        benchmark_of("tokenize/{dataset}")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("tokenize")
    resources:
        **resources_of("tokenize"),
    params:
        step=step("tokenize", lambda wildcards: SETTINGS["tokens"]),
        files=files(),
    shell:
        RUN_STEP
