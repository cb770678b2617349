# Training, and compression to TFLite and CoreML.


include: "helpers/networks.smk"


rule train:
    input:
        unpack(training_files),
    output:
        model=f"{NETWORK}/original.keras",
        facts=f"{NETWORK}/original.json",
    log:
        log_of("train/{network}/{repeat}"),
    benchmark:
        benchmark_of("train/{network}/{repeat}")
    conda:
        "../envs/tensorflow.yaml"
    threads: threads_of("train")
    resources:
        **resources_of("train"),
    params:
        step=step("train", training_settings),
        files=files(),
    shell:
        RUN_STEP


rule compress_tflite:
    input:
        unpack(training_files),
        model=f"{NETWORK}/original.keras",
    output:
        model=f"{NETWORK}/tflite.tflite",
        facts=f"{NETWORK}/tflite.json",
    log:
        log_of("compress_tflite/{network}/{repeat}"),
    benchmark:
        benchmark_of("compress_tflite/{network}/{repeat}")
    conda:
        "../envs/tensorflow.yaml"
    threads: threads_of("compress_tflite")
    resources:
        **resources_of("compress_tflite"),
    params:
        step=step("compress_tflite", lambda wildcards: {"mode": SETTINGS["tflite_mode"]}),
        files=files(),
    shell:
        RUN_STEP


rule compress_coreml:
    input:
        model=f"{NETWORK}/original.keras",
    output:
        model=f"{NETWORK}/coreml.mlmodel",
        facts=f"{NETWORK}/coreml.json",
    log:
        log_of("compress_coreml/{network}/{repeat}"),
    benchmark:
        benchmark_of("compress_coreml/{network}/{repeat}")
    localrule: TAKES_MAC_RESULTS
    conda:
        "../envs/coreml.yaml"
    threads: threads_of("compress_coreml")
    resources:
        **resources_of("compress_coreml", runner="macos"),
    params:
        step=step("compress_coreml"),
        files=files(coreml_context),
    shell:
        RUN_STEP
