# Noises and attacks. Each is made once for a dataset, and shared by all of its models.


include: "helpers/perturbations.smk"


rule choose_changed_rows:
    input:
        inputs=f"{DATASET}/inputs.npy",
    output:
        array=f"{DATASET}/changed_rows.npy",
    log:
        log_of("choose_changed_rows/{dataset}"),
    benchmark:
        benchmark_of("choose_changed_rows/{dataset}")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("choose_changed_rows")
    resources:
        **resources_of("choose_changed_rows"),
    params:
        step=step("choose_changed_rows", row_choice_settings),
        files=files(),
    shell:
        RUN_STEP


rule add_noise:
    input:
        inputs=f"{DATASET}/inputs.npy",
        changed_rows=f"{DATASET}/changed_rows.npy",
        dataset=f"{DATASET}/dataset.json",
    output:
        array=f"{PERTURBED}.npy",
        facts=f"{PERTURBED}.json",
    log:
        log_of("add_noise/{dataset}/{perturbation}"),
    benchmark:
        benchmark_of("add_noise/{dataset}/{perturbation}")
    wildcard_constraints:
        perturbation=one_of(SETTINGS["noises"]),
    conda:
        "../envs/imgaug.yaml"
    threads: threads_of("add_noise")
    resources:
        **resources_of("add_noise"),
    params:
        step=step("add_noise", perturbation_settings("noise")),
        files=files(),
    shell:
        RUN_STEP


rule attack:
    input:
        inputs=f"{DATASET}/inputs.npy",
        changed_rows=f"{DATASET}/changed_rows.npy",
        dataset=f"{DATASET}/dataset.json",
        surrogate=surrogate_file,
    output:
        array=f"{PERTURBED}.npy",
        facts=f"{PERTURBED}.json",
    log:
        log_of("attack/{dataset}/{perturbation}"),
    benchmark:
        benchmark_of("attack/{dataset}/{perturbation}")
    wildcard_constraints:
        perturbation=one_of(SETTINGS["attacks"]),
    conda:
        "../envs/tensorflow.yaml"
    threads: threads_of("attack")
    resources:
        **resources_of("attack"),
    params:
        step=step("attack", perturbation_settings("attack")),
        files=files(),
    shell:
        RUN_STEP
