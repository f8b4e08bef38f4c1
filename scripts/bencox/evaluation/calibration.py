"""Whether predicted risks match observed ones at a horizon."""

import contextlib

import numpy as np
from scipy.special import chdtrc, expit, logit

from bencox.arrays import Array
from bencox.errors import CannotFit
from bencox.evaluation.predictions import Predictions
from bencox.splines import restricted_cubic, spline_knots
from bencox.survival.cox import fit_cox
from bencox.survival.followup import EVENT, FollowUp, anyone_event_free, kaplan_meier, ratio
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets

GROUPS, FEWEST_EVENTS_PER_GROUP = 10, 5


def log_odds(risk: Array) -> Array:
    """Kept finite, since a risk may be exactly 0 or 1."""
    return logit(np.clip(risk, 1e-9, 1 - 1e-9))


def weighted_logistic(x: Array, outcome: Array, weights: Array) -> Array:
    """One fit for each row of weights, intercept first. NaN where no finite, unique fit exists."""
    centre, scale = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    x = np.column_stack([np.ones(len(x)), (x - centre) / scale])
    size = x.shape[1]
    products = (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    beta, converged = np.zeros((len(weights), size)), np.zeros(len(weights), bool)
    active = np.flatnonzero(~np.isnan(weights).any(axis=1))
    for _ in range(40):
        fitted = expit(beta[active] @ x.T)
        hessian = ((weights[active] * fitted * (1 - fitted)) @ products).reshape(-1, size, size)
        gradient = (weights[active] * (outcome - fitted)) @ x
        solvable = np.linalg.eigvalsh(hessian)[:, 0] > 1e-9
        active = active[solvable]
        step = np.linalg.solve(hessian[solvable], gradient[solvable, :, None])[..., 0]
        length = np.abs(step).max(axis=1)
        beta[active] += step / np.maximum(1, length / 5)[:, None]
        converged[active[length < 1e-6]] = True
        if not len(active := active[length >= 1e-6]):
            break
    slopes = np.where(converged[:, None], beta[:, 1:] / scale, np.nan)
    return np.column_stack([beta[:, 0] - slopes @ centre, slopes])


def recalibration(followup: FollowUp, risk: Array, day: float) -> tuple[Array, Array]:
    """The intercept and slope of the outcome on logit(risk), fitted jointly."""
    fitted = weighted_logistic(log_odds(risk)[:, None], *followup.at_horizon(day))
    return fitted[:, 0], fitted[:, 1]


def score_slope(part: Predictions) -> Array:
    """The Cox coefficient of the risk score, within the model's strata and any folds, and its
    standard error. NaN if it has no finite estimate."""
    outcome = Outcome(part["time_days"], part["status"] == EVENT, part.entry)
    stratum = part["stratum"] * len(outcome) + part.columns.get("fold", 0)
    if (sd := part["risk_score"].std()) > 1e-9:
        with contextlib.suppress(CannotFit):
            x = (part["risk_score"] - part["risk_score"].mean())[:, None] / sd
            (slope,), ((variance,),) = fit_cox(x, RiskSets(outcome, stratum, "efron"))
            return np.array([slope, np.sqrt(variance)]) / sd
    return np.full(2, np.nan)


def smooth_calibration(followup: FollowUp, risk: Array, day: float, at: Array) -> Array:
    """Observed risk (replicates x `at`), by a three-knot spline in logit(risk)."""
    knots = spline_knots(log_odds(risk), 3)
    if len(set(knots)) < 3:
        return np.full((len(followup.counts), len(at)), np.nan)
    fitted = weighted_logistic(restricted_cubic(log_odds(risk), knots), *followup.at_horizon(day))
    return expit(fitted[:, :1] + fitted[:, 1:] @ restricted_cubic(log_odds(at), knots).T)


def calibration_in_the_large(followup: FollowUp, risk: Array, day: float) -> Array:
    """The intercept with the slope held at 1: above zero, the risks are too low on the whole."""
    (case, weights), offset = followup.at_horizon(day), log_odds(risk)
    cases, intercept = weights @ case, np.zeros(len(weights))
    defined = (cases > 0) & (weights @ ~case > 0)
    for _ in range(200):
        fitted = expit(offset + intercept[:, None])
        step = ratio(
            cases - (weights * fitted).sum(axis=1), (weights * fitted * (1 - fitted)).sum(axis=1)
        )
        step = np.where(defined, step, 0)
        intercept += step / np.maximum(1, np.abs(step))
        if not (np.abs(step) > 1e-8).any():
            break
    return np.where(defined & (np.abs(step) < 1e-6), intercept, np.nan)


def calibration_index(followup: FollowUp, risk: Array, day: float) -> tuple[Array, Array]:
    """ICI, the mean distance between the smooth curve and the predictions, and its error.

    Noise can only lengthen a distance, so percentiles of resampled ICIs lie too high. But by the
    triangle inequality, ICI errs by no more than the curve does on average, and the bootstrap
    estimates that as the distance between a replicate's curve and the patients' own.
    """
    curves = smooth_calibration(followup, risk, day, risk)
    as_they_are = FollowUp(followup.time, followup.status, entry=followup.entry)
    own = smooth_calibration(as_they_are, risk, day, risk)
    index = (followup.population(day) * np.abs(curves - risk)).sum(axis=1) / followup.size
    return index, (as_they_are.population(day) * np.abs(curves - own)).mean(axis=1)


def quantile_groups(values: Array, groups: int, counts: Array | None = None) -> Array:
    """Each patient's group from 0 (replicates x patients), cut at quantiles. Ties stay together."""
    counts = np.ones((1, len(values))) if counts is None else counts
    order = np.argsort(values, kind="stable")
    below = (np.cumsum(counts[:, order], axis=1) - counts[:, order])[
        :, np.searchsorted(values[order], values)
    ]
    last = np.maximum(counts.sum(axis=1, keepdims=True) - 1, 1)
    return np.clip(np.ceil(groups * below / last) - 1, 0, groups - 1).astype(int)


def gnd_paper(followup: FollowUp, risk: Array, day: float) -> Array:
    """The paper's statistic: events by decile against the overall rate. No calibration test."""
    counts, case = followup.counts, (followup.time <= day) & (followup.status == EVENT)
    cell = (
        quantile_groups(risk, GROUPS, counts) + GROUPS * np.arange(len(counts))[:, None]
    ).ravel()
    sizes, observed = (
        np.bincount(cell, w.ravel(), GROUPS * len(counts)).reshape(-1, GROUPS)
        for w in (counts, counts * case)
    )
    expected = sizes * (observed.sum(axis=1) / followup.size)[:, None]
    statistic = np.nansum(ratio((observed - expected) ** 2, expected), axis=1)
    return np.where((expected > 0).sum(axis=1) >= 2, statistic, np.nan)


def gnd_groups(
    time: Array, event: Array, risk: Array, day: float, entry: Array | None = None
) -> list[Array]:
    """Deciles of risk, merged until each has five events by `day`, and a survivor."""
    decile, case = quantile_groups(risk, GROUPS)[0], event & (time <= day)
    groups = [np.flatnonzero(decile == number) for number in np.unique(decile)]

    def has_survivor(group: Array) -> bool:
        """Without one, Kaplan-Meier is zero and has no variance."""
        entered = None if entry is None else entry[group]
        return kaplan_meier(time[group], case[group], entered)[1][-1] > 0

    while len(groups) > 1:
        events = [case[group].sum() for group in groups]
        if min(events) < FEWEST_EVENTS_PER_GROUP:
            poorest = int(np.argmin(events))
        elif not all(survivors := [has_survivor(group) for group in groups]):
            poorest = survivors.index(False)
        else:
            break
        neighbour = min(
            (k for k in (poorest - 1, poorest + 1) if 0 <= k < len(groups)), key=events.__getitem__
        )
        first = min(poorest, neighbour)
        groups[first : first + 2] = [np.concatenate(groups[first : first + 2])]
    return groups


def survival_at(time: Array, event: Array, day: float) -> tuple[float, float]:
    """Kaplan-Meier survival at `day`, and the variance of its logarithm."""
    _, survival, log_variance = kaplan_meier(time, event & (time <= day))
    return survival[-1], log_variance[-1]


def gnd(time: Array, event: Array, risk: Array, day: float) -> tuple[float, float, float]:
    """The Greenwood-Nam-D'Agostino test (Demler et al. 2015): chi-square, df and p-value.

    Its variances are moved to the predicted risks, and no df is lost to a model that is given. As
    published, it rejects true risks in a seventh of small cohorts.
    """
    groups, statistic = gnd_groups(time, event, risk, day), 0.0
    if (
        len(groups) < 2
        or np.isnan(risk).any()
        or not anyone_event_free(time, event.astype(int), day)
    ):
        return np.nan, np.nan, np.nan
    for group in groups:
        survival, log_variance = survival_at(time[group], event[group], day)
        expected = np.clip(risk[group].mean(), 1e-9, 1 - 1e-9)
        # One over the number of uncensored patients who would be as informative.
        per_patient = survival * log_variance / (1 - survival)
        statistic += (1 - survival - expected) ** 2 / (expected * (1 - expected) * per_patient)
    freedom = np.nan if np.isnan(statistic) else len(groups)
    return statistic, freedom, chdtrc(freedom, statistic)
