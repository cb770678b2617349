# Rankings. No rule here has the ranked rows' labels among its inputs.


include: "helpers/rankings.smk"


rule rank_baselines:
    input:
        unpack(evidence_files),
    output:
        array=f"{BASELINES}.npy",
        facts=f"{BASELINES}.json",
    log:
        log_of("rank_baselines/{subject}/{repeat}"),
    benchmark:
        benchmark_of("rank_baselines/{subject}/{repeat}")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("rank_baselines")
    resources:
        **resources_of("rank_baselines"),
    params:
        step=step("rank", baseline_settings),
        files=files(),
    shell:
        RUN_STEP


rule rank:
    input:
        unpack(ranker_files),
    output:
        array=f"{RANKING}.npy",
        facts=f"{RANKING}.json",
    log:
        log_of("rank/{subject}/{repeat}/{ranker}"),
    benchmark:
        benchmark_of("rank/{subject}/{repeat}/{ranker}")
    conda:
        ranker_environment
    threads: threads_of("rank")
    resources:
        **resources_of("rank"),
    params:
        step=step("rank", ranker_settings),
        files=files(),
    shell:
        RUN_STEP


rule rank_with_few_labels:
    input:
        unpack(ranker_files),
    output:
        array=f"{LABEL_CURVE}.npy",
        facts=f"{LABEL_CURVE}.json",
    log:
        log_of("rank_with_few_labels/{subject}/{repeat}/{ranker}"),
    benchmark:
        benchmark_of("rank_with_few_labels/{subject}/{repeat}/{ranker}")
    conda:
        ranker_environment
    threads: threads_of("rank_with_few_labels")
    resources:
        **resources_of("rank_with_few_labels"),
    params:
        step=step("rank", label_curve_settings),
        files=files(),
    shell:
        RUN_STEP


rule feature_importance:
    input:
        unpack(importance_files),
    output:
        facts=IMPORTANCE,
    log:
        log_of("feature_importance/{subject}/{repeat}"),
    benchmark:
        benchmark_of("feature_importance/{subject}/{repeat}")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("feature_importance")
    resources:
        **resources_of("feature_importance"),
    params:
        step=step("feature_importance", importance_settings),
        files=files(),
    shell:
        RUN_STEP
