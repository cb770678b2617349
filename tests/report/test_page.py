"""The labelling page, in Chromium."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from api import toys

import faultfirst
from faultfirst.report import previews

_, _, P, Q = toys.outputs(40)
CLASSES = ["cat", "dog", "=fox", "</script><b>"]
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (executable := next(found, None)):
        pytest.skip("needs Chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Ranks, and opens the page. It may neither fail nor ask for any other file."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on(
        "request",
        lambda r: r.url.startswith(("data:", "blob:")) or r.url == url or trouble.append(r.url),
    )
    url = (tmp_path / "out/report.html").as_uri()

    def show(**options):
        defaults = {"compressed": Q, "classes": CLASSES, "method": "deepgini"}
        ranking = faultfirst.rank(**defaults | options, out=tmp_path / "out")
        page.goto(url)
        return page, ranking

    yield show
    page.close()
    assert not trouble


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save(page, path):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path)
    return [tuple(row.values()) for row in toys.read_rows(path)]


def test_labels_by_keyboard_survive_a_reload_and_feed_the_next_round(show, tmp_path):
    page, ranking = show(inputs=toys.tinted(40)[0])
    assert (
        page.locator("#inputs img").first.evaluate(
            "image => image.decode().then(() => image.naturalWidth)"
        )
        == 8
    )
    press(page, "1", "u", "0", "ArrowLeft", "2", "Enter", "3", "ArrowLeft", "Delete")
    page.reload()
    assert page.inner_text("#progress").startswith("4 labelled")
    press(page, "0")
    labels = ["dog", "unsure", "'=fox", CLASSES[ranking.predicted[3]], "cat"]
    labels = [label.replace("=fox", "'=fox") if label == "=fox" else label for label in labels]
    first_round = list(zip(map(str, ranking.ids), labels, strict=False))
    assert save(page, tmp_path / "labels.csv") == first_round

    page.evaluate("localStorage.clear()")
    page, second = show(labels=tmp_path / "labels.csv")
    assert sorted(second.labelled) == sorted(map(str, ranking.ids[[0, 2, 3, 4]]))
    press(page, "1")
    both_rounds = {*first_round, (str(ranking.ids[1]), "dog")} - {first_round[1]}
    assert set(save(page, tmp_path / "labels.csv")) == both_rounds


def test_unsaved_labels_outlive_a_new_ranking_but_stay_with_their_inputs(show):
    page, _ = show()
    press(page, "1", "1")
    assert show(method="entropy")[0].inner_text("#progress").startswith("2 labelled")
    assert show(compressed=Q[::-1])[0].inner_text("#progress").startswith("0 labelled")


def test_markup_and_formulas_stay_text_and_their_ids_come_back(show, tmp_path):
    names = ["<script>window.hit=1</script>", '=HYPERLINK("x","y")', "'=1", "007", "7", "__proto__"]
    texts = [f'<img src=x onerror="window.hit=1">{name}' for name in names]
    toys.write_rows(
        tmp_path / "t.csv",
        ["id", "text"],
        [[f"'{n}" if n == "'=1" else n, t] for n, t in zip(names, texts, strict=True)]
        + [["rest", "x"]],
    )
    q = np.vstack([Q[:6], [1, 0, 0, 0]])
    page, _ = show(compressed=q, inputs=tmp_path / "t.csv")
    assert sorted(page.locator(".text").all_inner_texts()) == sorted([*texts, "x"])
    press(page, *"323232")
    assert page.evaluate("window.hit") is None
    saved = save(page, tmp_path / "labels.csv")
    assert not any(cell.startswith("=") for row in saved for cell in row)
    _, second = show(compressed=q, inputs=tmp_path / "t.csv", labels=tmp_path / "labels.csv")
    assert second.labelled == names


def test_the_inputs_on_which_the_models_disagree_have_their_own_list(show):
    page, ranking = show(original=P)
    page.click("[data-view=disagree]")
    expected = ranking.ids[ranking.predicted != ranking.original]
    assert len(expected)
    assert page.locator("#inputs li:visible .id").all_inner_texts() == list(map(str, expected))


def test_many_classes_are_found_by_name_or_number(show, tmp_path):
    names = [f"bird {letter}" for letter in "abcdefghijkl"] + ["sparrow"]
    page, _ = show(compressed=toys.outputs(5, classes=13)[3], classes=names)
    press(page, "/", "s", "p", "Enter", "1", "1", "Enter")
    assert [label for _, label in save(page, tmp_path / "l.csv")] == ["sparrow", "bird l"]


def test_pictures_shrink_until_the_page_is_small_enough(tmp_path, monkeypatch):
    monkeypatch.setattr(previews, "_MAX_IMAGE_BYTES", 300_000)
    noise = toys.tinted(40, side=224)[0]
    faultfirst.rank(compressed=Q, inputs=noise, method="deepgini", out=tmp_path)
    page = Path(tmp_path / "report.html").read_text()
    assert page.count('<img src="data:image/') == 40
    assert len(page) < 500_000
