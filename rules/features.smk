"""Deviation features, and embeddings, which no model of the study affects."""


def embedding_inputs(wildcards):
    if wildcards.perturbation == NATURAL:
        return dataset_file(wildcards.dataset, "inputs.npy")
    return PERTURBED.format(**wildcards) + ".npy"


def encoder_settings(wildcards):
    inputs = SETTINGS["datasets"][wildcards.dataset]["inputs"]
    encoder = SETTINGS["embeddings"][wildcards.embedding][inputs]
    return {"function": find_function("encoder", encoder).address}


rule deviation:
    input:
        original=PREDICTION.replace("{format}", "original") + ".npy",
        compressed=PREDICTION + ".npy",
    output:
        array=DEVIATION + ".npy",
        facts=DEVIATION + ".json",
    params:
        step=step("deviation"),
        files=files(),
    log:
        LOGS + "/deviation/{network}/{repeat}/{format}/{perturbation}.log",
    benchmark:
        BENCHMARKS + "/deviation/{network}/{repeat}/{format}/{perturbation}.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("light")
    resources:
        mem_mb=memory_of("light"),
        runtime=minutes_of("light"),
    shell:
        RUN_STEP


rule embed:
    input:
        inputs=embedding_inputs,
    output:
        array=EMBEDDING + ".npy",
        facts=EMBEDDING + ".json",
    params:
        step=step("embed", encoder_settings),
        files=files(),
    wildcard_constraints:
        dataset=one_of(SETTINGS["datasets"]),
    log:
        LOGS + "/embed/{dataset}/{embedding}/{perturbation}.log",
    benchmark:
        BENCHMARKS + "/embed/{dataset}/{embedding}/{perturbation}.tsv"
    conda:
        "../envs/embeddings.yaml"
    threads: threads_of("embed")
    resources:
        mem_mb=memory_of("embed"),
        runtime=minutes_of("embed"),
    shell:
        RUN_STEP
