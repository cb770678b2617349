"""One Mac outside the cluster. A second folder, with no data, stands for it."""

import copy
import shutil
import subprocess
import tarfile

import pytest
from checkout import Checkout, jobs_in
from conftest import ROOT
from tiny_study import CONFIG, COREML, SCORES

COREML_JOBS = {"compress_coreml/lenet1/0", "predict/lenet1/0/coreml/natural"}


def test_the_round_trip_recomputes_nothing(study, tmp_path, expected_scores):
    for path in [*study.results.rglob("*coreml*"), study.folder / SCORES]:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    done = jobs_in(study.snakemake("all", "to_mac", "--omit-from", "compress_coreml"))
    assert done == {"to_mac"}

    mac = Checkout(tmp_path / "the Mac", **copy.deepcopy(CONFIG))
    shutil.copy(study.folder / "mine.py", mac.folder)
    with tarfile.open(study.results / "to_mac.tar") as parcel:
        parcel.extractall(mac.folder, filter="data")
    done = jobs_in(mac.snakemake("from_mac", "--profile", "profiles/macos"))
    assert done == {*COREML_JOBS, "from_mac"}

    returned = ["--config", f"mac_results={mac.results / 'from_mac.tar'}"]
    study.config["coreml_runtime"] = "portable"
    printed = study.snakemake("--until", "predict_coreml", *returned, succeeds=False)
    assert "was made from other code, settings or inputs" in printed
    del study.config["coreml_runtime"]
    done = jobs_in(study.snakemake(SCORES, *returned))

    assert all(
        "Taken from" in (study.results / f"logs/{job}.log").read_text() for job in COREML_JOBS
    )
    assert all("coreml" in job for job in done - {"score/all"})
    assert (study.folder / SCORES).read_text() == expected_scores
    assert not study.planned_jobs(SCORES)
    study.config["coreml_runtime"] = "portable"
    assert f"rank/{COREML}/0/pricod" in study.planned_jobs(SCORES)
    del study.config["coreml_runtime"]

    prediction = "results/quick/work/predictions/lenet1/0/coreml/natural"
    assert not jobs_in(study.snakemake(f"{prediction}.npy", *returned))
    study.edit(f"{prediction}.json", '"runtime": "', '"runtime": "an earlier run on ')
    replaced = jobs_in(study.snakemake(f"{prediction}.npy", *returned))
    assert replaced == {"predict/lenet1/0/coreml/natural"}


def test_the_github_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("needs actionlint")
    subprocess.run(["actionlint", ROOT / ".github/workflows/study.yaml"], check=True)
