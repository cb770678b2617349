# Trust Rips: the paper's two moons, and the holes of the natural subjects.


include: "helpers/coverage.smk"


rule coverage_moons:
    output:
        facts=in_work("coverage/moons.json"),
    log:
        log_of("coverage/moons"),
    benchmark:
        benchmark_of("coverage/moons")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("coverage_moons")
    resources:
        **resources_of("coverage_moons"),
    params:
        step=step("coverage_moons", moons_settings),
        files=files(),
    shell:
        RUN_STEP


rule coverage_subject:
    input:
        unpack(coverage_subject_files),
    output:
        facts=in_work("coverage/subjects/{subject}.json"),
    log:
        log_of("coverage/subjects/{subject}"),
    benchmark:
        benchmark_of("coverage/subjects/{subject}")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("coverage_subject")
    resources:
        **resources_of("coverage_subject"),
    params:
        step=step("coverage_subject", coverage_subject_settings),
        files=files(),
    shell:
        RUN_STEP


rule coverage_report:
    input:
        moons=rules.coverage_moons.output.facts,
        subjects=expand(
            rules.coverage_subject.output.facts,
            subject=[subject.name for subject in SELECTED if subject.kind == NATURAL],
        ),
    output:
        report=report(f"{RESULTS}/coverage/report.html", category="Coverage"),
        files=[f"{RESULTS}/coverage/{file}" for file in coverage_files(COVERAGE["alphas"])],
    log:
        log_of("coverage/report"),
    benchmark:
        benchmark_of("coverage/report")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("coverage_report")
    resources:
        **resources_of("coverage_report"),
    params:
        step=step("coverage_report", coverage_report_settings),
        files=files(lambda wildcards: {"published": str(ROOT / "resources/published")}),
    shell:
        RUN_STEP


COVERAGE_RESULTS = list(rules.coverage_report.output)


rule coverage:
    input:
        COVERAGE_RESULTS,
