import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from api import toys

import faultfirst
from faultfirst.api import rank as rank_module

RANK = "rank --compressed q.npy --method deepgini --out out"
ESTIMATE = "estimate --original p.npy --compressed q.npy --max-drop 1% --json --out out"


@pytest.fixture
def day(cli):
    def save(seed):
        labels, _, p, q = toys.outputs(300, seed=seed)
        np.save("p.npy", p), np.save("q.npy", q)
        return labels

    return save


def fill_in(labels, sheet="out/audit.csv", into=None):
    ids = toys.column(sheet, "id")
    toys.write_rows(into or sheet, ["id", "label"], [[name, labels[int(name)]] for name in ids])


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("name", ["my verdict", "label", ""])
def test_a_column_typed_into_the_ranking_stops_the_next_run(cli, day, name):
    day(0), cli(RANK)
    header, first, *rest = Path("out/ranking.csv").read_text().splitlines()
    Path("out/ranking.csv").write_text("\n".join([f"{header},{name}", f"{first},cat", *rest]))
    before = contents("out")
    assert "would be lost" in cli(RANK, status=2).err
    assert contents("out") == before


def test_a_ranking_with_edited_cells_is_kept_aside(cli, day):
    day(0), cli(RANK)
    edited = Path("out/ranking.csv").read_text().replace("\n1,", "\nchecked,")
    Path("out/ranking.csv").write_text(edited)
    assert "had been edited" in cli(RANK).err
    assert [path.read_text() for path in Path("out").glob("ranking-edited-*")] == [edited]
    assert "edited" not in cli(RANK).err


def test_a_full_disk_leaves_the_last_run_whole(cli, day, monkeypatch):
    day(0), cli(RANK)
    before = contents("out")

    def full(path, _):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    day(1)
    for writer in ("write_json", "write_csv", "write_text"):
        with monkeypatch.context() as patch:
            patch.setattr(rank_module, writer, full)
            assert "No space" in cli(RANK, status=2).err
        assert contents("out") == before


@pytest.mark.parametrize("labels", ["l.csv", ["l.csv"], (Path("l.csv"),), None])
def test_predict_never_writes_over_labels(cli, labels):
    toys.write_rows("l.csv", ["id", "label"], [[0, 1]])
    before = Path("l.csv").read_bytes()
    with pytest.raises(faultfirst.FaultfirstError, match=r"l\.csv"):
        faultfirst.predict(lambda x: x, np.eye(2), labels=labels, out="l.csv")
    assert Path("l.csv").read_bytes() == before


def test_predict_never_writes_over_an_archive_that_holds_the_labels(cli):
    images, labels = toys.tinted(6)
    toys.save_colour_model("m.onnx")
    np.save("x.npy", images), np.savez("d.npz", y=labels)
    line = "predict m.onnx --inputs x.npy --labels d.npz:y --out d.npz"
    assert "being read" in cli(line, status=2).err


def test_two_files_for_one_flag_are_refused(cli, day):
    day(0)
    assert "both q.npy and p.npy" in cli(f"{RANK} --compressed p.npy", status=2).err
    cli(f"{RANK} --compressed q.npy --seed 1 --seed 2")


@pytest.mark.parametrize("name", ["audit (1).csv", "Copy of audit.csv", "audit-done.csv"])
def test_a_filled_copy_of_the_sheet_counts(cli, day, name):
    labels = day(0)
    cli(ESTIMATE)
    fill_in(labels, into=f"out/{name}")
    said = cli(ESTIMATE)
    assert name in said.err
    assert json.loads(said.out)["to_label"] == []


def test_an_audit_is_not_applied_to_other_outputs(cli, day):
    labels = day(0)
    cli(ESTIMATE), fill_in(labels)
    assert json.loads(cli(ESTIMATE).out)["models"]["compressed"]["source"] == "q.npy"
    day(1)
    sheet = Path("out/audit.csv")  # One label fewer, so that something is left to rank.
    sheet.write_text("\n".join(sheet.read_text().splitlines()[:-1]))
    before = contents("out")
    assert "may be for other inputs" in cli(ESTIMATE, status=2).err
    assert "may be for other" in cli(f"{RANK}2 --labels out/audit.csv", status=2).err
    assert contents("out") == before


def test_an_audit_serves_a_new_model_beside_the_same_original(cli, day):
    labels = day(0)
    cli(ESTIMATE), fill_in(labels)
    p = np.load("p.npy")
    np.save("q.npy", q := np.roll(p, 1, axis=1))
    np.savetxt("p.csv", p, "%.3f", ",")
    change = json.loads(cli(ESTIMATE.replace("p.npy", "p.csv")).out)["change"]
    before = np.loadtxt("p.csv", delimiter=",").argmax(axis=1)
    exact = (q.argmax(axis=1) == labels).mean() - (before == labels).mean()
    assert change["low"] == change["high"] == pytest.approx(exact)


def test_with_inputs_an_audit_follows_their_content_whatever_the_models(cli):
    images, labels = toys.tinted(30)
    names = toys.save_images("photos", images)
    toys.save_colour_model("a.onnx"), toys.save_colour_model("b.onnx", gain=-5)
    line = "estimate --inputs photos --pixels 0-1 --json --out out --compressed"
    cli(line, "a.onnx")
    toys.write_rows("out/audit.csv", ["id", "label"], zip(names, labels, strict=True))
    assert json.loads(cli(line, "b.onnx").out)["to_label"] == []
    shutil.copy("photos/001.png", "photos/000.png")
    assert "'000.png'" in cli(line, "a.onnx", status=2).err


def test_an_audit_without_fingerprints_opens_and_warns_if_the_models_changed(cli, day):
    labels = day(0)
    cli(ESTIMATE), fill_in(labels)
    Path("out/fingerprints.json").unlink()
    np.save("q.npy", np.roll(np.load("q.npy"), 1, axis=1))
    assert "have changed since" in " ".join(json.loads(cli(ESTIMATE).out)["warnings"])
