"""A cohort of studies: its settings follow from theirs, and an analysis of it leaves each out."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import Field

from bencox.errors import ConfigError, listing
from bencox.labels import name_key
from bencox.settings.analyses import AnalysisSettings
from bencox.settings.base import Name, Names, Settings
from bencox.settings.cohorts import (
    NO_GENES,
    BlockSettings,
    Causes,
    CohortSettings,
    CohortWords,
    CovariateSettings,
    OutcomeSettings,
    OutcomeWords,
)
from bencox.settings.faults import suggestion, validated

STUDY, CAUSE = "study", "cause of the event"  # columns of the pooled clinical table
MOST_STUDIES, RISK_GROUPS_IN_A_STUDY = 50, 3
Value = TypeVar("Value")


class _Entry(CohortWords):
    studies: Names = Field(min_length=2, max_length=MOST_STUDIES)
    covariates: dict[Name, CovariateSettings] = {}
    outcome: OutcomeWords = OutcomeWords()


def _common(values: Iterable[Value]) -> Value | None:
    first, *others = values
    return first if all(own == first for own in others) else None


def _disagreement(place: str, what: str, values: Mapping[str, object]) -> None:
    (first, value), *others = values.items()
    for other, own in others:
        if own != value:
            raise ConfigError(
                place,
                f"studies are matched by name, but {what} is {value} in {first} and {own} in"
                f" {other}. Make them alike.",
            )


def _covariates(
    entry: _Entry, studies: Mapping[str, CohortSettings], place: str
) -> dict[str, CovariateSettings]:
    """A study says where a covariate is, and which codes mean missing. The rest must agree."""
    found = {}
    names = [*entry.covariates, *(name for own in studies.values() for name in own.covariates)]
    for name in dict.fromkeys(names):
        each = {
            k: own.declared_covariates[name] for k, own in studies.items() if name in own.covariates
        }
        if given := entry.covariates.get(name):
            each = {"this cohort": given.model_copy(update={"column": given.column or name})} | each
        changes: dict[str, Any] = {}
        for key in ("type", "unit", *(() if given else ("transform", "knots", "reference"))):
            if stated := {
                k: getattr(own, key) for k, own in each.items() if key in own.model_fields_set
            }:
                _disagreement(place, f"the `{key}` of the covariate {name}", stated)
                changes[key] = next(iter(stated.values()))
        if not given:
            changes["column"] = _common(own.column for own in each.values()) or name
            for key in ("missing", "range"):
                changes[key] = _common(getattr(own, key) for own in each.values())
        found[name] = next(iter(each.values())).model_copy(update=changes)
        if name_key(found[name].column) == STUDY:
            raise ConfigError(
                place,
                f"the covariate {name} reads the column {STUDY}. Each study has its own baseline"
                " hazard already, so remove it; or, if it is something else, rename its column.",
            )
    return found


def _blocks(studies: Mapping[str, CohortSettings], place: str) -> dict[str, BlockSettings]:
    found = {}
    for name in dict.fromkeys(name for own in studies.values() for name in own.blocks):
        each = {study: own.blocks[name] for study, own in studies.items() if name in own.blocks}
        _disagreement(
            place, f"the `kind` of the block {name}", {k: v.kind for k, v in each.items()}
        )
        found[name] = max(each.values(), key=lambda own: own.min_patients)
    return found


def _outcome(entry: _Entry, studies: Mapping[str, CohortSettings], place: str) -> OutcomeSettings:
    """It has causes only if every study tells them apart."""
    each = {name: own.outcome for name, own in studies.items()}
    first, causes = next(iter(each.values())), None
    told = {name: own.causes for name, own in each.items() if own.causes}
    if first.causes and len(told) == len(each):
        names = {name: listing(sorted(own.values), 50) for name, own in told.items()}
        _disagreement(place, "the list of causes", names)
        _disagreement(place, "`causes.unknown`", {name: own.unknown for name, own in told.items()})
        values = {name: [name] for name in first.causes.values}
        causes = first.causes.only(Causes, column=CAUSE, values=values)
    changes: dict[str, Any] = {
        "label": entry.outcome.label or _common(own.label for own in each.values()),
        "origin": entry.outcome.origin or _common(own.origin for own in each.values()),
        "causes": causes,
        "entry": next((own.entry for own in each.values() if own.entry), None),
        "censor_years": _common(own.censor_years for own in each.values()),
    }
    if not _common((own.status, own.event) for own in each.values()):
        changes |= {"status": "", "event": ["each study's own code"]}
    return first.model_copy(update=changes)


def pooled_settings(
    name: str, given: Mapping[str, Any], cohorts: Mapping[str, CohortSettings]
) -> CohortSettings:
    """Of the entry `given` in a config. `cohorts` are those that are read from files."""
    place = f"cohorts.{name}"
    extra = [
        key for key in given if key in CohortSettings.model_fields.keys() - _Entry.model_fields
    ]
    if isinstance(outcome := given.get("outcome"), dict):
        extra += [f"outcome.{key}" for key in outcome if key not in OutcomeWords.model_fields]
    if extra:
        raise ConfigError(
            f"{place}.{extra[0]}",
            "each study is read by its own settings, so set this on them. `like` shares it.",
        )
    entry = validated(_Entry, given, "cohorts", name)
    place += ".studies"
    for study in (study for study in entry.studies if study not in cohorts):
        hint = suggestion(study, cohorts) or "Declare it under `cohorts`, with its own files."
        raise ConfigError(place, f"there is no single study '{study}'. {hint}")
    studies = {study: cohorts[study] for study in entry.studies}
    return CohortSettings(
        label=entry.label,
        population=entry.population or _common(own.population for own in studies.values()),
        studies=entry.studies,
        genes="all" if any(own.has_expression for own in studies.values()) else NO_GENES,
        outcome=_outcome(entry, studies, place),
        covariates=_covariates(entry, studies, place),
        blocks=_blocks(studies, place),
    )


def _unless_set(section: Settings, key: str, value: object) -> Settings:
    return section if key in section.model_fields_set else section.model_copy(update={key: value})


def for_studies(settings: AnalysisSettings, place: str) -> AnalysisSettings:
    """With the defaults that suit a cohort of studies, where the config leaves them open."""
    split, validation = settings.split, settings.cross_validation
    if split.file or ("test_fraction" in split.model_fields_set and split.test_fraction):
        raise ConfigError(
            f"{place}.split",
            "a cohort of studies has no test patients, since each study is left out in turn. Set"
            " `test_fraction: 0`. To keep a study apart, list it under `external`; to judge the"
            " studies' own patients, set cross_validation.folds.",
        )
    if name_key(validation.group or STUDY) != STUDY:
        raise ConfigError(
            f"{place}.cross_validation.group",
            "in a cohort of studies, the studies are the groups that are left out. Remove the key.",
        )
    changes = {
        "filter": _unless_set(settings.filter, "missing", "impute"),
        "figures": _unless_set(settings.figures, "risk_groups", RISK_GROUPS_IN_A_STUDY),
        "split": split.model_copy(update={"test_fraction": 0.0}),
        "cross_validation": validation.model_copy(update={"group": STUDY}),
    }
    return settings.model_copy(update=changes)
