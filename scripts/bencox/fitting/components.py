"""One cause's Cox model, from draws or from an estimate: its summary and its baseline hazards."""

import numpy as np

from bencox.arrays import Array, chunks, evenly_spaced
from bencox.fitting.design_warnings import design_warnings
from bencox.fitting.summary import summarise_draws, summarise_estimate
from bencox.model.baseline import (
    AtRisk,
    Baseline,
    Breslow,
    joined,
    shareable_baseline,
    weighed_draws,
)
from bencox.model.fitted import Component, Details, Summary, linear_predictors
from bencox.prepare.design import Design
from bencox.prepare.predictors import Predictors


def _by_stratum_of_design(design: Design, draws: Array) -> dict[int, Baseline]:
    risk_sets, x = design.risk_sets, design.predictors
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
        follow_up = float(design.outcome.time[members].max())
        if len(draws) == 1:
            baselines[stratum] = exact.of_point_estimate(follow_up)
        else:
            own = design.outcome.take(members)
            last = np.searchsorted(exact.time, own.time, "right") - 1
            first = 0 if own.entry is None else np.searchsorted(exact.time, own.entry, "right")
            at_risk = AtRisk(eta[members], last, np.ones(members.sum()), first)
            baselines[stratum] = shareable_baseline(exact, at_risk, follow_up)
    return baselines


def baseline_hazards(design: Design, draws: Array, periods: int = 1) -> dict[int, Baseline]:
    """Breslow's estimate on the training patients, for each draw, by stratum."""
    parts = _by_stratum_of_design(design, draws)
    # The design has a stratum for each period of each of the model's strata.
    return {
        stratum: joined(
            [own for number, own in parts.items() if number // periods == stratum],
            float(design.outcome.time[design.stratum // periods == stratum].max()),
        )
        for stratum in sorted({number // periods for number in parts})
    }


def _component(
    cause: str,
    predictors: Predictors,
    design: Design,
    mean: Array,
    draws: Array,
    summary: Summary,
    details: Details,
) -> Component:
    """`design` is the training design, and `mean` and `draws` are of its columns."""
    if notes := design_warnings(design):
        details = {**details, "warnings": details.get("warnings", []) + notes}
    layout, period_draws = predictors.period_layout, None
    baselines = baseline_hazards(design, draws, layout.count if layout else 1)
    if layout:
        mean, draws, period_draws = (
            layout.common(mean),
            layout.common(draws),
            layout.by_period(draws),
        )
    return Component(
        cause, predictors, mean, draws, baselines, summary, details, period_draws=period_draws
    )


def component_from_draws(
    cause: str, predictors: Predictors, design: Design, draws: Array, keep: int
) -> Component:
    """Summaries use every draw. Prediction uses `keep` of them, evenly spaced."""
    kept = draws[evenly_spaced(len(draws), keep)].astype(np.float32)
    mean, summary = draws.mean(axis=0, dtype=float), summarise_draws(predictors, draws)
    return _component(cause, predictors, design, mean, kept, summary, {})


def component_from_estimate(
    cause: str,
    predictors: Predictors,
    design: Design,
    estimate: Array,
    details: Details,
    covariance: Array | None = None,
) -> Component:
    draws = estimate[None].astype(np.float32)
    summary = summarise_estimate(predictors, estimate, covariance)
    return _component(cause, predictors, design, estimate, draws, summary, details)
