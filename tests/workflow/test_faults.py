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


def kill_at_some_moment(checkout, moments, *arguments):
    """Kill Snakemake and its jobs, a seeded while after a seeded number of jobs have started."""
    (checkout.folder / SCORES).unlink(missing_ok=True)  # So that there is always work left.
    with checkout.start(SCORES, *arguments) as process:
        left = next(int(line.split()[1]) for line in process.stdout if line.startswith("total "))
        # Near the end, a wait could outlast the run.
        jobs, seconds = (moments.randint(1, 3), moments.uniform(0, 1.5)) if left > 8 else (1, 0)
        announced = (line for line in process.stdout if jobs_in(line))
        assert all(next(announced, None) for _ in range(jobs))
        time.sleep(seconds)
        kill_session(process)


def kill_session(leader):
    os.killpg(leader.pid, signal.SIGKILL)
    for pid in psutil.pids():  # Some jobs lead a process group of their own.
        with suppress(ProcessLookupError):
            if os.getsid(pid) == leader.pid:
                os.kill(pid, signal.SIGKILL)


def assert_whole(results):
    readers = {
        ".npy": np.load,
        ".json": lambda path: json.loads(path.read_bytes()),
        ".keras": lambda path: zipfile.ZipFile(path).close(),
    }
    for path in results.rglob("[!.]*"):
        if path.suffix in readers:
            readers[path.suffix](path)


@pytest.mark.parametrize("kills", [4, pytest.param(20, marks=pytest.mark.slow)])
def test_a_run_that_is_killed_again_and_again_ends_with_the_same_scores(
    unstarted, expected_scores, kills
):
    moments = random.Random(0)
    for kill in range(kills):
        # The first leaves its lock. To pass that by spares the others a start of Snakemake each.
        kill_at_some_moment(unstarted, moments, *["--nolock"] * bool(kill))
        assert_whole(unstarted.results)

    assert "--unlock" in unstarted.snakemake(SCORES, succeeds=False)
    unstarted.snakemake("--unlock")
    unstarted.snakemake(SCORES)

    assert (unstarted.folder / SCORES).read_text() == expected_scores


def test_a_live_run_keeps_its_lock_and_so_does_a_job_that_outlives_it(study):
    study.edit(
        "mine.py",
        "    return",
        "    print('waiting')\n    __import__('time').sleep(600)\n    return",
    )
    with study.start(SCORES) as first:
        try:
            log = study.results / f"logs/rank/{NATURAL}/0/mine.log"
            while not log.exists() or "waiting" not in log.read_text():
                assert first.poll() is None
                time.sleep(0.1)
            assert "cannot be locked" in study.snakemake(SCORES, succeeds=False)
            first.kill()
            assert "cannot be locked" in study.snakemake(SCORES, succeeds=False)
        finally:
            kill_session(first)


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
    natural_only, small_disk, natural_scores
):
    natural_only.config["data_dir"] = str(natural_only.folder / natural_only.config["data_dir"])
    (small_disk / "mine.py").write_text((natural_only.folder / "mine.py").read_text())
    arguments = [SCORES, "--directory", small_disk]

    printed = natural_only.snakemake(*arguments, succeeds=False)
    assert re.search("No space left|disk or your quota is full", printed), printed
    assert_whole(small_disk / "results")
    subprocess.run(["mount", "-o", "remount,size=200m", small_disk], check=True)
    natural_only.snakemake(*arguments)

    assert (small_disk / SCORES).read_text() == natural_scores
    assert not (natural_only.folder / "results").exists()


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
