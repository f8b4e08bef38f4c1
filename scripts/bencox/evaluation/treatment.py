"""Whether the gene score's effect differs by treatment, from out-of-fold scores.

A score that was fitted to a patient's own outcome would flatter every effect. See
docs/method.md.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import outcome_of_cause
from bencox.errors import CannotFit, counted
from bencox.evaluation.prediction_table import NO_LEVEL, Repeats, cohort_rows, level_members
from bencox.evaluation.predictions import OUT_OF_FOLD_VARIANCE, Predictions
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients
from bencox.labels import label_key
from bencox.prepare.scaling import Scaling
from bencox.prepare.training_sets import TrainingSets
from bencox.settings.cohorts import EXPRESSION, CovariateSettings
from bencox.settings.resolved import ComponentSettings, TreatmentModel
from bencox.survival.cox import fit_cox

CAUTION = (
    "Unless the treatment was assigned at random, treated and untreated patients differ in ways"
    " that no covariate records, so a difference in the score's effect does not show who benefits"
    " from it. A wide interval does not show that the effects are equal."
)
COLUMNS = [
    *("model", "cause", "treatment", "level", "patients", "events"),
    *("hazard_ratio", "lower", "upper"),
    *("reference", "ratio", "ratio_lower", "ratio_upper", "p_value", "adjusted_for", "note"),
]
Row = dict[str, object]


def mean_gene_score(repeats: Sequence[Predictions], cohort: Cohort) -> Array:
    """The blocks' part of each patient's score, averaged over the repeats; NaN without any."""
    total, count = np.zeros((2, len(cohort)))
    for part in repeats:
        rows = cohort_rows(cohort, part)
        total[rows] += sum(part.block_scores.values())
        count[rows] += 1
    return total / np.where(count > 0, count, np.nan)


def _adjustment(
    component: ComponentSettings, name: str, declared: CovariateSettings
) -> ComponentSettings:
    """The model's clinical terms and the treatment, beside one block to hold the slopes."""
    covariates = component.covariates | ({} if name in component.strata else {name: declared})
    # No slope depends on a reference level, and the patients at hand may lack the declared one.
    covariates, strata = (
        {key: item.model_copy(update={"reference": None}) for key, item in own.items()}
        for own in (covariates, component.strata)
    )
    return component.only(
        ComponentSettings, genes=True, blocks=[], periods=[], covariates=covariates, strata=strata
    )


def _fit_slopes(
    cohort: Cohort,
    score: Array,
    levels: Mapping[str, Array],
    component: ComponentSettings,
    model: TreatmentModel,
) -> tuple[Array, Array]:
    """Each level's log hazard ratio per SD of the score, and their covariance."""
    indicators = np.column_stack(list(levels.values()))
    rows = np.flatnonzero(indicators.any(axis=1))
    if not np.ptp(score[rows]):
        raise CannotFit("every patient has the same gene score")
    z = (score[rows] - score[rows].mean()) / score[rows].std(ddof=1)
    cohort, count = cohort.take(rows), len(levels)
    slopes = [Gene(f"the gene score in {level}") for level in levels]
    values = (z[:, None] * indicators[rows]).astype(np.float32)
    block = Block(
        "the gene score", cohort.patients.ids, slopes, values, study=cohort.patients.study
    )
    sets = TrainingSets(
        replace(cohort, patients=Patients.of_expression(block, cohort.patients.clinical)),
        {EXPRESSION: Scaling(slopes, np.zeros(count), np.ones(count))},
        component,
        "standard",
        model.imputations,
        model.seed,
    )
    fits = [fit_cox(design.predictors, design.risk_sets, terms=sets.terms) for design in sets]
    estimates = np.array([estimate[:count] for estimate, _ in fits])
    covariance = np.mean([own[:count, :count] for _, own in fits], axis=0)
    if len(fits) > 1:  # Rubin's rules
        covariance += (1 + 1 / len(fits)) * np.cov(estimates, rowvar=False)
    # The folds' dependence doubles the variance of the slope that the levels have in common. It
    # moves them all alike, and so leaves their differences alone.
    common = 1 / np.linalg.inv(covariance).sum()
    return estimates.mean(axis=0), covariance + (OUT_OF_FOLD_VARIANCE - 1) * common


def _hazard_ratio(weights: Array, slopes: Array, covariance: Array) -> Array:
    """With its 95% limits."""
    margin = ndtri(0.975) * np.sqrt(weights @ covariance @ weights)
    with np.errstate(over="ignore"):
        return np.exp(weights @ slopes + np.array([0, -margin, margin]))


def _effects(levels: Sequence[str], slopes: Array, covariance: Array) -> dict[str, Row]:
    """By level. The first is the reference."""
    each = np.eye(len(levels))
    contrasts, effects = each[1:] - each[0], dict[str, Row]()
    for level, weights in zip(levels, each, strict=True):
        ratios = _hazard_ratio(weights, slopes, covariance)
        effects[level] = dict(zip(("hazard_ratio", "lower", "upper"), ratios, strict=True))
    if len(levels) < 2:
        effects[levels[0]]["note"] = "no other level has enough events to compare it with"
        return effects
    for level, weights in zip(levels[1:], contrasts, strict=True):
        ratios = _hazard_ratio(weights, slopes, covariance)
        effects[level] |= dict(zip(("ratio", "ratio_lower", "ratio_upper"), ratios, strict=True))
    gaps = contrasts @ slopes
    wald = gaps @ np.linalg.solve(contrasts @ covariance @ contrasts.T, gaps)
    shared = {"reference": levels[0], "p_value": chdtrc(len(gaps), wald)}
    return {level: own | shared for level, own in effects.items()}


def _reference_first(levels: Mapping[str, Array], declared: CovariateSettings) -> dict[str, Array]:
    """The declared reference or, if it is not among these levels, the commonest."""
    wanted = None if declared.reference is None else label_key(declared.reference)
    first = max(levels, key=lambda level: (label_key(level) == wanted, levels[level].sum()))
    return {first: levels[first], **levels}


def _component_rows(
    cohort: Cohort,
    score: Array,
    component: ComponentSettings,
    name: str,
    declared: CovariateSettings,
    model: TreatmentModel,
) -> Iterator[Row]:
    clinical, scored = cohort.patients.clinical, ~np.isnan(score)
    event = outcome_of_cause(clinical, cohort.outcome, component.cause, component.causes).event
    levels, lacking = level_members(clinical, declared)
    results: dict[str, Row] = {NO_LEVEL: {"note": f"these patients lack {name}, and are left out"}}
    usable = {}
    for level, members in levels.items():
        if (events := event[members & scored].sum()) >= FEWEST_FOR_AN_INTERVAL:
            usable[level] = members & scored
        else:
            results[level] = {
                "note": f"it would rest on {counted(events, 'event')}, and needs"
                f" {FEWEST_FOR_AN_INTERVAL}, so these patients are left out"
            }
    adjustment = _adjustment(component, name, declared)
    if usable:
        usable = _reference_first(usable, declared)
        try:
            results |= _effects(
                list(usable), *_fit_slopes(cohort, score, usable, adjustment, model)
            )
        except CannotFit as error:
            results |= {level: {"note": str(error).rstrip(".")} for level in usable}
    for level, members in (levels | ({NO_LEVEL: lacking} if lacking.any() else {})).items():
        notes = [str(results[level].get("note", ""))]
        if unscored := (members & ~scored).sum():
            notes.append(
                f"left out, with no out-of-fold prediction: {counted(unscored, 'patient')}"
            )
        yield results[level] | {
            "level": level,
            "patients": int((members & scored).sum()),
            "events": int(event[members & scored].sum()),
            "adjusted_for": ", ".join([*adjustment.covariates, *adjustment.strata]),
            "note": "; ".join(filter(None, notes)),
        }


def treatment_table(
    repeats: Repeats,
    cohort: Cohort,
    name: str,
    declared: CovariateSettings,
    models: Mapping[str, TreatmentModel],
) -> pd.DataFrame:
    """For each model and cause that has a gene score, a row for each level of the treatment."""
    rows = []
    for model, own in models.items():
        for component in (part for part in own.components if part.used_blocks):
            score = mean_gene_score(repeats.get((model, component.cause), []), cohort)
            rows += [
                row | {"model": model, "cause": component.cause, "treatment": name}
                for row in _component_rows(cohort, score, component, name, declared, own)
            ]
    return pd.DataFrame(rows, columns=COLUMNS)
