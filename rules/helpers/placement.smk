# What each rule's jobs are given, and where on a cluster they go.

import os

from faultfirst.core.errors import suggestion
from faultfirst.study.plan.site import VARIABLE as SITE_VARIABLE
from faultfirst.study.plan.site import read_site

# Jobs and the generic profile's commands inherit these.
os.environ[SITE_VARIABLE] = str(ROOT / os.environ.get(SITE_VARIABLE, "profiles/site.yaml"))
os.environ.update(PATH=os.pathsep.join([*os.get_exec_path(), f"{ROOT}/profiles/generic/bin"]))

with stopping_plainly():
    SITE = read_site(Path(os.environ[SITE_VARIABLE]))

TAKES_MAC_RESULTS = bool(SETTINGS["mac_results"])


def allowance_of(rule):
    return SETTINGS["resources"]["default"] | SETTINGS["resources"].get(rule, {})


def threads_of(rule):
    return allowance_of(rule)["threads"]


def resources_of(rule, runner=None):
    allowance = allowance_of(rule)
    placement = SITE.placement(gpus=allowance["gpus"], runner=runner)
    if workflow.is_main_process and workflow.local_exec:
        placement.pop("tmpdir", None)
    return {
        "mem_mb": lambda wildcards, attempt: allowance["mem_mb"] * attempt,
        "runtime": lambda wildcards, attempt: allowance["minutes"] * attempt,
        **placement,
    }


def coreml_context(wildcards):
    return {"mac_results": SETTINGS["mac_results"]}


def check_resources_name_rules():
    known = ["default", "tables", *(rule.name for rule in workflow.rules)]
    for name in SETTINGS["resources"]:
        if name not in known and not BUNDLE:
            raise FaultfirstError(
                f"config.resources: '{name}' is no rule. {suggestion(name, known)}"
            )
