"""Check that patients from elsewhere suit a model, and bring them onto its scale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.columns import Columns
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.patient_checks import (
    TYPICAL_LIMIT,
    covariate_warnings,
    gene_warnings,
    typical_distances,
)
from bencox.prepare import unusual_values
from bencox.prepare.covariates import Covariate, covariate_cells
from bencox.prepare.ranks import RankMap, learn_ranks
from bencox.prepare.scaling import Scaling, moments
from bencox.settings.cohorts import EXPRESSION, CovariateSettings

FEWEST_TO_STANDARDISE = 30


@dataclass(frozen=True)
class Aligned:
    patients: Patients
    missing_genes: Array  # for each patient, how many of the model's genes have no value
    missing_weight: Array  # and their share of the sum of absolute coefficients
    imputed_covariates: Array
    absent: list[str]
    absent_weight: float
    warnings: list[str]
    patient_warnings: list[list[str]]  # for each patient, the values that look wrong


def gene_table(model: Model) -> tuple[Scaling, Array]:
    """The scaling of all the model's genes, and each one's share of its weight."""
    position = {gene: index for index, gene in enumerate(model.genes)}
    mean, sd, weight = np.zeros((3, len(position)))
    ranks = None
    for part in model.components:
        if not (scaling := part.predictors.blocks.get(EXPRESSION)):
            continue
        at = [position[gene] for gene in scaling.genes]
        mean[at], sd[at] = scaling.mean, scaling.sd
        if own := scaling.ranks:
            ranks = ranks or RankMap(*np.zeros((2, len(mean), own.values.shape[1]), np.float32))
            ranks.values[at], ranks.scores[at] = own.values, own.scores
        weight[at] += np.abs(part.mean[part.predictors.block_terms[EXPRESSION]])
    return Scaling(list(position), mean, sd, ranks), weight / (weight.sum() or 1)


def _scale_mismatch(z: Array) -> str | None:
    """Why these z-scores cannot be on the training scale, if so. The limits allow for chance."""
    # A few wild patients are flagged one by one, and must not speak for the rest.
    if 0 < (wild := typical_distances(z) > TYPICAL_LIMIT).mean() < 0.5:
        z = z[~wild]
    known = z[~np.isnan(z)]
    typical = float(np.median(np.abs(known)))
    if typical > 1.5 + 3 / np.sqrt(len(z)) / min(z.shape[1], 3) or (
        known.size >= 100 and typical < 0.15
    ):
        return (
            f"the typical value lies {typical:.2g} training SDs from its gene's training mean,"
            " where 0.7 is usual"
        )
    if len(z) >= FEWEST_TO_STANDARDISE:
        mean, sd, missing = moments(z)
        shift, spread = (
            float(np.median(np.abs(values[missing < len(z) - 1]))) for values in (mean, sd)
        )
        if shift > 1 or not 0.5 < spread < 2:
            return (
                f"the typical gene's mean is {shift:.2g} training SDs off, and its SD is"
                f" {spread:.2g} times the training's"
            )
    return None


def _onto_training_scale(
    values: Array, scaling: Scaling, standardise: str | None, origin: str
) -> tuple[Array, list[str]]:
    if standardise == "cohort":
        if len(values) < FEWEST_TO_STANDARDISE:
            raise BencoxError(
                f"{origin} has {len(values)} patients, too few to standardise within: that needs"
                f" {FEWEST_TO_STANDARDISE}. Score them together with more patients measured the"
                " same way."
            )
        mean, sd, _ = moments(values)
        if scaling.ranks:  # each value becomes the training value of the same rank
            matched, varying = np.full_like(values, np.nan), np.flatnonzero(sd > 0)
            scores = learn_ranks(values[:, varying]).apply(values[:, varying])
            matched[:, varying] = scaling.ranks.take(varying).invert(scores)
            return matched, []
        z = (values - mean) / np.where(sd > 0, sd, np.nan)
        return (z * scaling.sd + scaling.mean).astype(np.float32), []
    if not (reason := _scale_mismatch((values - scaling.mean) / scaling.sd)):
        return values, []
    finding = f"{origin} is on another scale than the training data: {reason}."
    if standardise != "model":
        raise BencoxError(
            f"{finding} Set `standardise` to cohort, to z-score each gene within these patients, "
            "or to model, to use the training means and SDs all the same."
        )
    return values, [finding]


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


def _check_units(item: Covariate, clinical: Columns, gaps: Array) -> None:
    """Age in days, or size in centimetres for millimetres, would silently skew every risk."""
    if item.levels or not len(known := item.encode(clinical)[~gaps, 0]):
        return
    if (distance := abs(np.median(known))) > 3 + 5 / len(known):
        raise BencoxError(
            f"{clinical.origin}, column '{item.declared.column}': the typical value is"
            f" {distance:.0f} SDs from the mean, far outside the training patients', whose median"
            f" was {item.fill:g}. Check its unit."
        )


def held_out_warnings(model: Model, patients: Patients) -> list[list[str]]:
    """What looks wrong with each patient, where they come from the training cohort's own file."""
    scaling, _ = gene_table(model)
    values = scaling.columns_of(patients.expression)
    genes = gene_warnings(values, (values - scaling.mean) / scaling.sd, scaling)
    return [a + b for a, b in zip(genes, covariate_warnings(model, patients.clinical), strict=True)]


def missing_values(model: Model, patients: Patients) -> int:
    genes = np.isnan(gene_table(model)[0].columns_of(patients.expression)).sum()
    return int(genes + sum(item.gaps(patients.clinical).sum() for item in model.covariates))


def align(
    model: Model,
    patients: Patients,
    standardise: str | None,
    allow_missing_genes: bool,
    declared: Mapping[str, CovariateSettings] | None = None,
) -> Aligned:
    """`declared` holds the covariates as the patients' own cohort declares them, if it does."""
    scaling, weight = gene_table(model)
    origin, values = patients.expression.origin, scaling.columns_of(patients.expression)
    warnings: list[str] = []
    unknown = np.isnan(values)
    if unknown.size and len(empty := np.flatnonzero(unknown.all(axis=1))):
        raise BencoxError(
            f"{origin} has none of the model's genes"
            f" ({listing((g.name for g in scaling.genes), 5)}) for the patients"
            f" {listing((patients.ids[i] for i in empty), 5)}. Check the gene names, or remove"
            " those patients."
        )
    # A model that was trained with imputed values takes those, but no wholly absent gene.
    imputes = model.settings.get("filter", {}).get("missing") == "impute"
    if (
        lacking := unknown.all(axis=0) if imputes else unknown.any(axis=0)
    ).any() and not allow_missing_genes:
        names = [scaling.genes[i].name for i in np.flatnonzero(lacking)]
        raise BencoxError(
            f"{origin} lacks values for {len(names):,} of the model's {len(weight):,} genes:"
            f" {listing(names, 50)}. Add them, or pass --allow-missing-genes to use their training"
            " means."
        )
    if standardise == "cohort":  # their own SDs would hide a wild value
        distances = unusual_values.distances_from_the_rest(values)
        flags = gene_warnings(values, distances, scaling, unusual_values.GENE_LIMIT)
    else:
        flags = gene_warnings(values, (values - scaling.mean) / scaling.sd, scaling)
    if values.size:
        values, warnings = _onto_training_scale(values, scaling, standardise, origin)
    unknown = np.isnan(values)
    absent = unknown.all(axis=0)
    if absent.any():
        warnings.append(
            f"{origin} lacks {absent.sum():,} of the {len(weight):,} genes of model {model.name},"
            f" with {weight[absent].sum():.0%} of its weight. They are held at their training"
            " means."
        )
    if scattered := int(unknown[:, ~absent].sum()):
        warnings.append(
            f"{origin} has {scattered:,} missing values, which are held at their training means."
        )

    clinical = _clinical_for(model, patients.clinical, declared or {})
    imputed = np.zeros(len(values), int)
    for item in model.covariates:
        _check_levels(item, clinical)
        gaps = item.gaps(clinical)
        _check_units(item, clinical, gaps)
        imputed += gaps
        if gaps.any():
            warnings.append(
                f"{clinical.origin}: {item.name} is missing for {gaps.sum():,} patients, and is set"
                f" to {item.fill}."
            )
    return Aligned(
        Patients.of_expression(
            replace(patients.expression, genes=scaling.genes, values=values), clinical
        ),
        unknown.sum(axis=1),
        unknown @ weight,
        imputed,
        [scaling.genes[i].name for i in np.flatnonzero(absent)],
        float(weight[absent].sum()),
        warnings,
        [a + b for a, b in zip(flags, covariate_warnings(model, clinical), strict=True)],
    )
