"""Both cluster profiles, on a real Slurm whose second partition stands for macOS."""

import pytest
import yaml
from checkout import Checkout
from one_machine_slurm import running_slurm
from tiny_study import NATURAL, SCORES

SITE = {
    "partitions": {"cpu": "linux", "macos": "macs"},
    "commands": {
        "submit": [
            ["sbatch", "--cpus-per-task={threads}", "--mem={mem_mb}", "--time={walltime}"],
            ["--partition={partition}"],
            ["--account={account}"],
            ["{script}"],
        ],
        "list": ["squeue", "--noheader", "--format=%i"],
        "cancel": ["scancel"],
    },
}
IMPATIENT = ["--seconds-between-status-checks=1", "--latency-wait=1"]
SLURM = [
    *("--profile=profiles/slurm", *IMPATIENT),
    *("--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=1"),
]


@pytest.fixture
def slurm(tmp_path):
    with running_slurm(tmp_path) as cluster:
        yield cluster


def move_to(cluster, checkout, **site):
    (checkout.folder / "profiles/site.yaml").write_text(yaml.safe_dump(SITE | site))
    checkout.wrapper = [*cluster.enter, "env", f"--chdir={checkout.folder}"]


def run_without_network(cluster, checkout, target):
    checkout.variables = {
        "HF_HOME": str(checkout.folder / "empty cache"),
        "HF_HUB_CACHE": str(checkout.folder / "empty cache/hub"),
        "XDG_CACHE_HOME": str(checkout.folder / "another cache"),
    }
    checkout.snakemake("prefetch")
    assert "prefetch/embeddings" in checkout.planned_jobs("prefetch")
    move_to(cluster, checkout)
    checkout.snakemake(target, *SLURM)

    jobs = cluster.jobs()
    assert {state for _, state, *_ in jobs} <= {"COMPLETED", "COMPLETING"}
    for partition, _, comment, *_ in jobs:
        is_coreml = comment.startswith(("rule_compress_coreml", "rule_coreml_predict_coreml"))
        assert partition == ("macs" if is_coreml else "linux"), comment
    assert sum(partition == "macs" for partition, *_ in jobs) >= 2
    assert len(jobs) < 0.8 * len(list(checkout.results.glob("logs/**/*.log")))


def test_slurm_gives_the_local_scores(slurm, natural_only, natural_scores):
    run_without_network(slurm, natural_only, SCORES)

    assert (natural_only.folder / SCORES).read_text() == natural_scores
    assert not natural_only.planned_jobs(SCORES)


@pytest.mark.slow
def test_slurm_gives_the_local_scores_at_quick_scale(slurm, tmp_path):
    local, remote = Checkout(tmp_path / "local"), Checkout(tmp_path / "remote")
    local.snakemake(SCORES)

    run_without_network(slurm, remote, "all")

    assert (remote.folder / SCORES).read_text() == (local.folder / SCORES).read_text()


def test_the_generic_profile_retries_with_more_memory(slurm, study, tmp_path):
    study.edit(
        "mine.py",
        "    return",
        "    import os, pathlib\n"
        "    pathlib.Path('scratch.txt').write_text(os.environ['TMPDIR'])\n"
        "    assert int(os.environ['SLURM_MEM_PER_NODE']) > 1500\n"
        "    return",
    )
    (study.results / "work/predictions/lenet1/0/coreml/natural.npy").unlink()
    prediction = "results/quick/work/predictions/lenet1/0/coreml/natural.npy"
    ranking = f"results/quick/work/rankings/{NATURAL}/0/mine.npy"
    move_to(slurm, study, scratch=str(tmp_path / "scratch é"))

    study.snakemake(prediction, ranking, "--profile=profiles/generic", *IMPATIENT)

    assert sorted((partition, memory) for partition, _, _, memory, _ in slurm.jobs()) == [
        ("linux", "1500M"),
        ("linux", "3000M"),
        ("macs", "1000M"),
    ]
    assert (study.folder / "scratch.txt").read_text() == str(tmp_path / "scratch é")
