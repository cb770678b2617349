# Both models' probabilities. The original's are shared by its two compressed twins.


include: "helpers/predictions.smk"


rule predict_original:
    input:
        model=f"{NETWORK}/original.keras",
        inputs=prediction_inputs,
    output:
        array=f"{PREDICTION}.npy",
        facts=f"{PREDICTION}.json",
    log:
        log_of("predict/{network}/{repeat}/{format}/{perturbation}"),
    benchmark:
        benchmark_of("predict/{network}/{repeat}/{format}/{perturbation}")
    wildcard_constraints:
        format="original",
        network=one_of(SETTINGS["networks"]),
    conda:
        "../envs/tensorflow.yaml"
    threads: threads_of("predict_original")
    resources:
        **resources_of("predict_original"),
    params:
        step=step("predict", runtime_settings),
        files=files(),
    shell:
        RUN_STEP


rule predict_tflite:
    input:
        model=f"{NETWORK}/tflite.tflite",
        inputs=prediction_inputs,
    output:
        array=f"{PREDICTION}.npy",
        facts=f"{PREDICTION}.json",
    log:
        log_of("predict/{network}/{repeat}/{format}/{perturbation}"),
    benchmark:
        benchmark_of("predict/{network}/{repeat}/{format}/{perturbation}")
    wildcard_constraints:
        format="tflite",
        network=one_of(SETTINGS["networks"]),
    conda:
        "../envs/tflite.yaml"
    threads: threads_of("predict_tflite")
    resources:
        **resources_of("predict_tflite"),
    params:
        step=step("predict", runtime_settings),
        files=files(),
    shell:
        RUN_STEP


rule predict_coreml:
    input:
        model=f"{NETWORK}/coreml.mlmodel",
        inputs=prediction_inputs,
    output:
        array=f"{PREDICTION}.npy",
        facts=f"{PREDICTION}.json",
    log:
        log_of("predict/{network}/{repeat}/{format}/{perturbation}"),
    benchmark:
        benchmark_of("predict/{network}/{repeat}/{format}/{perturbation}")
    wildcard_constraints:
        format="coreml",
        network=one_of(SETTINGS["networks"]),
    localrule: TAKES_MAC_RESULTS
    conda:
        "../envs/coreml.yaml"
    threads: threads_of("predict_coreml")
    resources:
        **resources_of("predict_coreml", runner="macos"),
    params:
        step=step("predict", runtime_settings),
        files=files(coreml_context),
    shell:
        RUN_STEP
