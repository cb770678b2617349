"""Both models' probabilities. The original's are shared by its two compressed twins."""


def prediction_inputs(wildcards):
    dataset = dataset_of(wildcards.network)
    if wildcards.perturbation == NATURAL:
        return network_inputs(dataset)
    return PERTURBED.format(dataset=dataset, perturbation=wildcards.perturbation) + ".npy"


def runtime_settings(wildcards):
    runtime, options = {
        "original": ("keras", {}),
        "tflite": ("tflite", {}),
        "coreml": ("coreml.loading", {"runtime": SETTINGS["coreml_runtime"]}),
    }[wildcards.format]
    return {"function": f"faultfirst.runtimes.{runtime}:load", "options": options}


rule predict_original:
    input:
        model=NETWORK + "/original.keras",
        inputs=prediction_inputs,
    output:
        array=PREDICTION + ".npy",
        facts=PREDICTION + ".json",
    params:
        step=step("predict", runtime_settings),
        files=files(),
    wildcard_constraints:
        format="original",
        network=one_of(SETTINGS["networks"]),
    log:
        LOGS + "/predict/{network}/{repeat}/{format}/{perturbation}.log",
    benchmark:
        BENCHMARKS + "/predict/{network}/{repeat}/{format}/{perturbation}.tsv"
    conda:
        "../envs/tensorflow.yaml"
    threads: threads_of("predict")
    resources:
        mem_mb=memory_of("predict"),
        runtime=minutes_of("predict"),
    shell:
        RUN_STEP


rule predict_tflite:
    input:
        model=NETWORK + "/tflite.tflite",
        inputs=prediction_inputs,
    output:
        array=PREDICTION + ".npy",
        facts=PREDICTION + ".json",
    params:
        step=step("predict", runtime_settings),
        files=files(),
    wildcard_constraints:
        format="tflite",
        network=one_of(SETTINGS["networks"]),
    log:
        LOGS + "/predict/{network}/{repeat}/{format}/{perturbation}.log",
    benchmark:
        BENCHMARKS + "/predict/{network}/{repeat}/{format}/{perturbation}.tsv"
    conda:
        "../envs/tflite.yaml"
    threads: threads_of("predict")
    resources:
        mem_mb=memory_of("predict"),
        runtime=minutes_of("predict"),
    shell:
        RUN_STEP


rule predict_coreml:
    input:
        model=NETWORK + "/coreml.mlmodel",
        inputs=prediction_inputs,
    output:
        array=PREDICTION + ".npy",
        facts=PREDICTION + ".json",
    params:
        step=step("predict", runtime_settings),
        files=files(),
    wildcard_constraints:
        format="coreml",
        network=one_of(SETTINGS["networks"]),
    log:
        LOGS + "/predict/{network}/{repeat}/{format}/{perturbation}.log",
    benchmark:
        BENCHMARKS + "/predict/{network}/{repeat}/{format}/{perturbation}.tsv"
    conda:
        "../envs/coreml.yaml"
    threads: threads_of("predict")
    resources:
        mem_mb=memory_of("predict"),
        runtime=minutes_of("predict"),
        runner="macos",
    shell:
        RUN_STEP
