"""Noises and attacks. Each is made once for a dataset, and shared by all of its models."""


def perturbation_settings(kind):
    def settings(wildcards):
        entry = SETTINGS[f"{kind}s"][wildcards.perturbation]
        return {
            "function": find_function(kind, entry["function"]).address,
            "options": entry.get("settings", {}),
            "seed": seed(wildcards.dataset, wildcards.perturbation),
        }

    return settings


def row_choice_settings(wildcards):
    return {"share": SETTINGS["perturbed_share"], "seed": seed(wildcards.dataset, "changed rows")}


def surrogate_file(wildcards):
    networks = [name for name in SETTINGS["networks"] if dataset_of(name) == wildcards.dataset]
    network = SETTINGS["datasets"][wildcards.dataset].get("surrogate", networks[0])
    return NETWORK.format(network=network, repeat=0) + "/original.keras"


rule choose_changed_rows:
    input:
        inputs=DATASET + "/inputs.npy",
    output:
        array=DATASET + "/changed_rows.npy",
    params:
        step=step("choose_changed_rows", row_choice_settings),
        files=files(),
    log:
        LOGS + "/choose_changed_rows/{dataset}.log",
    benchmark:
        BENCHMARKS + "/choose_changed_rows/{dataset}.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("light")
    resources:
        mem_mb=memory_of("light"),
        runtime=minutes_of("light"),
    shell:
        RUN_STEP


rule add_noise:
    input:
        inputs=DATASET + "/inputs.npy",
        changed_rows=DATASET + "/changed_rows.npy",
        dataset=DATASET + "/dataset.json",
    output:
        array=PERTURBED + ".npy",
        facts=PERTURBED + ".json",
    params:
        step=step("add_noise", perturbation_settings("noise")),
        files=files(),
    wildcard_constraints:
        perturbation=one_of(SETTINGS["noises"]),
    log:
        LOGS + "/add_noise/{dataset}/{perturbation}.log",
    benchmark:
        BENCHMARKS + "/add_noise/{dataset}/{perturbation}.tsv"
    conda:
        "../envs/imgaug.yaml"
    threads: threads_of("data")
    resources:
        mem_mb=memory_of("data"),
        runtime=minutes_of("data"),
    shell:
        RUN_STEP


rule attack:
    input:
        inputs=DATASET + "/inputs.npy",
        changed_rows=DATASET + "/changed_rows.npy",
        dataset=DATASET + "/dataset.json",
        surrogate=surrogate_file,
    output:
        array=PERTURBED + ".npy",
        facts=PERTURBED + ".json",
    params:
        step=step("attack", perturbation_settings("attack")),
        files=files(),
    wildcard_constraints:
        perturbation=one_of(SETTINGS["attacks"]),
    log:
        LOGS + "/attack/{dataset}/{perturbation}.log",
    benchmark:
        BENCHMARKS + "/attack/{dataset}/{perturbation}.tsv"
    conda:
        "../envs/tensorflow.yaml"
    threads: threads_of("attack")
    resources:
        mem_mb=memory_of("attack"),
        runtime=minutes_of("attack"),
    shell:
        RUN_STEP
