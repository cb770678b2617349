# The two parcels that let one Mac outside the cluster run the CoreML rules.


rule to_mac:
    input:
        files=coreml_inputs,
    output:
        parcel=f"{RESULTS}/to_mac.tar",
    log:
        log_of("to_mac"),
    benchmark:
        benchmark_of("to_mac")
    localrule: True
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("to_mac")
    resources:
        **resources_of("to_mac"),
    params:
        step=step("pack"),
        files=files(),
    shell:
        RUN_STEP


rule from_mac:
    input:
        files=coreml_outputs,
    output:
        parcel=f"{RESULTS}/from_mac.tar",
    log:
        log_of("from_mac"),
    benchmark:
        benchmark_of("from_mac")
    localrule: True
    conda:
        "../envs/coreml.yaml"
    threads: threads_of("from_mac")
    resources:
        **resources_of("from_mac"),
    params:
        step=step("pack"),
        files=files(),
    shell:
        RUN_STEP
