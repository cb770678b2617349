import copy
import fcntl
import os
import shutil

import pytest
from checkout import Checkout
from tiny_study import ATTACKED, CONFIG, COREML, NATURAL, ROTATED, SCORES, make_checkout


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory, fashion_sample):
    """The folder of a finished tiny study. The first worker to ask runs it for all of them."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = base / "the study é"
    with (base / "study.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            printed = make_checkout(folder, fashion_sample).snakemake()
            (folder / "printed.txt").write_text(printed)
    assert (folder / "printed.txt").exists(), "the tiny study failed in an earlier test"
    return folder


@pytest.fixture(scope="session")
def expected_scores(undisturbed):
    return (undisturbed / SCORES).read_text()


@pytest.fixture
def study(undisturbed, tmp_path):
    """A copy of the finished study, to edit at will."""
    checkout = Checkout(shutil.copytree(undisturbed, tmp_path / "a copy"), **copy.deepcopy(CONFIG))
    checkout.printed = (undisturbed / "printed.txt").read_text()
    return checkout


@pytest.fixture
def unstarted(tmp_path, fashion_sample):
    return make_checkout(tmp_path / "a study é", fashion_sample)


@pytest.fixture
def natural_only(unstarted):
    """The unstarted study without its noise and its attack, which take a third of its time."""
    unstarted.config["subjects"] = [NATURAL, COREML]
    return unstarted


@pytest.fixture(scope="session")
def natural_scores(expected_scores):
    lines = expected_scores.splitlines(keepends=True)
    return "".join(line for line in lines if ROTATED not in line and ATTACKED not in line)
