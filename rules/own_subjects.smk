# A user's own models and data, brought into the files that the other rules read.


rule own_subject:
    output:
        multiext("<work>/predictions/{own}/0/original/natural", ".npy", ".json"),
        multiext("<work>/predictions/{own}/0/own/natural", ".npy", ".json"),
        expand(
            "<work>/embeddings/{{own}}/{embedding}/natural.{end}",
            embedding=list(SETTINGS["embeddings"]),
            end=["npy", "json"],
        ),
        "<work>/datasets/{own}/training_labels.npy",
        "<work>/datasets/{own}/ranked_labels.npy",
        "<work>/datasets/{own}/duplicates.npy",
        "<work>/datasets/{own}/official_test.npy",
        facts="<work>/datasets/{own}/dataset.json",
    log:
        "<logs>/own_subject/{own}.log",
    benchmark:
        "<benchmarks>/own_subject/{own}.tsv"
    wildcard_constraints:
        own=one_of("own_subjects"),
    conda:
        "../envs/own_models.yaml"
    threads: ALLOWED.threads("own_subject")
    resources:
        **ALLOWED.resources("own_subject"),
    params:
        files=untracked(flags(JOBS.own_files)),
        settings=flags(JOBS.own_subject),
        code=digest("own_subject", JOBS.all_encoders),
    shell:
        "python -m scripts.own_subject {wildcards.own} {params.files:q} {params.settings:q}"
        " --threads {threads} --out {output.facts:q} &> {log:q}"
