"""Check that patients from elsewhere suit a model, and bring them onto its scale."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block, term_name
from bencox.inputs.patients import Patients
from bencox.labels import name_key
from bencox.model.fitted import Model
from bencox.model.limits import block_limits, unit_limit
from bencox.model.new_blocks import align_block, feature_table
from bencox.model.patient_checks import (
    covariate_warnings,
    failed_features,
    feature_warnings,
    number_findings,
)
from bencox.prepare.covariates import Covariate, covariate_cells, covariate_numbers
from bencox.prepare.scaling import Scaling
from bencox.settings.cohorts import CovariateSettings


@dataclass(frozen=True)
class Aligned:
    patients: Patients
    missing_genes: Array  # for each patient, how many of the model's features have no value
    missing_weight: Array  # and their share of the sum of absolute coefficients
    imputed_covariates: Array
    absent: list[str]
    absent_weight: float
    warnings: list[str]
    patient_warnings: list[list[str]]  # for each patient, the values that look wrong
    before_standardising: dict[str, Block] = field(default_factory=dict)  # for showing to a user


def _clinical_for(
    model: Model, clinical: Columns, declared: Mapping[str, CovariateSettings]
) -> Columns:
    """The model's clinical columns, under the names that they had in training."""
    columns: dict[str, list[str]] = {}
    for item in model.covariates:
        name = next(
            (name for name in (item.declared.column, item.name) if clinical.has(name)),
            item.declared.column,
        )
        source = declared.get(item.name, item.declared.only(CovariateSettings, column=name))
        if source.unit and name_key(source.unit) != name_key(item.declared.unit or source.unit):
            raise BencoxError(
                f"{clinical.origin}, column '{source.column}' is declared in {source.unit}, and"
                f" model {model.name} takes {item.name} in {item.declared.unit}. Convert it."
            )
        if source.range:
            covariate_numbers(clinical, source)  # refuses what is outside
        columns[item.declared.column] = covariate_cells(clinical, source, item.levels)
    rows = [[cells[row] for cells in columns.values()] for row in range(len(clinical.rows))]
    return replace(clinical, header=list(columns), rows=rows)


def _check_levels(item: Covariate, clinical: Columns) -> None:
    if item.levels and len(unknown := np.flatnonzero(item.codes(clinical) == -2)):
        column = item.declared.column
        raise BencoxError(
            f"{clinical.place(unknown[0], column)}: the model knows no level"
            f" '{clinical.text(column)[unknown[0]]}'. Use one of {listing(item.levels)}, or leave"
            " the cell empty."
        )


def _check_units(item: Covariate, clinical: Columns, gaps: Array, insisted: bool) -> list[str]:
    """Age in days, or size in centimetres for millimetres, would silently skew every risk."""
    if item.levels or not len(known := item.encode(clinical)[~gaps, 0]):
        return []
    where = f"{clinical.origin}, column '{item.declared.column}'"
    if (distance := abs(np.median(known))) > unit_limit(len(known)):
        raise BencoxError(
            f"{where}: the typical value is {distance:.0f} SDs from the mean, far outside the"
            f" training patients', whose median was {item.declared.with_unit(item.fill)}. Check its"
            " unit."
        )
    if (finding := number_findings(item, clinical)[1]) and not insisted:
        raise BencoxError(
            f"{where}: {finding}. Give it as in training. If the values are right, set"
            " `standardise` to model or, in a config, give the cohort's covariate a `range` of its"
            " own."
        )
    return [f"{where}: {finding}."] if finding else []


def _check_blocks(model: Model, patients: Patients) -> None:
    for name, kind in model.blocks.items():
        if name not in patients.blocks or patients.blocks[name].kind != kind:
            raise BencoxError(
                f"{patients.clinical.origin} comes with no block {name} of the kind {kind}, which"
                f" model {model.name} needs. Declare it under the cohort's `blocks`, by that name."
            )


def _check_nobody_is_empty(patients: Patients, scaling: Scaling) -> None:
    if len(empty := np.flatnonzero(np.isnan(scaling.columns_of(patients.expression)).all(axis=1))):
        raise BencoxError(
            f"{patients.expression.origin} has none of the model's genes"
            f" ({listing((g.name for g in scaling.genes), 5)}) for the patients"
            f" {listing((patients.ids[i] for i in empty), 5)}. Check the gene names, or remove"
            " those patients."
        )


def _by_patient(*notes: list[list[str]]) -> list[list[str]]:
    return [[note for some in own for note in some] for own in zip(*notes, strict=True)]


def held_out_warnings(model: Model, patients: Patients) -> list[list[str]]:
    """What looks wrong with each patient, where they come from the training cohort's own file."""
    flags = []
    for name in model.blocks:
        scaling, _ = feature_table(model, name)
        values, limits = (
            scaling.columns_of(patients.blocks[name]),
            block_limits(model, name, scaling),
        )
        flags.append(feature_warnings(name, values, scaling, limits))
        if len(failed := np.flatnonzero(failed_features(values, limits))):
            terms = listing(term_name(name, scaling.genes[column].name) for column in failed)
            flags.append([[f"every patient has the same value of {terms}"]] * len(values))
    return _by_patient(*flags, covariate_warnings(model, patients.clinical))


def align(
    model: Model,
    patients: Patients,
    standardise: str | None,
    allow_missing_genes: bool,
    declared: Mapping[str, CovariateSettings] | None = None,
) -> Aligned:
    """`declared` holds the covariates as the patients' own cohort declares them, if it does."""
    _check_blocks(model, patients)
    tables = {name: feature_table(model, name) for name in model.blocks}
    total = sum(weight.sum() for _, weight in tables.values()) or 1
    missing, missing_weight = np.zeros(len(patients.ids), int), np.zeros(len(patients.ids))
    blocks, absent, absent_weight, warnings, flags = dict(patients.blocks), [], 0.0, [], []
    for name, (scaling, weight) in tables.items():
        if len(blocks) == 1:  # beside other blocks, a patient may lack this one
            _check_nobody_is_empty(patients, scaling)
        share = weight / total
        own = align_block(
            model, name, blocks[name], scaling, share, standardise, allow_missing_genes
        )
        blocks[name], unknown = own.block, np.isnan(own.block.values)
        missing += unknown.sum(axis=1)
        missing_weight += unknown @ share
        absent += [term_name(name, scaling.genes[i].name) for i in np.flatnonzero(own.absent)]
        absent_weight += float(share[own.absent].sum())
        warnings += own.warnings
        flags.append(own.patient_warnings)

    clinical = _clinical_for(model, patients.clinical, declared or {})
    imputed = np.zeros(len(patients.ids), int)
    for item in model.covariates:
        _check_levels(item, clinical)
        gaps = item.gaps(clinical)
        own_range = (declared or {}).get(item.name, item.declared).range
        insisted = standardise == "model" or own_range not in (None, item.declared.range)
        warnings += _check_units(item, clinical, gaps, insisted)
        imputed += gaps
        if gaps.any():
            by_rule = any(item.name in part.predictors.imputation for part in model.components)
            value = "what the model expects from their other covariates" if by_rule else item.fill
            warnings.append(
                f"{clinical.origin}: {item.name} is missing for {gaps.sum():,} patients, and is set"
                f" to {value}."
            )
    return Aligned(
        Patients(blocks, clinical),
        missing,
        missing_weight,
        imputed,
        absent,
        absent_weight,
        warnings,
        _by_patient(*flags, covariate_warnings(model, clinical)),
    )
