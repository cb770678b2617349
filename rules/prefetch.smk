# Fetches all that needs the network, on the machine that runs Snakemake. A job in an environment
# makes Snakemake build it. The marks are removed after each run, since a cache may be emptied.


rule prefetch_environment:
    output:
        touch(in_work("prefetched/environments/{name}")),
    log:
        log_of("prefetch/environments/{name}"),
    benchmark:
        benchmark_of("prefetch/environments/{name}")
    localrule: True
    conda:
        lambda wildcards: str(environments_in_use()[wildcards.name])
    threads: threads_of("prefetch")
    resources:
        **resources_of("prefetch"),
    params:
        step=step("prefetch"),
        files=files(),
    shell:
        RUN_STEP


rule prefetch_encoders:
    output:
        touch(in_work("prefetched/encoders")),
    log:
        log_of("prefetch/encoders"),
    benchmark:
        benchmark_of("prefetch/encoders")
    localrule: True
    conda:
        "../envs/embeddings.yaml"
    threads: threads_of("prefetch")
    resources:
        **resources_of("prefetch"),
    params:
        step=step("prefetch", encoders_in_use),
        files=files(),
    shell:
        RUN_STEP


rule prefetch_weights:
    output:
        touch(in_work("prefetched/weights")),
    log:
        log_of("prefetch/weights"),
    benchmark:
        benchmark_of("prefetch/weights")
    localrule: True
    conda:
        "../envs/tensorflow.yaml"
    threads: threads_of("prefetch")
    resources:
        **resources_of("prefetch"),
    params:
        step=step("prefetch", pretrained_architectures),
        files=files(),
    shell:
        RUN_STEP


rule prefetch:
    input:
        downloads_in_use,
        expand(rules.prefetch_environment.output, name=environments_in_use()),
        rules.prefetch_encoders.output,
        rules.prefetch_weights.output,
