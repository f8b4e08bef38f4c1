"""Whether a model's score is an independent prognostic factor, in patients that it has not seen."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import outcome_of_cause
from bencox.errors import CannotFit, counted
from bencox.evaluation.prediction_table import PredictionTable, cohort_rows
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.score_slopes import Declared, adjustment_for, fit_slopes, hazard_ratio
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.prepare.covariates import covariate_cells, under_either_name
from bencox.settings.analyses import AnalysisSettings
from bencox.settings.models import Score
from bencox.settings.resolved import OUT_OF_FOLD, ComponentSettings, Resolved

NOTHING = "nothing"
EVENTS_PER_TERM = 5  # with fewer, Wald's interval does not hold its level
COLUMNS = [
    *("model", "cause", "dataset", "adjusted_for", "hazard_ratio", "lower", "upper"),
    *("patients", "events", "note"),
]


def _clinical_model(resolved: Resolved, own: ComponentSettings, name: str) -> ComponentSettings:
    """The model's own clinical terms or, if it has none, those of the fullest other model."""
    plans = {k: plan for k, plan in resolved.models.items() if not isinstance(plan.method, Score)}
    if name in plans and (own.covariates or own.strata):
        return own
    parts = [part for plan in plans.values() for part in plan.components]
    return max(
        (part for part in parts if part.covariates or part.strata),
        key=lambda part: (part.cause == own.cause, len(part.covariates | part.strata)),
        default=ComponentSettings(),
    )


def _recorded(wanted: Declared, cohort: Cohort, declared: Declared | None) -> Declared:
    """Those that vary among these patients. An external cohort has `declared` its own."""
    if declared is not None:
        wanted = {name: declared[name] for name in wanted if name in declared}
    clinical = cohort.patients.clinical
    return {
        name: item
        for name, item in under_either_name(wanted, clinical).items()
        if clinical.has(item.column) and len(set(covariate_cells(clinical, item)) - {""}) > 1
    }


def _terms(cohort: Cohort, covariates: Declared) -> Iterator[int]:
    for item in covariates.values():
        if item.type == "categorical":
            yield len(set(covariate_cells(cohort.patients.clinical, item)) - {""}) - 1
        else:
            yield item.knots - 1 if item.transform == "spline" else 1


def _row(
    part: Predictions, cohort: Cohort, component: ComponentSettings, settings: AnalysisSettings
) -> dict[str, object]:
    clinical, everyone = cohort.patients.clinical, np.ones(len(cohort), bool)
    events = outcome_of_cause(clinical, cohort.outcome, component.cause, component.causes).events
    names = ", ".join([*component.covariates, *component.strata])
    row = part.key | {"adjusted_for": names or NOTHING, "patients": len(cohort), "events": events}
    terms = 1 + sum(_terms(cohort, component.covariates))
    if events < (fewest := max(FEWEST_FOR_AN_INTERVAL, EVENTS_PER_TERM * terms)):
        return row | {"note": f"it would rest on {counted(events, 'event')}, and needs {fewest}"}
    score = sum(part.block_scores.values()) if part.block_scores else part["risk_score"]
    # A study that is left out is judged by a fit that none of its patients had a part in.
    factor = part.variance_factor if part.about["dataset"] == OUT_OF_FOLD else 1
    imputing = settings.imputations if settings.imputes else None, settings.seed
    try:
        found = fit_slopes(
            cohort, np.asarray(score), {"all": everyone}, component, factor, *imputing
        )
    except CannotFit:
        return row | {"note": "the score is constant here, or its Cox model has no unique estimate"}
    return row | dict(zip(COLUMNS[4:7], hazard_ratio(np.ones(1), *found), strict=True))


def score_adjusted_table(
    resolved: Resolved, table: PredictionTable, own: Cohort, external: Mapping[str, Cohort]
) -> pd.DataFrame:
    """For each model with features or an existing score: a row alone, and one adjusted."""
    rows, settings = [], resolved.settings
    for part in (table.left_out_studies() or table.validation(OUT_OF_FOLD)) + table.validation():
        name, cause, dataset = part.about["model"], part.about["cause"], part.about["dataset"]
        plan = resolved.models[name]
        component = next((found for found in plan.components if found.cause == cause), None)
        is_score = component and isinstance(plan.method, Score) and component.covariates
        if not component or not (component.used_blocks or is_score):
            continue
        whole, declared = external.get(dataset, own), None
        if dataset in external:
            declared = resolved.cohorts[dataset].covariates
            causes = component.causes and resolved.cohorts[dataset].outcome.causes
            component = component.only(ComponentSettings, causes=causes)
        part = part.take(np.flatnonzero(~np.isnan(part["risk_score"])))
        cohort, clinical = (
            whole.take(cohort_rows(whole, part)),
            _clinical_model(resolved, component, name),
        )
        covariates, strata = (
            _recorded(wanted, cohort, declared) for wanted in (clinical.covariates, clinical.strata)
        )
        base = component.only(
            ComponentSettings,
            interactions=clinical.interactions,
            impute_above=settings.impute_above,
        )
        rows.append(_row(part, cohort, adjustment_for(base, {}, {}), settings))
        if covariates or strata:
            rows.append(_row(part, cohort, adjustment_for(base, covariates, strata), settings))
    return pd.DataFrame(rows, columns=COLUMNS)
