# The inputs and settings of the rules in ../coverage.smk.

from faultfirst.study.coverage.catalogue import coverage_files

COVERAGE = SETTINGS["coverage"]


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
        **({} if BUNDLE else {"inputs": dataset_file(subject.dataset, "inputs.npy")}),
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
