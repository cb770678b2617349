import re
import shutil
import subprocess
from html.parser import HTMLParser

import pandas as pd
import pytest
from matplotlib.figure import Figure
from study.tables.made_up import CONFIG, PUBLISHED, saved, tidy_tables, with_seeds, without

from faultfirst.study.report.figures import _deviation_deciles, draw
from faultfirst.study.report.files import write_group
from faultfirst.study.report.page import SECTIONS, find, headline_text, study_page
from faultfirst.study.tables.build import QUERY_OF, build_table
from faultfirst.study.tables.catalogue import FIGURES, TABLES
from faultfirst.study.tables.formats import as_columns, as_latex, as_markdown
from faultfirst.study.tables.layout import NO_DATA, lay_out, lay_out_for_print

pytestmark = pytest.mark.filterwarnings("error")

AWKWARD = r"=<b>50% & $x_1$|\bad{#}~^"
MISSING = [{"subject": "news-lstm-coreml-natural", "ranker": "pricod"}]
FIGURE_STEMS = [stem for stems in FIGURES.values() for stem in stems]


@pytest.fixture(scope="module")
def tidy():
    return tidy_tables()


@pytest.fixture(scope="module")
def results(tidy, tmp_path_factory):
    titles = {"deepgini": "DeepGini", "pricod": "PriCod", "second_opinion": AWKWARD}
    folder = tmp_path_factory.mktemp("results")
    return saved(
        folder,
        with_seeds(tidy, [0, 0], luck=1e-8),
        rankers=titles,
        missing=MISSING,
        selection=["*-natural"],
    )


def layout(stem, results):
    return lay_out(stem, build_table(stem, results, PUBLISHED), results)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def attribute(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def test_a_group_is_written_whole(results, tmp_path):
    write_group("rq5", results, PUBLISHED, tmp_path)
    expected = {f"{stem}.{suffix}" for stem in TABLES["rq5"] for suffix in ("csv", "md", "tex")}
    assert {path.name for path in (tmp_path / "tables").iterdir()} == expected
    assert (tmp_path / "figures/figure3.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "figures/figure3.svg").read_bytes() == draw(
        "figure3", results, PUBLISHED, ("svg",)
    ).files["svg"]
    row = pd.read_csv(tmp_path / "tables/table17.csv").iloc[0]
    assert row[["dataset", "pricod", "pricod_paper", "scale"]].tolist() == [
        "fashion",
        0.74,
        0.82,
        "made-up",
    ]
    assert "news-lstm-coreml-natural" in row["missing"]


def test_a_caption_says_scale_part_data_runtime_and_gaps(results):
    assert layout("table13", results).scope == [
        "Scale: made-up. Covers 1 of the study's 182 subjects, as means of 2 training seeds.",
        "The run selected: *-natural.",
        "Data: Fashion (1,000 of 70,000 rows).",
        "Runtime: tflite runtime.",
        "Planned but missing: news-lstm-coreml-natural.",
    ]


@pytest.mark.parametrize(("after", "warns"), [(0.76, False), (0.77, True), (0.83, True)])
def test_an_attack_that_moves_accuracy_by_under_a_point_is_named(tidy, tmp_path, after, warns):
    """It changes 30% of the rows, on which the accuracy was 0.8."""
    results = saved(tmp_path, {**tidy, "subjects": tidy["subjects"].assign(changed_accuracy=after)})
    warning = re.compile("less than a point, [^:]+: fashion-lenet1-tflite-FGM[.]")
    for text in (as_markdown(layout("table13", results)), headline_text(results, PUBLISHED)):
        assert bool(warning.search(" ".join(text.split()))) == warns


def test_the_headline_names_what_a_perturbed_row_covers(results):
    titles = [row.cells[1].text for row in layout("headline", results).rows]
    assert titles[-2:] == ["Fashion, Plant", "Fashion (FGM)"]


def test_figure_1_labels_each_tick_with_its_own_value(results):
    figure = Figure()
    _deviation_deciles(figure, results, PUBLISHED)
    figure.axes[0].set_yticks([0.025, 0.1])
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["2.5%", "10%"]


def test_markdown_keeps_a_name_as_text(results):
    markdown = as_markdown(layout("table03", results))
    assert r"| =\<b\>50% \& \$x\_1\$\|\\bad{#}\~^ |" in markdown
    assert "| 0.600 (0.615) | **0.740** (0.815) | 0.745 | 0.790 |" in markdown
    rows = [line for line in markdown.splitlines() if line.startswith("|")]
    assert len({len(re.split(r"(?<!\\)\|", row)) for row in rows}) == 1


def test_latex_keeps_a_name_as_text(results):
    latex = as_latex(layout("table03", results))
    assert (
        r"=\textless{}b\textgreater{}50\%\\\&\\\$x\_1\$\textbar{}\textbackslash{}bad\{\#\}"
        r"\textasciitilde{}\textasciicircum{}\end{tabular}"
    ) in latex
    assert r"\textbf{0.740} (0.815)" in latex


def test_latex_has_a_short_caption_and_the_chosen_rankers(tidy, tmp_path):
    titles = {name: name for name in tidy["scores"]["ranker"]}
    config = CONFIG | {"latex_rankers": ["deepgini", "pricod"]}
    results = saved(tmp_path, tidy, rankers=titles, config=config)
    wide, long = (
        as_latex(lay_out_for_print(stem, build_table(stem, results, PUBLISHED), results))
        for stem in ("table03", "table04")
    )
    assert r"Format & Accuracy & deepgini & pricod \\" in wide
    assert re.findall(r"(?m)^(\w+) & 80", long) == ["deepgini", "pricod"]
    assert len(re.search(r"\\caption{(.*)}\\label", wide)[1]) < 100


def test_only_a_table_too_wide_for_a_column_spans_the_page(results):
    table = build_table("table12", results, PUBLISHED)
    narrow = as_latex(lay_out_for_print("table12", table, results))
    assert r"\begin{table}" in narrow
    assert r"PFD\\10" in narrow
    assert r"\begin{table*}" in as_latex(layout("table12", results))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_table_compiles_in_latex(results, tidy, tmp_path):
    empty = layout("table13", saved(tmp_path, without(tidy, subject=".*FGM")))
    tables = [as_latex(layout(stem, results)) for stem in QUERY_OF] + [as_latex(empty)]
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}"
    body = "\\clearpage\n".join(tables)
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    compiled = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stdout


def test_the_page_is_self_contained_and_leads_with_the_finding(results):
    page = Page(study_page(results, PUBLISHED, coverage_page="coverage/report.html"))
    texts = [text for text in page.texts if text]
    assert texts[0].startswith("At made-up scale, PriCod finds faults sooner than every baseline")
    assert AWKWARD in texts
    assert any(re.match(r"This run has \d+ of the study's 182 subjects, from ", x) for x in texts)
    assert "Planned but missing: news-lstm-coreml-natural." in texts
    assert "The same images after FGM" in page.attribute("alt")
    assert all(source.startswith("data:") for source in page.attribute("src"))
    anchors = {f"#{name}" for name in page.attribute("id")}
    assert set(page.attribute("href")) - {"data:,", *anchors} == {"coverage/report.html"}
    assert {f"#table-{stem}" for stem in (*QUERY_OF, *FIGURE_STEMS)} <= anchors


@pytest.mark.parametrize("width", [1024, 1280])
def test_a_researcher_s_ranker_is_in_the_headline_and_in_sight(tidy, tmp_path, tab, width):
    scores = tidy["scores"]
    added = scores[scores["ranker"] == "deepgini"].assign(ranker="disagreement")
    results = saved(tmp_path, tidy | {"scores": pd.concat([scores, added])})
    (page := tmp_path / "report.html").write_text(study_page(results, PUBLISHED), encoding="utf-8")
    tab.set_viewport_size({"width": width, "height": 900})

    tab.goto(page.as_uri())
    tab.eval_on_selector_all("details", "all => all.forEach(x => x.open = true)")

    assert "disagreement" in headline_text(results, PUBLISHED)
    clipped = "boxes => boxes.filter(x => x.scrollWidth > x.clientWidth).map(x => x.ariaLabel)"
    assert tab.eval_on_selector_all(".scroll", clipped) == []


def test_the_page_places_every_table_and_figure_once():
    placed = [stem for section in SECTIONS for stem in f"{section.shown} {section.folded}".split()]
    assert sorted(placed) == sorted([*QUERY_OF, *FIGURE_STEMS])


@pytest.mark.parametrize(
    ("loss", "title"),
    [
        (0.049, "PriCod is ahead of every baseline, though not beyond doubt; it is behind a"),
        (0.051, "PriCod is behind DeepGini, though not beyond doubt"),
        (0.1, "DeepGini finds faults sooner than PriCod"),
        (0.005, "PriCod finds faults sooner than every baseline; it is not clearly apart from a"),
    ],
)
def test_the_finding_follows_the_scores(tidy, tmp_path, loss, title):
    results = saved(tmp_path, with_seeds(tidy, [loss - 0.005, loss + 0.005], luck=0))
    assert find(results).title.startswith(f"At made-up scale, {title}")


def test_the_headline_keeps_held_out_results_apart(results):
    text = " ".join(headline_text(results, PUBLISHED).split())
    assert "On the 2 held-out subjects it reaches 0.690 against PriCod's 0.650" in text
    assert (
        "Natural Fashion 2 80.0% 0.500 (0.503) 0.700 (0.743) 0.740 (0.815) 0.745 0.790 0.900"
        in text
    )


@pytest.mark.parametrize(
    ("absent", "empty", "filled"),
    [
        ({"subject": ".*"}, "table03", "verdicts"),
        ({"subject": "(?!.*FGM).*"}, "table03", "table13"),
        ({"subject": "(?!fashion-lenet1-tflite-natural).*"}, "table08", "table06"),
        ({"ranker": "pricod"}, "table06", "table03"),
        ({"ranker": "(?!pricod$).*"}, "table16", "table04"),
        ({"ranker": ".*"}, "table05", "table01"),
    ],
)
def test_any_subject_or_ranker_may_be_absent(tidy, tmp_path, absent, empty, filled):
    results = saved(tmp_path, without(tidy, **absent))
    says_no_data = {}
    for stem in QUERY_OF:
        table = build_table(stem, results, PUBLISHED)
        laid_out = lay_out(stem, table, results)
        texts = [as_markdown(laid_out), as_latex(laid_out), str(as_columns(table, results))]
        assert not re.search(r"\bnan\b", texts[0] + texts[1])
        says_no_data[stem] = all(NO_DATA in text for text in texts)
    assert (says_no_data[empty], says_no_data[filled]) == (True, False)
    drawn = {stem: draw(stem, results, PUBLISHED, ()).has_data for stem in FIGURE_STEMS}
    assert drawn["fault_detection"] == (not says_no_data["table03"])
    assert "Scale: made-up" in headline_text(results, PUBLISHED)
