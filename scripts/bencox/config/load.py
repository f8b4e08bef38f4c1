"""Merge a user's configuration with the shipped one, and validate it against the schema."""

import contextlib
import copy
import difflib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from bencox.errors import BencoxError, listing
from bencox.project import CONFIG, WORKFLOW

Settings = dict[str, Any]


def _read(path: Path) -> Settings:
    return yaml.load(
        path.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    )


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    """`base` amended recursively. A null, as in a section left empty, changes nothing."""
    result = copy.deepcopy(dict(base))
    for key, value in changes.items():
        if isinstance(value, Mapping):
            result[str(key)] = merged(
                result[key] if isinstance(result.get(key), Mapping) else {}, value
            )
        elif value is not None:
            result[str(key)] = copy.deepcopy(value)
    return result


def _completed(value: Any, schema: Mapping[str, Any]) -> Any:
    """`value` with the schema's defaults, and in its types where the spelling is unambiguous.

    Snakemake's --config gives nested values as text, and YAML reads 1e-3 as text.
    """
    kind = schema.get("type")
    if isinstance(value, dict):
        known, rest = schema.get("properties", {}), schema.get("additionalProperties") or {}
        defaults = {key: part["default"] for key, part in known.items() if "default" in part}
        return {
            key: _completed(item, known.get(key, rest)) for key, item in (defaults | value).items()
        }
    if isinstance(value, list) or kind == "array":
        return [
            _completed(item, schema.get("items", {}))
            for item in (value if isinstance(value, list) else [value])
        ]
    if kind in ("integer", "number") and isinstance(value, str | float):
        with contextlib.suppress(ValueError):
            number = float(value)
            return (
                int(number)
                if number.is_integer()
                else number
                if math.isfinite(number)
                else str(value)
            )
    if isinstance(value, str) and kind in ("boolean", ["boolean", "array"]):
        return {"true": True, "false": False}.get(value.lower(), value)
    return str(value) if kind == "string" and type(value) is int else value


def _explain(error: jsonschema.ValidationError) -> str:
    place = ".".join(map(str, error.absolute_path)) or "the top level"
    schema: Any = error.schema
    if error.validator == "additionalProperties" and isinstance(error.instance, dict):
        known = list(schema["properties"])
        unknown = next(key for key in error.instance if key not in known)
        close = difflib.get_close_matches(unknown, known, 1)
        hint = (
            f"Did you mean '{close[0]}'?" if close else f"The keys there are {listing(known, 20)}."
        )
        return f"config, {place}: unknown key '{unknown}'. {hint}"
    if error.validator == "pattern" and "A-Za-z0-9_" in schema["pattern"]:
        return (
            f"config, {place}: '{error.instance}' is no valid name. Use letters, digits, _ and -."
        )
    return f"config, {place}: {error.message}. See config/README.md."


def lookup(named: Mapping[str, Any], name: str, what: str, place: str) -> Any:
    if name not in named:
        raise BencoxError(
            f"config, {place}: there is no {what} '{name}'. Choose from {listing(named, 30)}."
        )
    return named[name]


def _inherit(cohorts: Settings, name: str, trail: tuple[str, ...] = ()) -> Any:
    cohort = cohorts[name]
    if not isinstance(cohort, dict) or "like" not in cohort:
        return cohort
    if name in trail:
        raise BencoxError(
            f"config, cohorts.{name}.like: the cohorts {listing(trail)} are like each other in a"
            " circle."
        )
    lookup(cohorts, str(cohort["like"]), "cohort", f"cohorts.{name}.like")
    return merged(_inherit(cohorts, str(cohort["like"]), (*trail, name)), {**cohort, "like": None})


def load_config(changes: Mapping[str, Any]) -> Settings:
    shipped = merged(_read(CONFIG / "config.yaml"), _read(CONFIG / "studies.yaml"))
    config = merged(shipped, changes)
    if isinstance(config["cohorts"], dict):
        config["cohorts"] = {name: _inherit(config["cohorts"], name) for name in config["cohorts"]}
    schema = _read(WORKFLOW / "schemas" / "config.schema.yaml")
    config = _completed(config, schema)
    errors = list(jsonschema.Draft202012Validator(schema).iter_errors(config))
    # A misspelt key also shows as a missing one, and the spelling is the cause.
    if errors := sorted(errors, key=lambda error: error.validator != "additionalProperties"):
        raise BencoxError("\n".join(map(_explain, errors[:5])))
    return config
