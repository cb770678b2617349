# Trust Rips: the paper's two moons, and the holes of the natural subjects.

from faultfirst.study.coverage.catalogue import coverage_files


rule coverage_moons:
    output:
        "<work>/coverage/moons.json",
    log:
        "<logs>/coverage/moons.log",
    benchmark:
        "<benchmarks>/coverage/moons.tsv"
    conda:
        "../envs/analysis.yaml"
    params:
        settings=flags(JOBS.moons),
        code=digest("coverage_moons"),
    shell:
        "python -m scripts.coverage_moons {params.settings:q} --out {output:q} &> {log:q}"


rule coverage_subject:
    input:
        unpack(JOBS.coverage_files),
    output:
        "<work>/coverage/subjects/{subject}.json",
    log:
        "<logs>/coverage/subjects/{subject}.log",
    benchmark:
        "<benchmarks>/coverage/subjects/{subject}.tsv"
    conda:
        "../envs/analysis.yaml"
    params:
        settings=flags(JOBS.coverage),
        code=digest("coverage_subject"),
    shell:
        "python -m scripts.coverage_subject {wildcards.subject} {params.settings:q}"
        " --dataset {input.dataset:q} --compressed {input.compressed:q}"
        " --original {input.original:q} --embeddings {input.embeddings:q}"
        " --ranking {input.ranking:q} --ranked-labels {input.ranked_labels:q}"
        " --inputs {input.inputs:q} --out {output:q} &> {log:q}"


rule coverage_report:
    input:
        moons=rules.coverage_moons.output,
        subjects=expand(rules.coverage_subject.output, subject=JOBS.coverage_subjects),
    output:
        [f"<results>/coverage/{file}" for file in coverage_files(SETTINGS["coverage"]["alphas"])],
        page=report("<results>/coverage/report.html", category="Coverage"),
    log:
        "<logs>/coverage/report.log",
    benchmark:
        "<benchmarks>/coverage/report.tsv"
    conda:
        "../envs/analysis.yaml"
    params:
        settings=flags({key: SETTINGS[key] for key in ("scale", "coverage")}),
        out=subpath(output.page, parent=True),
        read=templates("base.html", "base.css", "tiles.html", "coverage_*.html"),
        code=digest("coverage_report"),
    shell:
        "python -m scripts.coverage_report {input.moons:q} --subjects {input.subjects:q}"
        " {params.settings:q} --out {params.out:q} &> {log:q}"
