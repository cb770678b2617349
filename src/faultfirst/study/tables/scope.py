"""The sentences with which every result says its scale, data, runtime and gaps."""

import pandas as pd

from faultfirst.study.tables.results import Results, naming

LEAST_ATTACK_EFFECT = 0.01


def coverage_sentence(results: Results, subjects: pd.DataFrame) -> str:
    provenance = results.provenance
    own = int((subjects["role"] == "own").sum())
    # The ladder's subjects are extra to the study's count.
    extra = {"ladder": int((subjects["kind"] == "ladder").sum()), "own": own}
    parts = [f"{count} {kind} {plural('subject', count)}" for kind, count in extra.items() if count]
    if (core := len(subjects) - sum(extra.values())) or not parts:
        parts.insert(0, share_of_study(results, core))
    seeds = " to ".join(f"{n:.0f}" for n in dict.fromkeys(subjects["seeds"].agg(["min", "max"])))
    trained = f", as means of {seeds} training seeds" if (subjects["seeds"] > 1).any() else ""
    return f"Scale: {provenance['scale']}. Covers {' and '.join(parts)}{trained}."


def share_of_study(results: Results, count: int) -> str:
    whole = results.provenance["study_subjects"]
    return f"all {whole} subjects" if count == whole else f"{count} of the study's {whole} subjects"


def scope_sentences(results: Results, subjects: pd.DataFrame) -> list[str]:
    sentences = [coverage_sentence(results, subjects)]
    if selection := results.provenance["selection"]:
        sentences += naming("The run selected", selection)
    if len(subjects):
        sentences += [f"Data: {data_used(results, subjects)}.", f"Runtime: {runtimes(subjects)}."]
    warnings = [*weak_attacks(results, subjects), *missing_sentences(results)]
    return [*sentences, *caveats(results, subjects), *warnings]


def part_of_study(results: Results) -> str:
    """A warning to the reader of a run that has only some of the paper's subjects."""
    subjects = results.subjects.query("role != 'own' and kind != 'ladder'")
    if not 0 < len(subjects) < results.provenance["study_subjects"]:
        return ""
    datasets = " and ".join(map(results.dataset_title, subjects["dataset"].unique()))
    inputs = ", on natural inputs" if set(subjects["kind"]) == {"natural"} else ""
    return (
        f"This run has {share_of_study(results, len(subjects))}, from {datasets}{inputs}. "
        "Its means and verdicts are about these alone."
    )


def data_used(results: Results, subjects: pd.DataFrame) -> str:
    return ", ".join(_dataset(results, name) for name in subjects["dataset"].unique())


def runtimes(subjects: pd.DataFrame) -> str:
    return "; ".join(sorted(subjects["runtime"].dropna().unique()))


def caveats(results: Results, subjects: pd.DataFrame) -> list[str]:
    datasets = results.provenance["datasets"]
    return [
        *results.provenance["notes"],
        *(
            f"{datasets[name]['title']}: {datasets[name]['note']}"
            for name in subjects["dataset"].unique()
            if datasets[name].get("note")
        ),
    ]


def weak_attacks(results: Results, subjects: pd.DataFrame) -> list[str]:
    attacked = subjects[subjects["kind"] == "attack"]
    if attacked.empty:
        return []
    on_changed_rows = attacked["changed_accuracy_before"] - attacked["changed_accuracy"]
    moved = on_changed_rows.abs() * results.provenance["config"]["perturbed_share"]
    lead = (
        "Warning: an attack moves these subjects' accuracy by less than a point, so their scores "
        "say little about adversarial inputs"
    )
    return naming(lead, attacked["subject"][moved < LEAST_ATTACK_EFFECT])


def missing_sentences(results: Results) -> list[str]:
    rankers_of: dict[str, list[str]] = {}
    for entry in results.provenance["missing"]:
        rankers = rankers_of.setdefault(entry["subject"], [])
        if entry.get("ranker") and entry["ranker"] not in rankers:
            rankers.append(entry["ranker"])
    present = set(results.subjects["subject"])
    names = [
        f"{subject} ({', '.join(rankers)})" if rankers and subject in present else subject
        for subject, rankers in rankers_of.items()
    ]
    return [
        *naming("Planned but missing", names),
        *naming("Parts that are missing", results.provenance.get("missing_parts", [])),
        *naming("Seeds with the very same scores count once, for", results.copies),
    ]


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def _dataset(results: Results, name: str) -> str:
    dataset = results.provenance["datasets"][name]
    of_all = f" of {dataset['full_rows']:,}" if dataset["subset"] else ""
    return f"{dataset['title']} ({dataset['rows']:,}{of_all} rows)"
