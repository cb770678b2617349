"""What each rule's jobs are given, and where on a cluster they go."""

import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.study.plan.shape import check_shape

VARIABLE = "FAULTFIRST_SITE"
# Targets, and rules for which `score`, `tables` or `prefetch` stands. A config may name them too.
_OTHER_RULES = re.compile(r"all|coverage|rq\d|(score|tables|prefetch)_\w+")


@dataclass(frozen=True)
class Site:
    """All that differs between clusters."""

    account: str | None = None
    partitions: Mapping[str, str | None] = field(default_factory=dict)
    scratch: str | None = None
    commands: Mapping[str, Any] = field(default_factory=dict)

    def partition(self, resources: Mapping[str, Any]) -> str | None:
        """Where a job with these Snakemake resources belongs."""
        kind = resources.get("runner") or ("gpu" if resources.get("gpu") else "cpu")
        return self.partitions.get(kind) or self.partitions.get("cpu")

    def placement(self, *, gpus: int, runner: str | None) -> dict[str, Any]:
        """The resources that put a rule's jobs in their place."""
        resources = {"runner": runner, "gpu": self.partitions.get("gpu") and not runner and gpus}
        resources["slurm_partition"] = self.partition(resources)
        resources["slurm_account"] = self.account
        # Snakemake adds up a group's numbers, and an account may look like one.
        return {k: v if k == "gpu" else str(v) for k, v in resources.items() if v}

    def tmpdir(self) -> str:
        """The scratch folder, unless this machine cannot have it, as a Mac or a login node."""
        scratch = Path(os.path.expandvars(Path(self.scratch or "").expanduser()))
        nearest = next(folder for folder in (scratch, *scratch.parents) if folder.exists())
        return str(scratch) if os.access(nearest, os.W_OK) else tempfile.gettempdir()


class Allowances:
    """The config's `resources` at a site, in Snakemake's terms."""

    def __init__(self, by_rule: Mapping[str, dict[str, int]], site: Site) -> None:
        self._by_rule, self._site, self._asked = by_rule, site, ["default"]
        self.has_gpus = bool(site.partitions.get("gpu"))

    def threads(self, rule: str) -> int:
        return self._of(rule)["threads"]

    def resources(self, rule: str, runner: str | None = None) -> dict[str, Any]:
        """Memory and time grow with each retry."""
        allowed, site = self._of(rule), self._site
        return {
            "mem_mb": lambda wildcards, attempt: allowed["mem_mb"] * attempt,
            "runtime": lambda wildcards, attempt: allowed["minutes"] * attempt,
            **site.placement(gpus=allowed["gpus"], runner=runner),
            # Snakemake calls this one on the machine that runs the job.
            **({"tmpdir": lambda wildcards: site.tmpdir()} if site.scratch else {}),
        }

    def check_names(self) -> None:
        """Call this once every rule is defined."""
        for name in self._by_rule:
            if name not in self._asked and not _OTHER_RULES.fullmatch(name):
                hint = suggestion(name, dict.fromkeys(self._asked))
                raise FaultfirstError(f"config.resources: '{name}' is no rule. {hint}")

    def _of(self, rule: str) -> dict[str, int]:
        self._asked.append(rule)
        return self._by_rule["default"] | self._by_rule.get(rule, {})


def read_site(path: Path) -> Site:
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise FaultfirstError(
            f"The site file {path} cannot be read: {error}\nMend it, or set {VARIABLE} to a copy "
            "of profiles/site.yaml."
        ) from error
    check_shape(content, schema="site.schema.yaml", name=f"{path}: site", manual="docs/clusters.md")
    return Site(**content)
