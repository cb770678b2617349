# PriCod's deviation features: how a compressed model's answers differ from its original's.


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
    threads: threads_of("deviation")
    resources:
        **resources_of("deviation"),
    params:
        step=step("deviation"),
        files=files(),
    shell:
        RUN_STEP
