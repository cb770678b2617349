"""The figures in the docs follow from the committed scores."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from faultfirst import FaultfirstError
from faultfirst.study.reference import compression, queries
from faultfirst.study.reference.__main__ import main
from faultfirst.study.reference.blocks import filled
from faultfirst.study.tables.build import QUERY_OF
from faultfirst.study.tables.formats import as_markdown

CLONE = Path(__file__).resolve().parents[2]
REFERENCE = CLONE / "results/reference"
QUERIES = {"join": lambda reference, *words: "+".join(words), "lines": lambda reference: "a\nb"}


def fill(text, folder, known=QUERIES):
    (page := folder / "page.md").write_text(text, encoding="utf-8")
    return filled(page, known, REFERENCE)


def test_the_readme_and_the_docs_are_up_to_date(monkeypatch):
    monkeypatch.chdir(CLONE)
    assert main(["--check"]) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "folder", sorted(x.parent for x in REFERENCE.glob("*/tables")), ids=lambda folder: folder.name
)
def test_the_committed_tables_are_up_to_date(folder):
    for stem in QUERY_OF:
        if (layout := queries.table_in(folder, stem)[1]).rows:
            committed = (folder / f"tables/{stem}.md").read_text(encoding="utf-8")
            assert committed == as_markdown(layout)


def test_a_changed_score_makes_a_page_stale_until_it_is_rewritten(tmp_path, monkeypatch):
    folder = shutil.copytree(
        REFERENCE / "full_data",
        tmp_path / "results/reference/full_data",
        ignore=shutil.ignore_patterns("parts", "*.zip"),
    )
    scores = pd.read_csv(folder / "scores.csv")
    scores.loc[scores["ranker"] == "pricod", "value"] = 0.123
    scores.to_csv(folder / "scores.csv", index=False)
    block = "It is <!-- query: cell full_data table03 mean pricod -->{}<!-- end -->.\n"
    (readme := tmp_path / "README.md").write_text(block.format(0.812))
    page, workflows = (tmp_path / "results/reference" / x for x in ("page.md", "full_data/page.md"))
    for path in (page, workflows):
        path.write_text(block.format(0.812))
    monkeypatch.chdir(tmp_path)

    assert main(["--check"]) == 1
    assert readme.read_text() == block.format(0.812)
    assert main([]) == 0
    assert readme.read_text() == page.read_text() == block.format(0.123)
    assert workflows.read_text() == block.format(0.812)
    assert main(["--check"]) == 0


def test_a_cell_is_the_mean_of_the_committed_scores():
    scores = pd.read_csv(REFERENCE / "full_data/scores.csv", dtype={"labels": str})
    chosen = scores.query("ranker == 'datis' and labels == '200' and metric == 'apfd'")
    development = chosen["value"][~chosen["subject"].str.match("cifar100|plant")]
    cell = queries.cell(REFERENCE, "full_data", "label_counts", "development,200", "datis")
    assert cell == f"{development.mean():.3f}"


def test_costs_list_the_long_stages_and_sum_the_rest(tmp_path):
    jobs = {
        "stage": ["train", "train", "score", "rank"],
        "cpu": [360, 30, 6, 12],
        "mb": [5, 9, 1, 2],
    }
    (tmp_path / "run").mkdir()
    pd.DataFrame(jobs).to_csv(tmp_path / "run/costs.csv")
    assert queries.costs(tmp_path, "run").splitlines()[2:] == [
        "| train | 2 | 6.5 | 360 | 9 |",
        "| the rest | 2 | 0.3 | 12 | 2 |",
        "| all | 4 | 6.8 | 360 | 9 |",
    ]


def test_a_real_pair_shows_each_verdict_that_a_seed_reached(tmp_path):
    pair = pd.read_csv(REFERENCE / "deployed/kinds.csv").head(1)
    (tmp_path / "deployed").mkdir()
    changes = {"pass": 0.75, "fail": 0, "undecided": 0.25, "low": -0.0196, "high": 0.01}
    pair.assign(**changes).to_csv(tmp_path / "deployed/kinds.csv")
    assert "| 75% pass, 25% undecided: -1.96 to +1.00 |" in queries.real_pairs(tmp_path)


def test_blocks_are_filled_and_all_else_stays(tmp_path):
    example = "```\n<!-- query: unknown -->\n```\n"
    page = (
        example + "x <!-- query: join 1 2 -->{}<!-- end --> y\n<!-- query: lines -->{}<!-- end -->"
    )
    due = page.format("1+2", "\n\na\nb\n\n")
    assert fill(page.format("old", ""), tmp_path) == fill(due, tmp_path) == due


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<!-- query: tabel --><!-- end -->", "page.md: there is no query 'tabel'. .*'table'"),
        ("<!-- query: table --> prose <!-- query: cell --><!-- end -->", "'table' is open"),
        ("<!-- query: table deployed table18 --><!-- end -->", "scores lack 'table18'"),
        (
            "<!-- query: cell deployed deployed_headline mnist judges --><!-- end -->",
            "lack 'judges of",
        ),
    ],
)
def test_a_block_that_cannot_be_filled_is_refused(text, message, tmp_path):
    with pytest.raises(FaultfirstError, match=message):
        fill(text, tmp_path, queries.QUERIES)


def test_compress_is_set_against_the_smallest_recipes_that_passed(tmp_path):
    def model(method, size, verdict="pass", **more):
        known = {"change": -0.004, "error": 0.01, "truth": "within", "labels": 30, "seconds": 90}
        return {"method": method, "bytes": size, "verdict": verdict, **known, **more}

    stock = [model("original", 4000), model("static-uint8", 1000), model("float16", 2000)]
    runs = {
        "a": [*stock, model("int4-weights", 500, "undecided"), model("compress", 850)],
        "b": [*stock, model("int4-weights", 600), model("compress", 860), model("nncf", 900)],
        "c": [*stock, {"method": "compress", "labels": 9}, {"method": "nncf", "labels": 700}],
    }
    (folder := tmp_path / "deployed/compress").mkdir(parents=True)
    for (name, models), won_back in zip(runs.items(), (0.8, 0.79, -0.1), strict=True):
        record = {"role": "report", "models": models, "mending": [{"won_back": won_back}]}
        (folder / f"{name}.json").write_text(json.dumps(record))

    counts = {
        "delivered": "2 of 3",
        "no_larger_than_stock": "1 of 3",
        "well_below_int8": "1 of 3",
        "no_larger_than_nncf": "1 of 1",
        "far_fewer_labels": "0 of 1",
        "beyond": "0 of 2",
        "won_back": "1 of 3",
        "worse": "1 of 3",
    }
    assert {name: compression.compress_count(tmp_path, name) for name in counts} == counts
    assert compression.compressed_sizes(tmp_path).splitlines()[3:] == [
        "| `b` | report | 4.0 kB | 1.0 kB | 600 Bytes | 860 Bytes | 30 | -0.4 ± 1.0: within |",
        "| `c` | report | 4.0 kB | 1.0 kB | 1.0 kB | none | 9 | – |",
    ]
    assert compression.beside_nncf(tmp_path).splitlines()[3:] == [
        "|  | NNCF | 900 Bytes | -0.4 ± 1.0 | 30 | 1.5 |",
        "| `c` | `compress` | no model | – | – | – |",
        "|  | NNCF | no model | – | – | – |",
    ]
