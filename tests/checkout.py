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


class Checkout:
    def __init__(self, folder, **config):
        self.folder, self.config = folder, config
        folder.mkdir(exist_ok=True)
        for name in _COPIED:
            copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
            copy(ROOT / name, folder / name)
        self.results = folder / "results" / config.get("scale", "quick")

    def snakemake(self, *arguments, succeeds=True):
        """Run it, and return what it printed."""
        (self.folder / "test.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        programs = Path(sys.executable).parent
        finished = subprocess.run(
            [programs / "snakemake", "--configfile", "test.yaml", "--cores", "2", *arguments],
            cwd=self.folder,
            env={
                **os.environ,
                "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
                "FAULTFIRST_NO_CONDA": "1",
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (finished.returncode == 0) == succeeds, finished.stdout[-6000:]
        return finished.stdout

    def planned_jobs(self, *arguments):
        """Each job of a dry run, by its log's name, such as `train/lenet1/0`."""
        printed = self.snakemake("--dry-run", *arguments)
        return set(re.findall(r"^ +log: results/\w+/logs/(.+)\.log$", printed, re.MULTILINE))

    def read_json(self, name):
        return json.loads((self.results / name).read_text())
