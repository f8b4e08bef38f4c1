"""One cause's Cox model, from draws or from an estimate: its summary and its baseline hazards."""

from dataclasses import replace

import numpy as np

from bencox.arrays import Array, evenly_spaced
from bencox.fitting.baselines import baseline_hazards
from bencox.fitting.design_warnings import design_warnings
from bencox.fitting.summary import summarise_draws, summarise_estimate
from bencox.model.fitted import Component, Details, Summary
from bencox.prepare.predictors import Predictors
from bencox.prepare.training_sets import Designs


def _component(
    cause: str,
    predictors: Predictors,
    designs: Designs,
    mean: Array,
    draws: Array,
    imputation: Array,
    summary: Summary,
    details: Details,
) -> Component:
    """`designs` are the training designs, and `mean` and `draws` are of their columns."""
    if notes := design_warnings(designs[0]):
        details = {**details, "warnings": details.get("warnings", []) + notes}
    if len(designs) > 1:
        details = {**details, "imputations": len(designs)}
    layout = predictors.period_layout
    baselines = baseline_hazards(designs, draws, imputation, layout.count if layout else 1)
    mean = layout.common(mean) if layout else mean
    return with_draws(Component(cause, predictors, mean, draws, baselines, summary, details), draws)


def with_draws(part: Component, draws: Array) -> Component:
    """`draws` are of the fitted terms, which with periods are not the model's own."""
    if layout := part.predictors.period_layout:
        return replace(part, draws=layout.common(draws), period_draws=layout.by_period(draws))
    return replace(part, draws=draws)


def kept_rows(draws: int, keep: int, imputation: Array | None) -> Array:
    """Evenly spaced, and in the order of any imputations, so that each gets its share."""
    order = np.arange(draws) if imputation is None else np.argsort(imputation, kind="stable")
    return order[evenly_spaced(draws, keep)]


def component_from_draws(
    cause: str,
    predictors: Predictors,
    designs: Designs,
    draws: Array,
    keep: int,
    imputation: Array | None = None,
) -> Component:
    """Summaries use every draw. Prediction uses `keep` of them, evenly spaced. With several
    designs, `imputation` numbers each draw's own, from 1."""
    if imputation is None:
        imputation = np.ones(len(draws), int)
    rows = kept_rows(len(draws), keep, imputation)
    kept = draws[rows].astype(np.float32, copy=False)
    mean, summary = draws.mean(axis=0, dtype=float), summarise_draws(predictors, draws)
    return _component(cause, predictors, designs, mean, kept, imputation[rows], summary, {})


def component_from_estimate(
    cause: str,
    predictors: Predictors,
    designs: Designs,
    estimate: Array,
    details: Details,
    summary: Summary | None = None,
) -> Component:
    """Without a `summary`, it gets one that has no intervals."""
    draws, each = estimate[None].astype(np.float32), np.arange(len(designs)) + 1
    summary = summary or summarise_estimate(predictors, estimate)
    return _component(cause, predictors, designs, estimate, draws, each, summary, details)
