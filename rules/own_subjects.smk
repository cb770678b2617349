# A user's own models and data, brought into the files that the other rules read.


include: "helpers/own_subjects.smk"


rule own_subject:
    output:
        **{
            name: dataset_file("{own}", f"{name}.npy")
            for name in ("training_labels", "ranked_labels", "duplicates", "official_test")
        },
        **{
            f"embedding_{name}": own_stem(EMBEDDING, embedding=name)
            for name in SETTINGS["embeddings"]
        },
        original=own_stem(PREDICTION, format="original"),
        compressed=own_stem(PREDICTION, format="own"),
        facts=dataset_file("{own}", "dataset.json"),
    log:
        log_of("own_subject/{own}"),
    benchmark:
        benchmark_of("own_subject/{own}")
    wildcard_constraints:
        own=one_of(SETTINGS["own_subjects"]),
    conda:
        "../envs/own_models.yaml"
    threads: threads_of("own_subject")
    resources:
        **resources_of("own_subject"),
    params:
        step=step("own_subject", own_settings),
        files=files(lambda wildcards: {"entry": SETTINGS["own_subjects"][wildcards.own]}),
    shell:
        RUN_STEP
