"""Trust Rips: the paper's two moons, and the holes of the natural subjects."""

from faultfirst.study.coverage.catalogue import coverage_files

COVERAGE = SETTINGS["coverage"]
COVERAGE_WORK = WORK + "/coverage"


def moons_settings(wildcards):
    keys = ("alphas", "beta", "budget", "rounds", "paper")
    first = SETTINGS["seed"]
    return {
        "experiment": {key: COVERAGE[key] for key in keys},
        "seeds": [(first + n) % 2**32 for n in range(COVERAGE["seeds"])],
    }


def coverage_subject_files(wildcards):
    subject = SUBJECTS[wildcards.subject]
    return {
        "dataset": dataset_file(subject.dataset, "dataset.json"),
        "inputs": dataset_file(subject.dataset, "inputs.npy"),
        "ranked_labels": dataset_file(subject.dataset, "ranked_labels.npy"),
        "compressed": row_files(PREDICTION, subject, 0)[0],
        "original": row_files(PREDICTION, subject, 0, format="original")[0],
        "embeddings": row_files(EMBEDDING, subject, 0, embedding=COVERAGE["embedding"])[0],
        "ranking": RANKING.format(subject=subject.name, repeat=0, ranker=COVERAGE["ranker"])
        + ".npy",
    }


def coverage_subject_settings(wildcards):
    subject = SUBJECTS[wildcards.subject]
    dataset = SETTINGS["datasets"][subject.dataset]
    return {
        "names": {"subject": subject.name, "dataset": subject.dataset, "network": subject.network},
        "title": dataset["title"],
        "full_rows": dataset["full_rows"],
        "alphas": COVERAGE["subject_alphas"],
        "share": COVERAGE["share"],
        "seed": seed(subject.name, "coverage"),
    }


def coverage_report_settings(wildcards):
    templates = ROOT / "src/faultfirst/report/templates"
    read = [templates / f"{name}.html" for name in ("base", "coverage_study", "coverage_tiles")]
    read += sorted((ROOT / "resources/published").glob("trust_rips*.csv"))
    checksums = [known_checksum(path) for path in read]
    return {"scale": SETTINGS["scale"], "coverage": COVERAGE, "checksums": checksums}


rule coverage_moons:
    output:
        facts=COVERAGE_WORK + "/moons.json",
    params:
        step=step("coverage_moons", moons_settings),
        files=files(),
    log:
        LOGS + "/coverage/moons.log",
    benchmark:
        BENCHMARKS + "/coverage/moons.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("light")
    resources:
        mem_mb=memory_of("light"),
        runtime=minutes_of("light"),
    shell:
        RUN_STEP


rule coverage_subject:
    input:
        unpack(coverage_subject_files),
    output:
        facts=COVERAGE_WORK + "/subjects/{subject}.json",
    params:
        step=step("coverage_subject", coverage_subject_settings),
        files=files(),
    log:
        LOGS + "/coverage/subjects/{subject}.log",
    benchmark:
        BENCHMARKS + "/coverage/subjects/{subject}.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("rank")
    resources:
        mem_mb=memory_of("rank"),
        runtime=minutes_of("rank"),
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
    params:
        step=step("coverage_report", coverage_report_settings),
        files=files(lambda wildcards: {"published": str(ROOT / "resources/published")}),
    log:
        LOGS + "/coverage/report.log",
    benchmark:
        BENCHMARKS + "/coverage/report.tsv"
    conda:
        "../envs/analysis.yaml"
    threads: threads_of("light")
    resources:
        mem_mb=memory_of("light"),
        runtime=minutes_of("light"),
    shell:
        RUN_STEP


COVERAGE_RESULTS = list(rules.coverage_report.output)


rule coverage:
    input:
        COVERAGE_RESULTS,
