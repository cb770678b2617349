"""Runs that are killed, that fill the disk, or in which a job fails."""

import json
import os
import random
import re
import signal
import subprocess
import time
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from checkout import jobs_in
from tiny_study import ATTACKED, COREML, NATURAL, ROTATED, SCORES

KILLS = 20


def kill_at(checkout, *, announced_jobs, seconds):
    """Kill Snakemake and its jobs, `seconds` after it has announced that many."""
    with checkout.start(SCORES) as process:
        announced = (line for line in process.stdout if jobs_in(line))
        assert all(next(announced, None) for _ in range(announced_jobs)), "it ended too soon"
        time.sleep(seconds)
        os.killpg(process.pid, signal.SIGKILL)
    for other in psutil.pids():  # Some jobs lead a process group of their own.
        with suppress(ProcessLookupError):
            if os.getsid(other) == process.pid:
                os.kill(other, signal.SIGKILL)


def assert_whole(results):
    readers = {
        ".npy": np.load,
        ".json": lambda path: json.loads(path.read_bytes()),
        ".keras": lambda path: zipfile.ZipFile(path).close(),
    }
    for path in results.rglob("[!.]*"):
        if path.suffix in readers:
            readers[path.suffix](path)


def test_a_run_that_is_killed_again_and_again_ends_with_the_same_scores(unstarted, expected_scores):
    moments = random.Random(0)
    for _ in range(KILLS):
        # Let the kills spread over the whole run, however fast this machine is.
        left = len(unstarted.planned_jobs(SCORES))
        jobs = moments.randint(1, 4) if left > 8 else 1
        kill_at(unstarted, announced_jobs=jobs, seconds=moments.uniform(0, 2) * (left > 8))
        assert_whole(unstarted.results)

    printed = unstarted.snakemake(SCORES)

    assert "The last run here was killed" in printed
    assert (unstarted.folder / SCORES).read_text() == expected_scores
    assert not list(unstarted.results.rglob(".partial-*"))


def test_a_live_run_keeps_its_lock(unstarted):
    with unstarted.start(SCORES) as first:
        next(line for line in first.stdout if jobs_in(line))
        try:
            assert "cannot be locked" in unstarted.snakemake(SCORES, succeeds=False)
        finally:
            os.killpg(first.pid, signal.SIGKILL)


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 6 MB."""
    folder = tmp_path / "small disk é"
    folder.mkdir()
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=6m", "none", folder])
    if mounting.returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_run_that_fills_the_disk_goes_on_once_there_is_room(
    unstarted, small_disk, expected_scores
):
    unstarted.config["data_dir"] = str(unstarted.folder / unstarted.config["data_dir"])
    (small_disk / "mine.py").write_text((unstarted.folder / "mine.py").read_text())
    arguments = [SCORES, "--directory", small_disk]

    printed = unstarted.snakemake(*arguments, succeeds=False)
    assert re.search("No space left|disk is full", printed)
    assert_whole(small_disk / "results")
    subprocess.run(["mount", "-o", "remount,size=200m", small_disk], check=True)
    unstarted.snakemake(*arguments)

    assert (small_disk / SCORES).read_text() == expected_scores
    assert not (unstarted.folder / "results").exists()


def test_keep_going_reports_the_rest_and_names_what_is_missing(study, undisturbed):
    (study.folder / "broken.py").write_text("def noise(images, *, seed):\n    1 / 0\n")
    study.config["noises"] = {"RO": {"function": "broken.py:noise"}}
    study.edit("config.yaml", "function: rotate, settings: {degrees: 45}", "function: rotate")
    study.edit("mine.py", "return sign", "return 1 / 0 * sign")

    printed = study.snakemake("--keep-going", succeeds=False)

    assert f"Missing or incomplete: {ROTATED}, {NATURAL}" in printed
    assert "ZeroDivisionError" in printed
    # The rotated subject's files from the earlier run are still there, and must not count.
    assert (study.results / f"work/rankings/{ROTATED}/0/pricod.npy").exists()
    before = pd.read_csv(undisturbed / SCORES).query("subject != @ROTATED and ranker != 'mine'")
    after = pd.read_csv(study.results / "partial/scores.csv")
    assert set(after.subject) == {NATURAL, COREML, ATTACKED}
    assert after.equals(before.reset_index(drop=True))
    for name in ("report.html", "tables/table03.md"):
        page = (study.results / "partial" / name).read_text()
        assert f"Planned but missing: {ROTATED}, {NATURAL} (mine)." in page


def test_text_from_the_config_never_runs_in_a_shell(study):
    text = """$(touch pwned) `touch pwned` '; touch pwned; ' "{x}" \\ é"""
    study.config["notes"] = [text]

    study.snakemake(SCORES)

    assert study.read_json("provenance.json")["notes"] == [text]
    assert not list(study.folder.rglob("pwned"))
    study.config["noises"] = {text: {"function": "standardise"}}
    assert "Use letters, digits and underscores" in study.snakemake(succeeds=False)
