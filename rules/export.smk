# A bundle, from which others can compare rankers without training anything.


rule bundle:
    input:
        files=bundle_files,
    output:
        bundle=f"{RESULTS}/bundle.zip",
    log:
        log_of("bundle"),
    benchmark:
        benchmark_of("bundle")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("bundle")
    resources:
        **resources_of("bundle"),
    params:
        step=step("export_bundle", bundle_settings),
        files=files(lambda wildcards: {"work": in_work("")}),
    shell:
        RUN_STEP
