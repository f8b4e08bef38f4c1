"""The whole configuration: a user's changes, merged with the shipped settings and checked."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import Field, ValidationError

from bencox.errors import ConfigError, listing
from bencox.machine import ignores_letter_case
from bencox.project import CONFIG
from bencox.settings.analyses import AnalysisSettings, Defaults
from bencox.settings.base import Count, Name, Names, Seed, Settings
from bencox.settings.cohorts import CohortSettings
from bencox.settings.faults import first_fault, suggestion
from bencox.settings.inherited_labels import cohort_to_amend, config_to_amend
from bencox.settings.models import ModelSettings
from bencox.settings.studies import pooled_settings

Raw = dict[str, Any]  # as YAML gives it, before it is checked
Named = TypeVar("Named")


class DownloadSettings(Settings):
    timeout_seconds: Count = 60
    attempts: Count = 4


class PaperAudit(Settings):
    inverted: Names = Field(min_length=1)
    death: Names = Field(min_length=1)
    priors: Name


class SimulatedCohorts(Settings):
    """How many, for each setting of each experiment."""

    calibration: Count = 200
    wide_calibration: Count = 200
    block_calibration: Count = 200
    large_calibration: Count = 200
    large_calls: Count = 100
    horseshoe_calibration: Count = 200
    study_calibration: Count = 200
    coverage: Count = 100
    levels: Count = 200
    study_levels: Count = 100
    contraction: Count = 5
    comparison: Count = 20
    grouping: Count = 10


class SimulationStudy(Settings):
    seed: Seed = 1
    shards: Count = 2
    cohorts: SimulatedCohorts = SimulatedCohorts()


class Config(Settings):
    """The configuration, once merged with the shipped settings. See config/README.md."""

    run: Names = Field(min_length=1)
    cohorts: dict[Name, CohortSettings]
    models: dict[Name, ModelSettings]
    defaults: Defaults = Defaults()
    analyses: dict[Name, AnalysisSettings]
    download: DownloadSettings = DownloadSettings()
    paper_audit: PaperAudit
    simulation_study: SimulationStudy = SimulationStudy()


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Raw:
    """`base` amended recursively. A null, as in a section left empty, changes nothing."""
    result = copy.deepcopy(dict(base))
    for key, value in changes.items():
        if isinstance(value, Mapping):
            inner = result.get(str(key))
            result[str(key)] = merged(inner if isinstance(inner, Mapping) else {}, value)
        elif value is not None:
            result[str(key)] = copy.deepcopy(value)
    return result


def lookup(named: Mapping[str, Named], name: str, what: str, place: str) -> Named:
    if name not in named:
        hint = suggestion(name, named) or f"Choose from {listing(named, 30)}."
        raise ConfigError(place, f"there is no {what} '{name}'. {hint}")
    return named[name]


def _inherit(entries: Raw, what: str, name: str, trail: tuple[str, ...] = ()) -> Any:
    """A cohort or a model, with what it takes from the one that it is `like`."""
    entry, place = entries[name], f"{what}s.{name}.like"
    if not isinstance(entry, dict) or "like" not in entry:
        return entry
    if name in trail:
        raise ConfigError(place, f"the {what}s {listing(trail)} are like each other in a circle.")
    lookup(entries, str(entry["like"]), what, place)
    parent = _inherit(entries, what, str(entry["like"]), (*trail, name))
    if not isinstance(parent, dict):
        return entry  # the parent's own check says what is wrong with it
    inherited = cohort_to_amend(parent, entry) if what == "cohort" else parent
    return merged(inherited | {"label": None}, {**entry, "like": None})  # a label names the parent


def _check_labelled(items: object, what: str, place: str) -> None:
    """An entry that holds nothing but labels has a misspelt name."""
    if not isinstance(items, dict):
        return
    bare = [
        name
        for name, own in items.items()
        if isinstance(own, dict) and own and own.keys() <= {"label", "labels"}
    ]
    for name in bare:
        hint = suggestion(name, items.keys() - bare) or "Correct the name, or declare it in full."
        raise ConfigError(f"{place}.{name}", f"there is no {what} '{name}' to label. {hint}")


def _read(path: Path) -> Raw:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # far quicker, where it is built
    return yaml.load(path.read_text(encoding="utf-8"), loader)


def _check_letter_case(config: Config) -> None:
    """Names become file names, so on some disks one's results would overwrite the other's."""
    for key in ("cohorts", "models", "analyses"):
        first: dict[str, str] = {}
        for name in getattr(config, key):
            if (twin := first.setdefault(name.lower(), name)) != name:
                raise ConfigError(
                    f"{key}.{name}",
                    f"this disk cannot tell its files from those of {key}.{twin}, since it ignores"
                    " letter case. Give it another name.",
                )


def load_config(changes: Mapping[str, Any]) -> Config:
    shipped = merged(_read(CONFIG / "config.yaml"), _read(CONFIG / "studies.yaml"))
    raw = merged(config_to_amend(shipped, changes), changes)
    if isinstance(cohorts := raw["cohorts"], dict):
        _check_labelled(cohorts, "cohort", "cohorts")
        raw["cohorts"] = {name: _inherit(cohorts, "cohort", name) for name in cohorts}
        for name, cohort in raw["cohorts"].items():
            for what in ("covariate", "block") if isinstance(cohort, dict) else ():
                _check_labelled(cohort.get(f"{what}s"), what, f"cohorts.{name}.{what}s")
    _check_labelled(raw["models"], "model", "models")
    if isinstance(models := raw["models"], dict):
        raw["models"] = {name: _inherit(models, "model", name) for name in models}
    if isinstance(defaults := raw.get("defaults"), dict) and isinstance(raw["analyses"], dict):
        raw["analyses"] = {
            name: merged(defaults, own) if isinstance(own, dict) else own
            for name, own in raw["analyses"].items()
        }
    # A cohort of studies follows from the others, once those are checked.
    entries = raw["cohorts"] if isinstance(raw["cohorts"], dict) else {}
    pooled = [name for name, own in entries.items() if isinstance(own, dict) and own.get("studies")]
    given = {name: entries.pop(name) for name in pooled}
    try:
        config = Config.model_validate(raw)
    except ValidationError as error:
        raise first_fault(error, Config) from None
    found = {name: pooled_settings(name, own, config.cohorts) for name, own in given.items()}
    config = config.model_copy(update={"cohorts": config.cohorts | found})
    if ignores_letter_case(Path.cwd()):
        _check_letter_case(config)
    return config
