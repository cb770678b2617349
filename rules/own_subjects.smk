"""A user's own models and data, brought into the files that the other rules read."""


def own_stem(stem, **names):
    fixed = {"dataset": "{own}", "network": "{own}", "repeat": 0, "perturbation": NATURAL}
    return [stem.format(**fixed, **names) + suffix for suffix in (".npy", ".json")]


def own_settings(wildcards):
    entry = dict(SETTINGS["own_subjects"][wildcards.own])
    pixels = entry.pop("pixels", None)
    return {
        "pixels": pixels,
        "checksums": {role: known_checksum(Path(path)) for role, path in entry.items()},
        "embeddings": SETTINGS["embeddings"],
        "functions": {
            encoder: find_function("encoder", encoder).address
            for encoders in SETTINGS["embeddings"].values()
            for encoder in encoders.values()
        },
    }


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
    params:
        step=step("own_subject", own_settings),
        files=files(lambda wildcards: {"entry": SETTINGS["own_subjects"][wildcards.own]}),
    wildcard_constraints:
        own=one_of(SETTINGS["own_subjects"]),
    log:
        LOGS + "/own_subject/{own}.log",
    benchmark:
        BENCHMARKS + "/own_subject/{own}.tsv"
    conda:
        "../envs/own_models.yaml"
    threads: threads_of("embed")
    resources:
        mem_mb=memory_of("predict"),
        runtime=minutes_of("predict"),
    shell:
        RUN_STEP
