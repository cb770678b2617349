"""Training, and compression to TFLite and CoreML."""


def network_inputs(dataset):
    is_text = SETTINGS["datasets"][dataset]["inputs"] == "texts"
    return dataset_file(dataset, "tokens.npy" if is_text else "inputs.npy")


def training_files(wildcards):
    dataset = dataset_of(wildcards.network)
    return {
        "inputs": network_inputs(dataset),
        "labels": dataset_file(dataset, "training_labels.npy"),
        "dataset": dataset_file(dataset, "dataset.json"),
    }


def training_settings(wildcards):
    network = {"options": {}, **SETTINGS["training"], **SETTINGS["networks"][wildcards.network]}
    function = find_function("architecture", network["architecture"]).address
    for key in ("dataset", "architecture", "formats"):
        network.pop(key, None)
    run_name = "ladder" if "stop_at_accuracy" in network else wildcards.network
    network["seed"] = seed(run_name, wildcards.repeat)
    return {"function": function, "training": network}


rule train:
    input:
        unpack(training_files),
    output:
        model=NETWORK + "/original.keras",
        facts=NETWORK + "/original.json",
    params:
        step=step("train", training_settings),
        files=files(),
    log:
        LOGS + "/train/{network}/{repeat}.log",
    benchmark:
        BENCHMARKS + "/train/{network}/{repeat}.tsv"
    conda:
        "../envs/tensorflow.yaml"
    threads: threads_of("train")
    resources:
        mem_mb=memory_of("train"),
        runtime=minutes_of("train"),
    shell:
        RUN_STEP


rule compress_tflite:
    input:
        unpack(training_files),
        model=NETWORK + "/original.keras",
    output:
        model=NETWORK + "/tflite.tflite",
        facts=NETWORK + "/tflite.json",
    params:
        step=step("compress_tflite", lambda wildcards: {"mode": SETTINGS["tflite_mode"]}),
        files=files(),
    log:
        LOGS + "/compress_tflite/{network}/{repeat}.log",
    benchmark:
        BENCHMARKS + "/compress_tflite/{network}/{repeat}.tsv"
    conda:
        "../envs/tensorflow.yaml"
    threads: threads_of("compress")
    resources:
        mem_mb=memory_of("compress"),
        runtime=minutes_of("compress"),
    shell:
        RUN_STEP


rule compress_coreml:
    input:
        model=NETWORK + "/original.keras",
    output:
        model=NETWORK + "/coreml.mlmodel",
        facts=NETWORK + "/coreml.json",
    params:
        step=step("compress_coreml"),
        files=files(),
    log:
        LOGS + "/compress_coreml/{network}/{repeat}.log",
    benchmark:
        BENCHMARKS + "/compress_coreml/{network}/{repeat}.tsv"
    conda:
        "../envs/coreml.yaml"
    threads: threads_of("compress")
    resources:
        mem_mb=memory_of("compress"),
        runtime=minutes_of("compress"),
        runner="macos",
    shell:
        RUN_STEP
