"""Compare the hazards of groups of patients. A competing event censors, so they are the hazards
of one cause among those who are still free of all."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc

from bencox.arrays import Array
from bencox.survival.cox import fit_cox
from bencox.survival.followup import delayed, number_at_risk, ratio
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets


class LogRank(NamedTuple):
    chi_square: float = np.nan
    df: float = np.nan
    p_value: float = np.nan


def _counts(outcome: Outcome, group: Array) -> tuple[Array, Array]:
    """Those at risk, and their events, as event times x the groups that have patients."""
    times, at_risk, events = np.unique(outcome.time[outcome.event]), [], []
    for number in np.unique(group):
        own = outcome.take(np.flatnonzero(group == number))
        at_risk.append(number_at_risk(own.time, delayed(own.entry), times))
        events.append(np.bincount(np.searchsorted(times, own.time[own.event]), None, len(times)))
    return np.column_stack(at_risk), np.column_stack(events)


def log_rank(outcome: Outcome, group: Array, variance_factor: float = 1) -> LogRank:
    """Whether all groups share one hazard. One that is never at risk beside another adds no df."""
    if not outcome.events:
        return LogRank()
    at_risk, events = _counts(outcome, group)
    everyone, all_events = at_risk.sum(axis=1), events.sum(axis=1)
    shares = at_risk / everyone[:, None]
    excess = events.sum(axis=0) - all_events @ shares
    weights = np.nan_to_num(ratio(all_events * (everyone - all_events), everyone - 1))
    sizes, directions = np.linalg.eigh(np.diag(weights @ shares) - (shares.T * weights) @ shares)
    if not (informed := sizes > 1e-9).any():
        return LogRank()
    statistic = (
        float(((excess @ directions[:, informed]) ** 2 / sizes[informed]).sum()) / variance_factor
    )
    return LogRank(statistic, int(informed.sum()), float(chdtrc(informed.sum(), statistic)))


def hazard_ratios(
    outcome: Outcome, group: Array, variance_factor: float = 1
) -> tuple[int | None, dict[int, Array]]:
    """The reference group, and each other group's hazard ratio with its 95% Wald limits.

    Two groups have a finite ratio only if each has an event while the other is at risk, directly
    or by way of a third. So a group without events has none. The reference is the lowest group
    that can be compared with any other. Ties are Efron's.
    """
    if not outcome.events:
        return None, {}
    at_risk, events = _counts(outcome, group)
    _, family = connected_components(events.T @ at_risk > 0, connection="strong")
    if not len(comparable := np.flatnonzero(np.bincount(family)[family] > 1)):
        return None, {}
    reference, *others = np.unique(group)[family == family[comparable[0]]].tolist()
    rows = np.flatnonzero(np.isin(group, [reference, *others]))
    indicators = (group[rows, None] == others).astype(float)
    estimate, covariance = fit_cox(indicators, RiskSets(outcome.take(rows), ties="efron"))
    margin = 1.96 * np.sqrt(variance_factor * np.diag(covariance))
    ratios = np.exp(estimate[:, None] + margin[:, None] * [0, -1, 1])
    return reference, dict(zip(others, ratios, strict=True))
