"""A copy of the workflow that a test may edit and run."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from conftest import ROOT

_COPIED = ["Snakefile", "config.yaml", "envs", "profiles", "resources", "rules", "scripts", "src"]
_PROGRAMS = Path(sys.executable).parent


class Checkout:
    def __init__(self, folder, **config):
        self.folder, self.config = folder, config
        self.variables = {}
        self.wrapper = []  # words ahead of the command, such as those that enter a namespace
        folder.mkdir(exist_ok=True)
        for name in _COPIED:
            copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
            if not (folder / name).exists():
                copy(ROOT / name, folder / name)
        self.results = folder / "results" / config.get("scale", "quick")

    def start(self, *arguments):
        """Snakemake's process, at the head of a session of its own."""
        (self.folder / "test.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        command = [_PROGRAMS / "snakemake", "--configfile", "test.yaml", "--cores", "2"]
        return subprocess.Popen(
            [*self.wrapper, *command, *arguments],
            cwd=self.folder,
            env={
                **os.environ,
                "PATH": f"{_PROGRAMS}{os.pathsep}{os.environ['PATH']}",
                "FAULTFIRST_NO_CONDA": "1",
                **self.variables,
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )

    def snakemake(self, *arguments, succeeds=True):
        """Run it, and return what it printed."""
        process = self.start(*arguments)
        printed, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, printed[-6000:]
        return printed

    def planned_jobs(self, *arguments):
        return jobs_in(self.snakemake("--dry-run", *arguments))

    def edit(self, name, old, new):
        source = (self.folder / name).read_text()
        assert old in source
        (self.folder / name).write_text(source.replace(old, new))

    def read_json(self, name):
        return json.loads((self.results / name).read_text())


def jobs_in(printed):
    """Each job that Snakemake announced, by its log's name, such as `train/lenet1/0`."""
    return set(re.findall(r"^ +log: results/\w+/logs/(\S+)\.log$", printed, re.MULTILINE))
