# Stands in for all the rules ahead of the rankers, in a run that starts from a bundle.

with stopping_plainly():
    require_bundled(SELECTED)


rule open_bundle:
    output:
        [in_work(name) for name in BUNDLE.files],
    log:
        log_of("open_bundle"),
    benchmark:
        benchmark_of("open_bundle")
    localrule: True
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("open_bundle")
    resources:
        **resources_of("open_bundle"),
    params:
        step=step("open_bundle", lambda wildcards: {"files": BUNDLE.files}),
        files=files(lambda wildcards: {"bundle": str(BUNDLE.path), "work": in_work("")}),
    shell:
        RUN_STEP
