# Scores, tables and the report. Only scoring reads the ranked rows' labels.


include: "helpers/results.smk"


rule score:
    input:
        scoring_inputs,
    output:
        **{name: reported(path, "scores") for name, path in tidy_files().items()},
    log:
        log_of("score/all"),
    benchmark:
        benchmark_of("score/all")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("score")
    resources:
        **resources_of("score"),
    params:
        step=step("score", scoring_settings),
        files=files(scoring_context),
    shell:
        RUN_STEP


use rule score as score_question with:
    output:
        **tidy_files("{question,rq\\d}"),
    log:
        log_of("score/{question}"),
    benchmark:
        benchmark_of("score/{question}")


for group_name in TABLES:

    rule:
        name:
            f"tables_{group_name}"
        input:
            **tidy_files(group_name if group_name in KINDS_OF_QUESTION else None),
        output:
            [reported(path, group_name) for path in tables_of(group_name)],
        log:
            log_of(f"tables/{group_name}"),
        benchmark:
            benchmark_of(f"tables/{group_name}")
        conda:
            "../envs/analysis.yaml"
        threads: threads_of("tables")
        resources:
            **resources_of("tables"),
        params:
            step=step("tables", lambda w, name=group_name: {**table_settings(w), "group": name}),
            files=files(results_context),
        shell:
            RUN_STEP


rule write_report:
    input:
        **tidy_files(),
    output:
        report=report(f"{RESULTS}/report.html", category="Study"),
        headline=f"{RESULTS}/headline.txt",
    log:
        log_of("report"),
    benchmark:
        benchmark_of("report")
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("write_report")
    resources:
        **resources_of("write_report"),
    params:
        step=step("report", page_settings),
        files=files(results_context),
    shell:
        RUN_STEP


STUDY_RESULTS = [*rules.write_report.output, *(tables_of(group_name) for group_name in TABLES)]
