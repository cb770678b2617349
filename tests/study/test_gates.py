import pytest

from faultfirst.study.deployed.gates import gates_table
from faultfirst.study.reference.gates import gate_figure, labels_to_decide


def test_compare_needs_a_fraction_of_the_labels_on_real_quantizations(shared):
    table = gates_table(shared / "data/llm_arc.npz", development=[], max_drop=0.02, seeds=2)
    labels = table[table["models"] == "all"].set_index(["candidates", "method"])["labels"]
    assert labels[1, "every disagreement"] == pytest.approx(324, abs=1)
    assert labels[1, "compare"] <= labels[1, "compare in rounds"] <= 90
    assert labels[13, "compare with judges"] < labels[13, "compare"] <= 450
    assert table["wrong_verdicts"].max() <= 0.05


def test_the_docs_table_shows_each_method_in_its_column(tmp_path):
    methods = ["random inputs", "every disagreement", "compare", "compare with judges"]
    rows = [
        f"all,{count},{method},{100 * count + place}.4"
        for count in (1, 13)
        for place, method in enumerate([*methods, "compare in rounds"])
    ]
    (tmp_path / "deployed").mkdir()
    text = "\n".join(["models,candidates,method,labels", *rows])
    (tmp_path / "deployed/gates.csv").write_text(text)
    assert "| one candidate | 101 | 100 | 102 | 103 | 104 |" in labels_to_decide(tmp_path)
    assert gate_figure(tmp_path, "all", "13", "compare_with_judges", "labels") == "1,303"
