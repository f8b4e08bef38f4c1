"""Fit a model's components by its method, and assemble the one fitted-model type."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, chunks, evenly_spaced, stream_seed
from bencox.cohort.cohort import Cohort
from bencox.errors import BencoxError, listing
from bencox.fitting import signature
from bencox.fitting.cox import fit_cox
from bencox.fitting.likelihood import Design, RiskSets
from bencox.fitting.summary import summarise_draws, summarise_estimate
from bencox.model.fitted import Baseline, Component, Model, linear_predictors
from bencox.prepare.predictors import Predictors

UNBOUNDED_SD = 20


def baseline_hazards(design: Design, draws: Array) -> Baseline:
    """Breslow's estimate on the training patients, once for each draw."""
    risk_sets, x = RiskSets(design.time, design.event, design.stratum), design.predictors
    increments = np.hstack(
        [
            risk_sets.breslow(linear_predictors(x, draws[rows])).astype(np.float32)
            for rows in chunks(len(draws), len(x))
        ]
    )
    closing = risk_sets.closing
    return Baseline(
        risk_sets.stratum[closing], risk_sets.time[closing], risk_sets.counts, increments
    )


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
        raise BencoxError(
            f"method cox cannot fit {genes:,} genes to {events:,} events. Set `genes: false`, or"
            " use ridge or ben."
        )
    estimate, covariance = fit_cox(
        design.predictors, RiskSets(design.time, design.event, design.stratum)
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
        **{key: train.record[key] for key in ("event", "transform", "id")},
    }
    posterior, seed = converged is not None, stream_seed(settings.get("seed", 0), "baseline") // 2
    return Model(name, list(components), posterior, converged, training, dict(settings), seed)
