# Embeddings, which no model of the study affects.


include: "helpers/embeddings.smk"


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
        **resources_of("embed"),
    params:
        step=step("embed", encoder_settings),
        files=files(),
    shell:
        RUN_STEP
