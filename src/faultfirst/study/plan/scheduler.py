"""Submits, watches and cancels jobs for profiles/generic, with the site's own commands.

No shell sees a value: each command is a list of words.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from string import Formatter
from typing import Any

from faultfirst.core.errors import FaultfirstError, suggestion
from faultfirst.study.plan.site import VARIABLE, Site, read_site

_PROPERTIES = re.compile(r"^# properties = (.*)$", re.MULTILINE)
_JOB_NUMBER = re.compile(r"\d+")


def submit_command(site: Site, properties: Mapping[str, Any], script: str) -> list[str]:
    """A part of the command that names a value which the job lacks is left out."""
    resources = properties["resources"]
    minutes = resources["runtime"]
    values = {
        "threads": properties["threads"],
        "mem_mb": resources["mem_mb"],
        "minutes": minutes,
        "walltime": f"{minutes // 60:02}:{minutes % 60:02}:00",
        "gpus": resources.get("gpu"),
        "partition": site.partition(resources),
        "account": site.account,
        "script": script,
    }
    command = []
    for part in site.commands["submit"]:
        words = [str(word) for word in part]
        named = {name for word in words for _, name, _, _ in Formatter().parse(word) if name}
        for name in named - values.keys():
            raise FaultfirstError(f"commands.submit has no {{{name}}}. {suggestion(name, values)}")
        if all(values[name] for name in named):
            command += [word.format(**values) for word in words]
    return command


def status(site: Site, job: str) -> str:
    """A job that has left the queue counts as done. Snakemake then looks for its outputs."""
    listed = subprocess.run(_words(site, "list"), stdout=subprocess.PIPE, text=True)
    is_queued = re.search(rf"^\s*{re.escape(job)}\b", listed.stdout, re.MULTILINE)
    return "running" if is_queued or listed.returncode else "success"


def _submit(site: Site, script: str) -> str:
    (properties,) = _PROPERTIES.findall(Path(script).read_text(encoding="utf-8"))
    command = submit_command(site, json.loads(properties), script)
    answer = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    if not (number := _JOB_NUMBER.search(answer)):
        raise FaultfirstError(f"{command[0]} printed no job number, but: {answer}")
    return number[0]


def _words(site: Site, command: str) -> list[str]:
    return [os.path.expandvars(str(word)) for word in site.commands[command]]


def _main(action: str, *arguments: str) -> None:
    path = Path(os.environ[VARIABLE])
    try:
        site = read_site(path)
        if not site.commands:
            raise FaultfirstError("There are no `commands`.")
        if action == "cancel":
            subprocess.run([*_words(site, "cancel"), *arguments], check=True)
        else:
            print((_submit if action == "submit" else status)(site, *arguments))
    except (FaultfirstError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}\nSet `commands` in {path} to your scheduler's.")


if __name__ == "__main__":
    _main(*sys.argv[1:])
