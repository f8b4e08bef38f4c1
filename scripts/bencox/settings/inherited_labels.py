"""A shipped or inherited label goes when a config changes what it describes."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

Raw = dict[str, Any]

# These change how a model is fitted, and leave it the model that its label names.
_FITTING_KEYS = {"label", "ties", "penalty", "l1_ratio", "max_genes", "fidelity", "missing"}
_WHO_IS_IN_A_COHORT = ("table", "sheet", "builtin", "include")


def _section(parent: object, key: str) -> Raw:
    """Empty if the config has something else there, which its check will report."""
    own = parent.get(key) if isinstance(parent, Mapping) else None
    return own if isinstance(own, dict) else {}


def _drop_if_changed(
    item: Raw, changes: Raw, keys: Iterable[str], words: Iterable[str] = ("label", "labels")
) -> None:
    if any(changes.get(key) not in (None, item.get(key)) for key in keys):
        for key in words:
            item.pop(key, None)


def cohort_to_amend(cohort: Raw, changes: Raw) -> Raw:
    """`cohort` without the labels that `changes` make wrong."""
    cohort = copy.deepcopy(cohort)
    of_patients = ("label", "population")
    _drop_if_changed(cohort, changes, _WHO_IS_IN_A_COHORT, of_patients)
    if _section(changes, "cbioportal").get("study") not in (
        None,
        _section(cohort, "cbioportal").get("study"),
    ):
        cohort |= dict.fromkeys(of_patients)
    outcome, new_outcome = _section(cohort, "outcome"), _section(changes, "outcome")
    _drop_if_changed(outcome, new_outcome, ("status", "event"))
    _drop_if_changed(outcome, new_outcome, ["time"], ["origin"])
    _drop_if_changed(
        _section(outcome, "causes"), _section(new_outcome, "causes"), ("column", "values")
    )
    for group, keys in (
        ("covariates", ("column", "type")),
        ("blocks", ("kind", "profile", "file", "columns")),
    ):
        items, new_items = _section(cohort, group), _section(changes, group)
        for name in items:
            _drop_if_changed(_section(items, name), _section(new_items, name), keys)
    return cohort


def config_to_amend(config: Raw, changes: Mapping[str, Any]) -> Raw:
    """The shipped config without the labels that a user's `changes` make wrong."""
    config = copy.deepcopy(config)
    for name, model in config["models"].items():
        new = _section(_section(changes, "models"), name)
        _drop_if_changed(model, new, new.keys() - _FITTING_KEYS)
    config["cohorts"] = {
        name: cohort_to_amend(cohort, _section(_section(changes, "cohorts"), name))
        for name, cohort in config["cohorts"].items()
    }
    return config
