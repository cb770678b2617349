"""What differs between clusters: the account, partitions, scratch folder and commands."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from faultfirst.core.errors import FaultfirstError
from faultfirst.study.plan.shape import check_shape

VARIABLE = "FAULTFIRST_SITE"


@dataclass(frozen=True)
class Site:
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
        if self.scratch and not (runner and self.partitions.get(runner)):
            resources["tmpdir"] = os.path.expandvars(Path(self.scratch).expanduser())
        # Snakemake adds up a group's numbers, and an account may look like one.
        return {k: v if k == "gpu" else str(v) for k, v in resources.items() if v}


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
