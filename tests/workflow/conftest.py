import copy
import fcntl
import os
import shutil

import pytest
from checkout import Checkout
from tiny_study import CONFIG, SCORES, make_checkout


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
