import pytest

from faultfirst.study.deployed.gates import gates_table


def test_compare_needs_a_fraction_of_the_labels_on_real_quantizations(shared):
    table = gates_table(shared / "data/llm_arc.npz", development=[], max_drop=0.02, seeds=2)
    labels = table[table["models"] == "all"].set_index(["candidates", "method"])["labels"]
    assert labels[1, "every disagreement"] == pytest.approx(324, abs=1)
    assert labels[1, "compare"] <= labels[1, "compare in rounds"] <= 90
    assert labels[13, "compare with judges"] < labels[13, "compare"] <= 450
    assert table["wrong_verdicts"].max() <= 0.05
