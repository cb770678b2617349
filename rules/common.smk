# The validated settings, the files that rules share, and how a rule calls its script.

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

ROOT = Path(workflow.basedir)
sys.path.insert(0, str(ROOT / "src"))

from faultfirst.core.errors import FaultfirstError
from faultfirst.study.bundle import read_bundle
from faultfirst.study.plan.code_digest import CodeDigests
from faultfirst.study.plan.completeness import paths_in
from faultfirst.study.plan.functions import find_function
from faultfirst.study.plan.settings import resolve_settings
from faultfirst.study.plan.sources import known_checksum
from faultfirst.study.plan.subjects import (
    KINDS_OF_QUESTION,
    NATURAL,
    all_subjects,
    rankers_of,
    seed_of,
    selected_subjects,
)


configfile: ROOT / "config.yaml"


@contextmanager
def stopping_plainly():
    """End the run with a mistake's message rather than a traceback."""
    try:
        yield
    except FaultfirstError as error:
        print(f"\nError: {error}", file=sys.stderr)
        sys.exit(2)


with stopping_plainly():
    BUNDLE = read_bundle(Path(str(config["bundle"]))) if config["bundle"] else None
    SETTINGS = resolve_settings(config, workflow.config_settings.overwrite_config or {}, BUNDLE)
    SUBJECTS = {subject.name: subject for subject in all_subjects(SETTINGS)}
    SELECTED = selected_subjects(SETTINGS)

RESULTS = f"results/{SETTINGS['scale']}{'_from_bundle' if BUNDLE else ''}"


def in_work(name):
    return f"{RESULTS}/work/{name}"


def log_of(job_name):
    return f"{RESULTS}/logs/{job_name}.log"


def benchmark_of(job_name):
    return f"{RESULTS}/benchmarks/{job_name}.tsv"


# Stems: `.npy` holds the array, and `.json` the facts of its making. A perturbed set, and all that
# derives from it, holds the changed rows alone.
DATASET = in_work("datasets/{dataset}")
PERTURBED = in_work("perturbed/{dataset}/{perturbation}")
EMBEDDING = in_work("embeddings/{dataset}/{embedding}/{perturbation}")
NETWORK = in_work("networks/{network}/{repeat}")
PREDICTION = in_work("predictions/{network}/{repeat}/{format}/{perturbation}")
DEVIATION = in_work("deviation/{network}/{repeat}/{format}/{perturbation}")
RANKING = in_work("rankings/{subject}/{repeat}/{ranker}")


wildcard_constraints:
    dataset=r"\w+",
    embedding=r"\w+",
    format=r"\w+",
    network=r"\w+",
    perturbation=r"\w+",
    ranker=r"\w+",
    repeat=r"\d+",
    subject=r"[\w-]+",


def one_of(names):
    """A wildcard constraint."""
    return "|".join(names) or "(?!)"


def dataset_file(dataset, name):
    return f"{DATASET.format(dataset=dataset)}/{name}"


def dataset_of(network):
    return SETTINGS["networks"][network]["dataset"]


def kinds_of_input(subject):
    """An own subject's is not known until its files are read."""
    is_own = subject.kind == "own"
    return ("images", "texts") if is_own else [SETTINGS["datasets"][subject.dataset]["inputs"]]


def row_files(stem, subject, repeat, **wildcards):
    """A subject's array: the natural rows, then the changed ones if there are any."""
    names = {**vars(subject), "repeat": repeat, **wildcards}
    return [
        stem.format(**{**names, "perturbation": perturbation}) + ".npy"
        for perturbation in dict.fromkeys([NATURAL, subject.perturbation])
    ]


def distinct(groups):
    """Each path once, out of groups that hold paths and lists of them."""
    return list(dict.fromkeys(path for group in groups for path in paths_in(group)))


def seed(*names):
    return seed_of(SETTINGS["seed"], *names)


def commit():
    command = ["git", "-C", ROOT, "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"
    except OSError:
        return "unknown"


# Snakemake strips PYTHONPATH from conda jobs, so it is set after the environment is entered.
shell.prefix(
    (
        "set -euo pipefail; "
        f"export PYTHONPATH={shlex.quote(f'{ROOT}/src:{ROOT}')} PYTHONNOUSERSITE=1 "
        f"TF_CPP_MIN_LOG_LEVEL=2 FAULTFIRST_COMMIT={shlex.quote(commit())}; "
        "unset PYTHONDONTWRITEBYTECODE; "
    )
    .replace("{", "{{")
    .replace("}", "}}")
)

# Names from the config reach a script as JSON on its standard input, never as shell words.
RUN_STEP = "python -Pu -m scripts.job <<< {params.step:q}{params.files:q} > {log:q} 2>&1"
DIGESTS = CodeDigests([ROOT / "src", ROOT], Path(".snakemake/outlines"))


def step(script, settings=lambda wildcards: {}):
    """The parameter whose change reruns a job: its script, its settings and the code they reach.

    The setting `function`, or each of `functions`, is the address of code that the script loads.
    """

    def describe(wildcards):
        values = settings(wildcards)
        functions = [values["function"]] if "function" in values else []
        functions += values.get("functions", {}).values()
        code = DIGESTS.of(f"scripts.{script}:main", *functions)
        return json.dumps({"script": script, "code": code, "settings": values}, sort_keys=True)

    return describe


def files(context=lambda wildcards: {}):
    """The parameter whose change reruns nothing: paths, threads and the job's `context`."""

    def describe(wildcards, input, output, threads):
        paths = {"input": dict(input.items()), "output": dict(output.items())}
        return json.dumps({**paths, "threads": threads, "context": context(wildcards)})

    return describe
