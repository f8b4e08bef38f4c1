"""Fit a model's components by its method, and assemble the one fitted-model type."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, chunks, evenly_spaced
from bencox.cohort.cohort import Cohort
from bencox.errors import CannotFit, listing
from bencox.fitting import signature
from bencox.fitting.cox import fit_cox
from bencox.fitting.likelihood import Design, RiskSets
from bencox.fitting.summary import summarise_draws, summarise_estimate
from bencox.inputs.columns import Columns
from bencox.model.baseline import AtRisk, Baseline, Breslow, shareable_baseline, weighed_draws
from bencox.model.fitted import Component, Model, linear_predictors
from bencox.prepare.covariates import level_warnings
from bencox.prepare.predictors import Predictors

UNBOUNDED_SD = 20


def baseline_hazards(design: Design, draws: Array) -> dict[int, Baseline]:
    """Breslow's estimate on the training patients, for each draw, by stratum."""
    risk_sets, x = RiskSets(design.time, design.event, design.stratum), design.predictors
    log_increments = np.hstack(
        [
            risk_sets.log_breslow(linear_predictors(x, draws[rows]))
            for rows in chunks(len(draws), len(x))
        ]
    )
    eta = linear_predictors(x, draws[weighed_draws(len(draws))])
    strata, times = risk_sets.stratum[risk_sets.closing], risk_sets.time[risk_sets.closing]
    baselines = {}
    for stratum in np.unique(strata).tolist():
        sets, members = np.flatnonzero(strata == stratum)[::-1], design.stratum == stratum
        exact = Breslow(times[sets], risk_sets.counts[sets], log_increments[sets])
        follow_up = float(design.time[members].max())
        if len(draws) == 1:
            baselines[stratum] = exact.of_point_estimate(follow_up)
        else:
            last_time = np.searchsorted(exact.time, design.time[members], "right") - 1
            at_risk = AtRisk(eta[members], last_time, np.ones(members.sum()))
            baselines[stratum] = shareable_baseline(exact, at_risk, follow_up)
    return baselines


def component_from_draws(
    cause: str, predictors: Predictors, design: Design, draws: Array, keep: int
) -> Component:
    """Summaries use every draw. Prediction uses `keep` of them, evenly spaced."""
    kept = draws[evenly_spaced(len(draws), keep)].astype(np.float32)
    mean, summary = draws.mean(axis=0, dtype=float), summarise_draws(predictors, draws)
    return Component(cause, predictors, mean, kept, baseline_hazards(design, kept), summary, {})


def component_from_estimate(
    cause: str,
    predictors: Predictors,
    design: Design,
    estimate: Array,
    details: dict[str, Any],
    covariance: Array | None = None,
) -> Component:
    draws, summary = (
        estimate[None].astype(np.float32),
        summarise_estimate(predictors, estimate, covariance),
    )
    return Component(
        cause, predictors, estimate, draws, baseline_hazards(design, draws), summary, details
    )


def fit_point_estimate(
    cause: str, predictors: Predictors, design: Design, settings: Mapping[str, Any]
) -> Component:
    """Cox, ridge, lasso or elastic net. Without genes there is nothing to penalise."""
    method, genes = settings["method"], design.genes.shape[1]
    if genes and method != "cox":  # the penalty does not reach the covariates
        risk_sets = RiskSets(design.time, design.event, design.stratum)
        fit_cox(design.covariates, risk_sets, terms=predictors.terms[genes:])
    if genes and method == "ridge":
        from bencox.fitting.ridge import fit_ridge

        return component_from_estimate(
            cause, predictors, design, *fit_ridge(design, settings["seed"], settings.get("penalty"))
        )
    if genes and method != "cox":
        from bencox.fitting.coxnet import fit_coxnet

        l1_ratio = 1.0 if method == "lasso" else settings["l1_ratio"]
        return component_from_estimate(
            cause, predictors, design, *fit_coxnet(design, settings["seed"], l1_ratio)
        )
    if genes >= (events := design.event.sum()):
        raise CannotFit(
            f"method cox cannot fit {genes:,} genes to {events:,} events. Set `genes: false`, or"
            " use ridge or ben."
        )
    estimate, covariance = fit_cox(
        design.predictors,
        RiskSets(design.time, design.event, design.stratum),
        terms=predictors.terms,
    )
    unbounded = [
        term
        for term, variance in zip(predictors.terms, np.diag(covariance), strict=True)
        if variance > UNBOUNDED_SD**2
    ]
    details = {
        "warnings": (
            [f"the data do not bound the coefficients of {listing(unbounded)}"] if unbounded else []
        )
    }
    return component_from_estimate(cause, predictors, design, estimate, details, covariance)


def project_component(
    full: Component, design: Design, genes: signature.GeneSet, posterior: bool
) -> Component:
    """`full`, reduced to these genes."""
    predictors = replace(full.predictors, scaling=full.predictors.scaling.take(genes.columns))
    small, mean = signature.project(design, full.mean[None], genes.columns)
    details = {"fidelity": genes.fidelity}
    if not posterior:
        return component_from_estimate(full.cause, predictors, small, mean[0], details)
    _, draws = signature.project(design, full.draws, genes.columns)
    return replace(
        component_from_draws(full.cause, predictors, small, draws, len(draws)),
        mean=mean[0],
        details=details,
    )


def fit_signature(
    full: Component, design: Design, settings: Mapping[str, Any], posterior: bool
) -> Component:
    if not design.genes.shape[1]:
        return full
    genes = signature.choose_gene_set(
        design, full.mean, settings["max_genes"], settings["fidelity"]
    )
    return project_component(full, design, genes, posterior)


def _with_level_warnings(part: Component, clinical: Columns) -> Component:
    notes = list(part.details.get("warnings", []))
    for item in part.predictors.covariates + part.predictors.strata:
        notes += level_warnings(item, clinical)
    return replace(part, details={**part.details, "warnings": list(dict.fromkeys(notes))})


def assemble(
    name: str,
    components: Sequence[Component],
    train: Cohort,
    settings: Mapping[str, Any],
    converged: bool | None,
) -> Model:
    training = {
        "patients": len(train),
        "events": int(train.event.sum()),
        "follow_up_years": float(train.time.max() / DAYS_PER_YEAR),
        **{key: train.record[key] for key in ("event", "status", "transform", "id")},
    }
    parts = [_with_level_warnings(part, train.patients.clinical) for part in components]
    return Model(name, parts, converged is not None, converged, training, dict(settings))
