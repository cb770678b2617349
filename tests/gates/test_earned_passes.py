"""No doubt, slip, NaN or spelling of a file earns a pass, and a sound run is not held up."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import toys
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from labelling.client import Client

import faultfirst
from faultfirst import FaultfirstError
from faultfirst.core.messages import Doubt

ROWS = 400
TRUTH = np.random.default_rng(0).integers(4, size=ROWS)
LETTERS = np.array(list("ABCD"))
GATES = pytest.mark.parametrize("gate", ["compare", "estimate"])
PAIR = "--original p.npy --compressed q.npy --max-drop 1%"


def scores(answers):
    return 0.1 + 0.6 * np.eye(4)[answers]


def wrong_on(rows):
    return np.where(np.isin(range(ROWS), rows), (TRUTH + 1) % 4, TRUTH)


@pytest.fixture(autouse=True)
def pair(cli):
    np.save("p.npy", scores(TRUTH)), np.save("q.npy", scores(TRUTH)), np.save("y.npy", TRUTH)


def table(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


def held(cli, line, cause):
    assert cause in cli(f"{line} --check", status=3).out.partition("No pass until")[2]


@GATES
def test_sigmoids_and_shifted_logits_wait_for_the_task(cli, gate):
    logits = np.full((ROWS, 5), -3.0)
    logits[range(ROWS), TRUTH], logits[:, 4] = 3, 1.5
    for form in (np.asarray, lambda x: 1 / (1 + np.exp(-x))):
        np.save("p.npy", form(logits)), np.save("q.npy", form(logits * [1, 1, 1, 1, -1]))
        held(cli, f"{gate} {PAIR}", "--task")
        cli(f"{gate} {PAIR} --task single --check")


@pytest.mark.parametrize("classes", [2, 3, 10, 200])
@pytest.mark.parametrize("is_centred", [False, True])
def test_plain_logits_are_not_taken_for_several_labels(classes, is_centred):
    rng = np.random.default_rng(0)
    p = rng.normal(size=(ROWS, classes)) + 6 * np.eye(classes)[rng.integers(classes, size=ROWS)]
    p -= is_centred * p.mean(axis=1, keepdims=True)
    log_softmax = p - np.log(np.exp(p).sum(axis=1, keepdims=True))
    for q in (np.floor(p * 3) / 3, p - 0.3, p + rng.normal(0, 0.3, p.shape), log_softmax):
        (own,) = faultfirst.compare(original=p, compressed=q, max_drop=0.02).candidates
        assert own.doubts == []


@GATES
def test_labels_that_fit_no_model_wait_until_they_are_mended(cli, gate):
    line = f"{gate} {PAIR} --labels y.npy --out out"
    for labels in ((TRUTH + 1) % 4, TRUTH[::-1]):
        np.save("y.npy", labels)
        held(cli, line, "implausible")
    np.save("y.npy", TRUTH)
    cli(f"{line} --check")


def test_labels_that_fit_the_original_are_not_blamed_for_a_ruined_candidate():
    ruined = scores(np.arange(ROWS) % 4)
    result = faultfirst.compare(
        original=scores(TRUTH), compressed=ruined, labels=TRUTH, max_drop=0.01
    )
    (said,) = [x for x in result.warnings if "implausible" in x]
    assert "The original gets 100.0% of them right." in said
    assert "number the classes" not in said
    assert result.verdict == "fail"


def test_so_do_the_labels_on_a_sheet(cli):
    line = f"estimate {PAIR} --budget 60 --out out"
    ids = json.loads(cli(f"{line} --json").out)["to_label"]
    table("out/audit.csv", id=ids, label=(TRUTH[list(map(int, ids))] + 1) % 4)
    held(cli, line, "implausible")


@GATES
def test_a_column_that_could_hold_the_labels_ids(cli, gate):
    order, line = np.random.default_rng(0).permutation(ROWS), f"{gate} {PAIR} --labels y.csv"
    table("y.csv", nr=order, label=TRUTH)
    held(cli, line, "'nr'")
    table("y.csv", photo_id=order + 5000, label=TRUTH)
    held(cli, line, "'photo_id'")
    table("y.csv", photo_id=order, label=TRUTH[order])
    cli(f"{line} --check")
    table("y.csv", frame_id=np.arange(1, ROWS + 1), text=[f"a {x}" for x in order], label=TRUTH)
    cli(f"{line} --check")


@GATES
def test_answers_that_match_no_label(cli, gate):
    answers = LETTERS[TRUTH].astype(object)
    answers[:9] = "the first"
    for name in "pq":
        table(f"{name}.csv", id=range(ROWS), prediction=answers)
    table("y.csv", id=range(ROWS), label=LETTERS[TRUTH])
    line = f"{gate} {PAIR.replace('npy', 'csv')} --labels y.csv"
    held(cli, line, "'the first'")
    cli(f"{line} --check --classes", "A,B,C,D,the first")


def test_pixels_that_were_not_stated():
    images = toys.tinted(60)[0]
    toys.save_colour_model("a.onnx", gain=500), toys.save_colour_model("b.onnx", gain=501)
    given = {"original": "a.onnx", "compressed": "b.onnx", "inputs": images, "max_drop": 0.09}
    result = faultfirst.compare(**given)
    assert result.verdict == "undecided"
    assert "--pixels" in result.candidates[0].doubts[0]
    assert faultfirst.compare(**given, pixels="0-255").verdict == "pass"


def test_a_doubt_stays_with_its_model_and_reaches_the_page(serve):
    def doubtful(batch):
        warnings.warn("It overflows. Keep a layer in float.", Doubt, stacklevel=2)
        return batch

    Path("cut.npy").write_text("cut off")
    given = {"original": "p.npy", "inputs": scores(TRUTH), "max_drop": "1%"}
    result = faultfirst.compare(**given, compressed={"a": doubtful, "b": "q.npy"})
    assert result.verdicts == {"a": "undecided", "b": "pass"}
    assert faultfirst.compare(**given, compressed="q.npy", judges=doubtful).verdict == "pass"
    faultfirst.compare(**given, compressed={"a": doubtful, "cut": "cut.npy"}, out="out")
    shown = Client(serve(Path("out"))).give()["shown"]
    assert shown["ending"] == "No candidate has passed yet."
    for text in (
        shown["panel"],
        *(Path("out", x).read_text() for x in ("report.html", "comparison.md")),
    ):
        assert "It overflows." in text
        assert "Not compared" in text


def test_the_page_shows_the_fail_of_a_class(serve):
    truth = np.r_[np.full(16, 3), np.arange(2000) % 3]
    after = scores(np.where(truth == 3, 0, truth))
    faultfirst.estimate(original=scores(truth), compressed=after, max_drop="4%", budget=16, out="o")
    shown = Client(serve(Path("o"))).label_to_the_end(lambda row: [int(truth[row])])
    assert "fail (pass overall, fail by class)" in shown["ending"]
    assert "verdict bad" in shown["panel"]
    assert "loses 16" in shown["panel"]


@pytest.mark.parametrize("form", ["array", "table", "answers", "function"])
def test_nan_is_a_wrong_answer(form):
    """The original is wrong on 10 of the 50 rows."""
    q, given = scores(wrong_on(range(10))), {}
    q[:25], q[25:50, 1] = np.nan, np.inf
    if form == "table":
        pd.DataFrame(q).add_prefix("p").to_csv(q := "q.csv", index_label="id")
    elif form == "answers":
        table(q := "q.csv", id=range(ROWS), prediction=[""] * 50 + list(TRUTH[50:]))
    elif form == "function":
        q, given = lambda x, q=q: q[x[:, 0].astype(int)], {"inputs": np.arange(ROWS)[:, None]}
    given |= {"original": scores(wrong_on(range(10))), "compressed": q, "labels": TRUTH}
    result = faultfirst.compare(**given, max_drop="1%")
    (own,) = result.candidates
    assert (result.verdict, own.unanswered, own.change.estimate) == ("fail", 50, -0.1)
    assert faultfirst.estimate(**given).accuracy.estimate == 0.875


def test_nothing_but_nan_fails_and_the_originals_is_refused():
    broken = np.full((ROWS, 4), np.nan)
    given = {"labels": TRUTH, "max_drop": "1%"}
    assert faultfirst.compare(original="p.npy", compressed=broken, **given).verdict == "fail"
    with pytest.raises(FaultfirstError, match="NaN"):
        faultfirst.compare(original=broken, compressed="q.npy", **given)


@GATES
def test_a_bare_tenth_or_more_is_ambiguous(cli, gate):
    line = f"{gate} {PAIR} --json --out out --max-drop"
    assert "Write '0.5%' or '50%'" in cli(line, "0.5", status=2).err
    for written, meant in (("0.5%", 0.005), ("50%", 0.5), ("50%", 0.5), ("0.09", 0.09)):
        assert json.loads(cli(line, written).out)["max_drop"] == meant


def test_the_original_is_no_candidate(cli):
    toys.save_colour_model("a.onnx"), toys.save_colour_model("bad.onnx", gain=-5)
    Path("copy.onnx").write_bytes(Path("a.onnx").read_bytes())
    np.save("x.npy", toys.tinted(40)[0])
    line = "compare --original a.onnx --inputs x.npy --pixels 0-1 --max-drop 9% --json --compressed"
    assert list(json.loads(cli(f"{line} ./a.onnx bad.onnx copy.onnx").out)["verdicts"]) == ["bad"]
    assert "the original itself" in cli(f"{line} a.onnx", status=2).err


def test_a_crash_is_no_verdict_and_a_warning_shows_no_source(cli, monkeypatch):
    def crash(**_):
        warnings.warn("Odd.", stacklevel=1)
        raise KeyError

    monkeypatch.setattr(faultfirst, "compare", crash, raising=False)
    with warnings.catch_warnings(action="always"):
        said = cli(f"compare {PAIR} --check", status=70).err
    assert said.startswith("WARNING: Odd.\nTraceback")


BEFORE, AFTER = wrong_on(range(20)), wrong_on(range(10, 70))  # A loss of 10 points.
OUTPUTS = {
    "scores": lambda x: dict(zip(LETTERS, scores(x).T, strict=True)),
    "answers": lambda x: {"prediction": LETTERS[x]},
    "beside the truth": lambda x: {"answer": LETTERS[TRUTH], "prediction": LETTERS[x]},
    **{
        f"graded against {truth}": lambda x, truth=truth: {
            truth: LETTERS[TRUTH],
            "output": LETTERS[x],
            "score": (x == TRUTH) * 1.0,
        }
        for truth in ("gold", "label", "target")
    },
}
WRAPS = ["{}", "{}", "{}", "{})", "({})", "**{}**", "{}. Paris", "Answer: {}", "option {}"]


@settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    form=st.sampled_from(list(OUTPUTS)),
    id_names=st.tuples(*[st.sampled_from(["id", "id", "photo_id", "photoId", "nr", None])] * 2),
    wrap=st.sampled_from(WRAPS),
    separator=st.sampled_from(",;\t"),
    has_header=st.booleans(),
    seed=st.integers(0, 9),
)
def test_no_spelling_of_a_file_turns_a_fail_into_a_pass(
    form, id_names, wrap, separator, has_header, seed
):
    """Only the original's answers are wrapped, and only where that hides the loss."""
    rng, (own_ids, label_ids) = np.random.default_rng(seed), id_names

    def save(name, columns, id_name, **more):
        frame = pd.DataFrame(({id_name: range(ROWS)} if id_name else {}) | columns)
        frame = frame.iloc[rng.permutation(ROWS)] if id_name else frame
        frame.to_csv(name, sep=separator, index=False, **more)

    before = OUTPUTS[form](BEFORE)
    if is_wrapped := form == "answers" and wrap != "{}":
        before["prediction"] = [
            wrap.format(x) if 20 <= row < 70 else x for row, x in enumerate(before["prediction"])
        ]
    save("p.csv", before, own_ids), save("q.csv", OUTPUTS[form](AFTER), own_ids)
    save("y.csv", {"label": LETTERS[TRUTH]}, label_ids, header=has_header)
    is_plain = own_ids in ("id", None) and label_ids not in ("nr", None) and not is_wrapped
    try:
        result = faultfirst.compare(
            original="p.csv", compressed="q.csv", labels="y.csv", max_drop="1%", scope="inputs"
        )
    except FaultfirstError:
        assert not is_plain
    else:
        assert result.verdict != "pass"
        assert not is_plain or result.candidates[0].change.estimate == -0.1
