import math

import pandas as pd
import pytest
from scipy import stats
from study.tables.made_up import CONFIG, PUBLISHED, saved, tidy_tables, with_seeds, without

from faultfirst import FaultfirstError
from faultfirst.study.tables.build import QUERY_OF, build_table
from faultfirst.study.tables.catalogue import TABLES
from faultfirst.study.tables.published import Published
from faultfirst.study.tables.results import Results, naming
from faultfirst.study.tables.statistics import over_networks, paired_t_test

LENET1 = ("fashion", "lenet1", "tflite")
MEAN = ("mean", "", "")


@pytest.fixture(scope="module")
def tidy():
    return tidy_tables()


@pytest.fixture(scope="module")
def results(tidy, tmp_path_factory):
    return saved(tmp_path_factory.mktemp("results"), tidy)


def values(stem, results):
    return build_table(stem, results, PUBLISHED).values


@pytest.mark.parametrize(
    ("stem", "row", "expected"),
    [
        ("table01", "EUCL", {"decile1": 18, "decile10": 0}),
        ("table02", LENET1, {"inputs": 1000, "runtime": "tflite runtime"}),
        ("table03", LENET1, {"accuracy": 0.8, "pricod": 0.74, "second_opinion": 0.79}),
        ("table03", MEAN, {"deepgini": 0.7, "pricod": 0.75}),
        ("table04", "deepgini", {"best_cases": 0, "apfd": 0.7, "improvement_percent": 50 / 7}),
        ("table04", "pricod", {"best_cases": 6}),
        ("table05", ("plant", "pricod"), {"pfd40": 0.325}),
        ("table06", "deepgini", {"pairs": 6, "mean_difference": 0.025}),
        ("table07", "pricod", {"features": 60, "training": 4, "seconds": 64.5}),
        ("table08", "50%", {"pricod": 0.74}),
        ("table09", "BRI", {"subjects": 2, "pricod": 0.695}),
        ("table10", "pricod", {"best_cases": 4, "apfd": 0.695}),
        ("table11", ("HF", "deepgini"), {"pfd40": 0.325}),
        ("table12", "ats", {"pfd40": 0.275}),
        ("table13", "FGM", {"subjects": 1, "pricod": 0.74}),
        ("table14", "random", {"improvement_percent": 48}),
        ("table15", "pricod", {"pfd40": 0.37}),
        ("table16", MEAN, {"pricod_add": 0.7, "pricod_cross": 0.77}),
        ("table17", "news", {"pricod_no_embedding": 0.84, "pricod_no_deviation": 0.71}),
        ("table18", (*LENET1, 2), {"feature": "REL", "cover": 30}),
        ("table19", MEAN, {"pricod_u": 0.751}),
        ("control", "mean", {"pricod_no_original": 0.748}),
        ("released_settings", "plant", {"pricod_released_rel": 0.655}),
        ("ats_order", "mean", {"ats": 0.6, "ats_by_length": 0.66}),
        ("clean_training", "HF", {"subjects": 1, "pricod_clean": 0.71, "pricod": 0.74}),
        ("compression", LENET1, {"size_ratio": 0.25}),
        ("training_faults", LENET1, {"training_faults": 70, "training_accuracy": 0.9}),
        ("without_duplicates", ("news", "pricod"), {"apfd": 0.86, "apfd_unique": 0.85}),
        ("without_duplicates", ("news", "datis"), {"lead": 0.02, "lead_unique": 0.02}),
        ("noise_effects", ("plant", "HF"), {"changed_accuracy": 0.5}),
        ("attack_effects", ("fashion", "FGM"), {"attack_success": 0.4}),
        ("significance", ("natural", "deepgini"), {"networks": 3, "low": 0.05 - 0.043027 / 3**0.5}),
        ("wins", ("held_out", "natural"), {"subjects": 2, "wins": 2, "difference": 0.04}),
        ("wins", ("held_out_split", "natural"), {"second_opinion": 0.87}),
        ("wins", ("all", "all"), {"subjects": 11, "wins": 11}),
        ("gap_closed", ("held_out", "plant"), {"pricod": 1 / 6, "second_opinion": 0.3}),
        ("label_counts", ("development", "50"), {"deepgini": 0.75, "second_opinion": 0.78}),
        ("compute_time", ("held_out", "second_opinion", "0"), {"apfd": 0.59, "seconds": 64.5}),
        ("worst_case", ("held_out", "0"), {"difference": -0.01, "high": -0.008, "surely_below": 2}),
        ("same_labels", ("natural", "news"), {"logistic": 0.845, "difference": 0.015}),
        ("same_labels", ("noise", "all"), {"subjects": 4, "difference": 0}),
        ("fresh_labels", "pricod", {"with_fresh_labels": 0.751, "change_news": 0.01}),
        ("fault_kinds", ("attack", "pricod"), {"apfd_regressions": 0.79, "pairs5": 1.48}),
        ("comparisons", ("natural", "pricod", "logistic"), {"wins": 2, "difference": -0.005}),
        ("comparisons", ("natural", "deepgini", "nns"), {"wins": 6, "a12": 2 / 3}),
        ("headline", ("noise", "all"), {"subjects": 4, "pricod": 0.695}),
    ],
)
def test_cells_by_hand(results, stem, row, expected):
    assert values(stem, results).loc[row][list(expected)].to_dict() == pytest.approx(
        expected, abs=1e-5
    )


def test_every_table_of_the_catalogue_has_a_query():
    assert sorted(stem for stems in TABLES.values() for stem in stems) == sorted(QUERY_OF)


def test_the_t_test_equals_scipy():
    first, second = pd.Series([0.7, 0.9, 0.6, 0.8]), pd.Series([0.6, 0.7, 0.65, 0.7])
    test, expected = paired_t_test(first - second), stats.ttest_rel(first, second)
    assert (test["t"], test["p_value"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert test["effect_size"] == pytest.approx(expected.statistic / 2)
    assert math.isnan(paired_t_test(first - first)["p_value"])


def test_an_interval_counts_each_network_once():
    subjects = pd.DataFrame({"dataset": "d", "network": list("aaaabc")})
    estimate = over_networks(subjects, pd.Series([0, 2, 0, 2, 2, 6]))
    expected = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    assert (estimate.mean, estimate.low, estimate.high) == pytest.approx((3, *expected))


def test_our_ranker_does_not_compete_with_the_papers_methods(results):
    best = build_table("table03", results, PUBLISHED).best
    assert best.columns[best.any()].tolist() == ["pricod"]
    assert math.isnan(values("table04", results).loc["second_opinion", "best_cases"])


def test_published_values_stand_beside_the_same_row(results):
    assert build_table("table03", results, PUBLISHED).published.loc[LENET1, "ats"] == 0.615
    assert build_table("table09", results, PUBLISHED).published.loc["BRI"].isna().all()
    headline = build_table("headline", results, PUBLISHED).published
    assert headline.loc[("natural", "plant"), "pricod"] == pytest.approx((0.779 + 0.781) / 2)


@pytest.mark.parametrize("stem", [f"table{number:02}" for number in range(1, 20)])
def test_each_of_the_papers_tables_meets_ours(results, stem):
    assert build_table(stem, results, PUBLISHED).published.notna().any(axis=None)


def test_published_values_change_no_verdict(results, tmp_path):
    unaided = build_table("verdicts", results, Published(tmp_path)).values
    pd.testing.assert_frame_equal(values("verdicts", results).drop(columns="in_paper"), unaided)


def test_a_subject_without_pricod_leaves_every_column_and_is_named(tidy, tmp_path):
    results = saved(tmp_path, without(tidy, subject="news-gru-coreml.*", ranker="pricod"))
    table = build_table("table03", results, PUBLISHED)
    assert table.values.loc[MEAN, "deepgini"] == pytest.approx(3.4 / 5)
    assert "Left out for lack of a score: news-gru-coreml-natural." in table.notes
    assert "news-gru-coreml-natural" in values("verdicts", results).loc["natural", "here"]


def test_a_newcomers_gap_blanks_its_mean_alone(tidy, tmp_path):
    scores = tidy["scores"].replace({"ranker": {"nns": "mine"}})
    partial = without({**tidy, "scores": scores}, subject="news-gru-coreml.*", ranker="mine")
    table = build_table("table03", saved(tmp_path, partial), PUBLISHED)
    assert table.values.loc[LENET1, "mine"] == pytest.approx(0.71)
    assert table.values.loc[MEAN].isna().loc[lambda blank: blank].index.tolist() == ["mine"]
    assert "news-gru-coreml-natural" in table.notes[-1]


def test_a_kind_without_a_rankers_score_is_named_as_a_whole(tidy, tmp_path):
    unscored = r".*(?<!natural)$|news-gru-coreml.*"
    results = saved(tmp_path, without(tidy, subject=unscored, ranker="logistic"))
    comparison = results.compare(["natural", "noise", "attack"], ["pricod"], beside=["logistic"])
    assert comparison.notes == [
        "logistic has no score on any noise or attack subject.",
        "A mean of logistic is blank where it would skip a subject: news-gru-coreml-natural.",
    ]


def test_rankers_are_compared_on_the_seeds_that_they_share(tidy, tmp_path):
    again = tidy["scores"].assign(repeat=1, value=lambda scores: scores["value"] + 0.02)
    again = again.query("ranker != 'pricod_u' and labels == 'all'")
    twice = {
        **tidy,
        "subjects": pd.concat([tidy["subjects"], tidy["subjects"].assign(repeat=1)]),
        "scores": pd.concat(
            [tidy["scores"], again[again["subject"] != "plant-vgg19-coreml-natural"]]
        ),
    }
    results = saved(tmp_path, twice)
    assert values("table03", results).loc[LENET1, "pricod"] == pytest.approx(0.75)
    assert values("table06", results).loc["deepgini", "pairs"] == 2 * 5 + 1
    assert values("table19", results).loc[LENET1, "pricod"] == pytest.approx(0.74)
    assert values("label_counts", results).loc[("held_out", "all"), "pricod"] == pytest.approx(0.65)


def test_a_subject_without_faults_is_named(tidy, tmp_path):
    subjects = tidy["subjects"].copy()
    subjects.loc[0, "faults"] = 0
    table = build_table("table04", saved(tmp_path, {**tidy, "subjects": subjects}), PUBLISHED)
    assert "Left out, having no fault to find: fashion-lenet1-tflite-natural." in table.notes


def test_one_training_of_one_network_a_dataset_settles_nothing(results):
    table = build_table("verdicts", results, PUBLISHED)
    assert set(table.values["verdict"]) == {"undecided", "not tested"}
    assert "one training of one network" in table.reasons.loc["natural", "verdict"]


def test_a_seed_that_is_copied_counts_once(results, tidy, tmp_path):
    copied = saved(tmp_path, with_seeds(tidy, [0] * 3, luck=0))
    pd.testing.assert_frame_equal(values("verdicts", copied), values("verdicts", results))


def test_verdicts_by_hand(tidy, tmp_path):
    table = build_table("verdicts", saved(tmp_path, with_seeds(tidy, [0] * 3)), PUBLISHED)
    here, across = (table.values[name] for name in ("verdict", "across"))
    assert here[here != "holds"].to_dict() == {"cost": "not tested", "fusion": "does not hold"}
    assert set(across[["natural", "both_features"]]) == {"holds"}
    assert set(across[["noise", "attack", "ladder"]]) == {"undecided"}
    assert table.reasons.loc["attack", "across"] == "there is one dataset"
    assert table.reasons.loc["noise", "across"].endswith("so on 2 of 2 datasets")


def test_wins_on_every_subject_hold_with_the_natural_subjects_seeds(tidy, tmp_path):
    seeds = with_seeds(tidy, [0] * 3)
    once = {
        name: x[x["subject"].str.endswith("natural") | (x["repeat"] == 0)]
        for name, x in seeds.items()
    }
    assert values("verdicts", saved(tmp_path, once)).loc["attack", "verdict"] == "holds"


@pytest.mark.parametrize(("seeds", "outcome"), [(2, "undecided"), (3, "does not hold")])
def test_a_claim_falls_only_on_three_training_seeds(tidy, tmp_path, seeds, outcome):
    table = build_table("verdicts", saved(tmp_path, with_seeds(tidy, [0.2] * seeds)), PUBLISHED)
    turned = ["natural", "significance", "ladder", "noise", "both_features", "uncertainty"]
    assert set(table.values.loc[turned, "verdict"]) == {outcome}
    reasons = table.reasons.loc[turned, "verdict"]
    assert set(reasons.str.contains("contradicted, but on 2 training seeds")) == {seeds == 2}


def test_one_unlucky_seed_does_not_refute_the_ladder(tidy, tmp_path):
    verdicts = values("verdicts", saved(tmp_path, with_seeds(tidy, [0, 0, 0.5])))
    assert verdicts.loc["ladder", ["verdict", "here"]].tolist() == [
        "undecided",
        "best at 0 of 2 accuracies",
    ]


def test_a_researcher_s_ranker_is_tested_and_listed_without_labels(tidy, tmp_path):
    mine = {name: table.replace({"ranker": {"nns": "mine"}}) for name, table in tidy.items()}
    results = saved(tmp_path, with_seeds(mine, [0] * 3))
    row = values("comparisons", results).loc["natural", "pricod", "mine"]
    assert (row["wins"], row["difference"]) == pytest.approx((0, -0.039))
    assert row["low"] < row["difference"] < row["high"] < 0
    assert row["p_holm"] >= 2 / 64
    assert ("held_out", "mine", "0") in list(values("compute_time", results).index)


def test_a_question_s_table_shows_the_rankers_that_its_target_runs(tidy, tmp_path):
    config = CONFIG | {"rankers": CONFIG["rankers"] | {"second_opinion": {"questions": ["rq2"]}}}
    results = saved(tmp_path, tidy, config=config)
    assert ["second_opinion" in values(x, results) for x in ("table03", "table09")] == [False, True]


def test_a_lead_is_also_given_without_duplicated_rows(tidy, tmp_path):
    scores = tidy["scores"].copy()
    scores.loc[(scores["ranker"] == "pricod") & (scores["metric"] == "apfd_unique"), "value"] -= (
        0.02
    )
    table = values("without_duplicates", saved(tmp_path, {**tidy, "scores": scores}))
    assert table.loc["news", "pricod"][["lead", "lead_unique"]].tolist() == pytest.approx(
        [0.06, 0.04]
    )


def test_a_dataset_that_is_left_out_whole_is_named_once(tidy, tmp_path):
    results = saved(tmp_path, without(tidy, subject="news.*", ranker="pricod"))
    assert values("verdicts", results).loc["natural", "here"].endswith("; left out: News")


def test_a_claim_about_all_baselines_needs_them_all(tidy, tmp_path):
    fewer = without(without(with_seeds(tidy, [0] * 3), ranker="ats"), subject=".*FGM")
    table = build_table("verdicts", saved(tmp_path, fewer), PUBLISHED)
    assert table.values.loc["natural", "verdict"] == "undecided"
    assert table.reasons.loc["natural", "verdict"] == "not run: ats"
    assert table.values.loc["attack", "verdict"] == "not tested"


def test_own_subjects_judge_nothing(tidy, tmp_path):
    subjects = tidy["subjects"].copy()
    subjects.loc[subjects["kind"] == "attack", "role"] = "own"
    verdicts = values("verdicts", saved(tmp_path, {**tidy, "subjects": subjects}))
    assert verdicts.loc["attack", "verdict"] == "not tested"


def test_a_folder_that_is_not_ours_is_refused(tidy, tmp_path):
    with pytest.raises(FaultfirstError, match=r"provenance\.json does not exist"):
        Results(tmp_path)
    with pytest.raises(FaultfirstError, match="format version 2"):
        saved(tmp_path, tidy, format_version=2)


def test_a_caption_counts_the_names_that_it_has_no_room_for():
    names = list("abcdefghijklmn")
    assert naming("Left out", names[:2]) == ["Left out: a, b."]
    assert naming("Left out", names) == [
        "Left out: a, b, c, d, e, f, g, h, i, j, k, l, and 2 more."
    ]
