# The subjects of the `deployed` scale: published models under real compression recipes.


rule deployed_inputs:
    input:
        DEPLOYED.test_set_files,
    output:
        "<work>/test_sets/{test_set}/{shift}/inputs.npz",
        "<work>/test_sets/{test_set}/{shift}/ranked_labels.npy",
        facts="<work>/test_sets/{test_set}/{shift}/dataset.json",
    log:
        "<logs>/inputs/{test_set}/{shift}.log",
    benchmark:
        "<benchmarks>/inputs/{test_set}/{shift}.tsv"
    conda:
        "../envs/analysis.yaml"
    params:
        reading=flags(DEPLOYED.reading),
        code=digest("deployed_inputs"),
    shell:
        "python -m scripts.deployed_inputs {input:q} {params.reading:q} --out {output.facts:q}"
        " &> {log:q}"


rule deployed_model:
    input:
        test_set=DEPLOYED.inputs,
        source=DEPLOYED.source,
    output:
        directory("<work>/models/{family}/{recipe}"),
    log:
        "<logs>/models/{family}/{recipe}.log",
    benchmark:
        "<benchmarks>/models/{family}/{recipe}.tsv"
    conda:
        "../envs/deployed.yaml"
    params:
        recipe=flags(DEPLOYED.making),
        code=digest("deployed_model"),
    shell:
        "python -m scripts.deployed_model {input.test_set:q} --source {input.source:q}"
        " {params.recipe:q} --out {output:q} &> {log:q}"


rule deployed_predict:
    input:
        DEPLOYED.model,
        DEPLOYED.inputs,
    output:
        **with_facts("<work>/outputs/{family}/{recipe}/{shift}/{view}"),
    log:
        "<logs>/predict/{family}/{recipe}/{shift}/{view}.log",
    benchmark:
        "<benchmarks>/predict/{family}/{recipe}/{shift}/{view}.tsv"
    conda:
        "../envs/deployed.yaml"
    params:
        feed=flags(DEPLOYED.predicting),
        code=digest("deployed_predict"),
    shell:
        "python -m scripts.deployed_predict {input:q} {params.feed:q} --threads {threads}"
        " --out {output.array:q} &> {log:q}"


rule deployed_views:
    input:
        DEPLOYED.viewed,
    output:
        arrays="<work>/views/{test_set}/{shift}.npz",
        facts="<work>/views/{test_set}/{shift}.json",
    log:
        "<logs>/views/{test_set}/{shift}.log",
    benchmark:
        "<benchmarks>/views/{test_set}/{shift}.tsv"
    conda:
        "../envs/deployed.yaml"
    params:
        cache=DEPLOYED.cache,
        code=digest("deployed_views"),
    shell:
        "python -m scripts.deployed_views {input:q} --cache {params.cache:q} --threads {threads}"
        " --out {output.arrays:q} &> {log:q}"


rule deployed_rank:
    input:
        unpack(DEPLOYED.ranker_files),
    output:
        **with_facts("<work>/trials/{family}-{recipe}-{shift}"),
    log:
        "<logs>/rank/{family}-{recipe}-{shift}.log",
    benchmark:
        "<benchmarks>/rank/{family}-{recipe}-{shift}.tsv"
    conda:
        "../envs/analysis.yaml"
    params:
        settings=flags(DEPLOYED.ranking),
        code=digest("deployed_rank"),
    shell:
        "python -m scripts.deployed_rank {input.outputs:q} --views {input.views:q}"
        " --labels {input.labels:q} {params.settings:q} --out {output.array:q} &> {log:q}"


rule deployed_compress_model:
    input:
        DEPLOYED.compress_files,
    output:
        "<results>/compress/{model}.json",
    log:
        "<logs>/compress/{model}.log",
    benchmark:
        "<benchmarks>/compress/{model}.tsv"
    conda:
        "../envs/deployed.yaml"
    params:
        settings=flags(DEPLOYED.compressing),
        code=digest("deployed_compress_model"),
    shell:
        "python -m scripts.deployed_compress_model {input:q} {params.settings:q} --out {output:q}"
        " &> {log:q}"


for study, entry in DEPLOYED.side_studies.items():

    rule:
        name:
            f"deployed_{study}"
        input:
            DEPLOYED.side_study_inputs(study),
        output:
            report(expand("<results>/{name}.csv", name=entry["tables"]), category="Deployed"),
            facts=f"<results>/{study}.json",
        log:
            f"<logs>/{study}.log",
        benchmark:
            f"<benchmarks>/{study}.tsv"
        conda:
            "../envs/deployed.yaml"
        params:
            study=study,
            settings=flags(entry["settings"]),
            code=digest(f"deployed_{study}"),
        shell:
            "python -m scripts.deployed_{params.study} {input:q} {params.settings:q}"
            " --out {output.facts:q} &> {log:q}"


rule deployed_report:
    input:
        tidy_files("<results>"),
    output:
        report("<results>/report.md", category="Deployed"),
    log:
        "<logs>/deployed_report.log",
    conda:
        "../envs/analysis.yaml"
    params:
        code=digest("deployed_report"),
    shell:
        "python -m scripts.deployed_report {output:q} &> {log:q}"
