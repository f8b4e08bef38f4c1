"""One cause's Cox model, from draws or from an estimate: its summary and its baseline hazards."""

import numpy as np

from bencox.arrays import Array, chunks, evenly_spaced
from bencox.fitting.summary import summarise_draws, summarise_estimate
from bencox.model.baseline import AtRisk, Baseline, Breslow, shareable_baseline, weighed_draws
from bencox.model.fitted import Component, Details, linear_predictors
from bencox.prepare.design import Design
from bencox.prepare.predictors import Predictors


def baseline_hazards(design: Design, draws: Array) -> dict[int, Baseline]:
    """Breslow's estimate on the training patients, for each draw, by stratum."""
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
            last_time = np.searchsorted(exact.time, design.outcome.time[members], "right") - 1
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
    details: Details,
    covariance: Array | None = None,
) -> Component:
    draws, summary = (
        estimate[None].astype(np.float32),
        summarise_estimate(predictors, estimate, covariance),
    )
    return Component(
        cause, predictors, estimate, draws, baseline_hazards(design, draws), summary, details
    )
