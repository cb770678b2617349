# Deviation features, and embeddings, which no model of the study affects.


include: "helpers/features.smk"


rule deviation:
    input:
        original=PREDICTION.replace("{format}", "original") + ".npy",
        compressed=f"{PREDICTION}.npy",
    output:
        array=f"{DEVIATION}.npy",
        facts=f"{DEVIATION}.json",
    log:
        log_of("deviation/{network}/{repeat}/{format}/{perturbation}"),
    benchmark:
        benchmark_of("deviation/{network}/{repeat}/{format}/{perturbation}")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("light")
    resources:
        mem_mb=memory_of("light"),
        runtime=minutes_of("light"),
    params:
        step=step("deviation"),
        files=files(),
    shell:
        RUN_STEP


rule embed:
    input:
        inputs=embedding_inputs,
    output:
        array=f"{EMBEDDING}.npy",
        facts=f"{EMBEDDING}.json",
    log:
        log_of("embed/{dataset}/{embedding}/{perturbation}"),
    benchmark:
        benchmark_of("embed/{dataset}/{embedding}/{perturbation}")
    wildcard_constraints:
        dataset=one_of(SETTINGS["datasets"]),
    conda:
        "../envs/embeddings.yaml"
    threads: threads_of("embed")
    resources:
        mem_mb=memory_of("embed"),
        runtime=minutes_of("embed"),
    params:
        step=step("embed", encoder_settings),
        files=files(),
    shell:
        RUN_STEP
