"""One cause's Cox model, from draws or from an estimate: its summary and its baseline hazards."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bencox.arrays import Array, evenly_spaced, stream
from bencox.fitting.average_baseline import average_baseline
from bencox.fitting.baselines import baseline_hazards
from bencox.fitting.design_warnings import design_warnings
from bencox.fitting.summary import summarise_draws, summarise_estimate
from bencox.model.baseline import AnyBaseline
from bencox.model.fitted import Component, Details, Summary
from bencox.model.transfer import without_features
from bencox.prepare.design import Design
from bencox.prepare.predictors import Predictors
from bencox.prepare.training_sets import Designs

FEWEST_DRAWS_OF_A_STUDY = 500
# Given a study's name: its own mean, and its own draws in the `study_rows` of those that are kept.
OwnEffects = Callable[[str], tuple[Array, Array]]


def study_rows(draws: int, studies: int) -> Array:
    """Each study keeps fewer of the draws, or a transcriptome's file would multiply in size."""
    return evenly_spaced(draws, max(draws // studies, FEWEST_DRAWS_OF_A_STUDY))


def _each_study(
    cause: str,
    predictors: Predictors,
    designs: list[Design],
    imputation: Array,
    summary: Summary,
    own_effects: OwnEffects,
) -> dict[str, Component]:
    """Each with its own scaling and baselines, and without the features that it lacks."""
    found = {}
    for name in designs[0].studies:
        own, (mean, draws) = predictors.of_study(name), own_effects(name)
        rows = [replace(design.take(design.studies[name]), study=None) for design in designs]
        summary = summarise_draws(own, draws) if len(draws) > 1 else summary
        part = _component(cause, own, rows, mean, draws, imputation, summary, {})
        found[name] = without_features(part, set(np.array(own.terms)[~own.measured].tolist()))
    return found


def _average_baselines(
    cause: str, studies: dict[str, Component], designs: list[Design], periods: int, draws: int
) -> dict[int, AnyBaseline]:
    """By stratum, over the studies that had events in it."""
    found: dict[int, AnyBaseline] = {}
    for stratum in sorted({number for own in studies.values() for number in own.baselines}):
        names = [name for name, own in studies.items() if stratum in own.baselines]
        days = []
        for name in names:  # an imputed stratum's patients differ between the designs
            within = [(own.study == name) & (own.stratum // periods == stratum) for own in designs]
            members = np.any(within, axis=0) & designs[0].outcome.event
            days.append(designs[0].outcome.time[members])
        baselines = [studies[name].baselines[stratum] for name in names]
        found[stratum] = average_baseline(baselines, days, draws, stream(0, cause, stratum))
    return found


def _component(
    cause: str,
    predictors: Predictors,
    designs: Designs,
    mean: Array,
    draws: Array,
    imputation: Array,
    summary: Summary,
    details: Details,
    own_effects: OwnEffects | None = None,
) -> Component:
    """`designs` are the training designs, and `mean` and `draws` are of their columns."""
    if notes := design_warnings(designs[0]):
        details = {**details, "warnings": details.get("warnings", []) + notes}
    if len(designs) > 1:
        details = {**details, "imputations": len(designs)}
    layout, studies = predictors.period_layout, None
    periods = layout.count if layout else 1
    if designs[0].study is None:
        baselines = baseline_hazards(designs, draws, imputation, periods)
    else:
        rows, each = study_rows(len(draws), len(designs[0].studies)), list(designs)
        own_effects = own_effects or (lambda _: (mean, draws[rows]))
        numbers = imputation[rows] if len(draws) > 1 else imputation
        studies = _each_study(cause, predictors, each, numbers, summary, own_effects)
        baselines = _average_baselines(cause, studies, each, periods, len(draws))
    common = layout.common(mean) if layout else mean
    part = Component(cause, predictors, common, draws, baselines, summary, details, studies=studies)
    return with_draws(part, draws)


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
    own_effects: OwnEffects | None = None,
) -> Component:
    """Summaries use every draw. Prediction uses `keep` of them, evenly spaced. With several
    designs, `imputation` numbers each draw's own, from 1."""
    if imputation is None:
        imputation = np.ones(len(draws), int)
    rows = kept_rows(len(draws), keep, imputation)
    kept = draws[rows].astype(np.float32, copy=False)
    mean, summary = draws.mean(axis=0, dtype=float), summarise_draws(predictors, draws)
    return _component(
        cause, predictors, designs, mean, kept, imputation[rows], summary, {}, own_effects
    )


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
