"""Checks a YAML file's content against its schema, and words the first mistake."""

from pathlib import Path
from typing import Any

import jsonschema
import yaml

from faultfirst.core.errors import FaultfirstError, suggestion


def check_shape(content: Any, *, schema: str, name: str, manual: str) -> None:
    """`schema` is a file beside this one; `name` is what messages call the content."""
    rules = yaml.safe_load(Path(__file__).with_name(schema).read_bytes())
    # A misspelt key also leaves a required one missing; the misspelling is the cause.
    errors = sorted(
        jsonschema.Draft202012Validator(rules).iter_errors(content),
        key=lambda error: error.validator != "additionalProperties",
    )
    if not errors:
        return
    error = errors[0]
    where = ".".join([name, *map(str, error.absolute_path)])
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        key = next(key for key in error.instance if key not in known)
        raise FaultfirstError(f"{where}: unknown key '{key}'. {suggestion(key, known)}")
    if error.validator == "enum":
        hint = suggestion(error.instance, map(str, error.validator_value))
        raise FaultfirstError(f"{where}: '{error.instance}' is unknown. {hint}")
    hint = error.schema.get("description", f"See {manual}.")
    raise FaultfirstError(f"{where}: {error.message}. {hint}")
