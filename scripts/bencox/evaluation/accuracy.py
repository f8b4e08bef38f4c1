"""How close predicted risks come to what happened, and what acting on them gains."""

import numpy as np

from bencox.arrays import Array
from bencox.survival.followup import CENSORED, EVENT, FollowUp, delayed, observed_risk, ratio


def brier(followup: FollowUp, risks: Array, days: Array) -> Array:
    """The censoring-weighted Brier score (replicates x days) of `risks` (patients x days)."""
    ended, status = followup.ended(days), followup.status[:, None]
    known = (ended & (status != CENSORED)) * ((status == EVENT) - risks) ** 2
    total = (followup.counts * followup.exit_weight) @ known
    total += followup.survivor_total(risks**2, days)
    return total / followup.size[:, None]


def integrated_brier(followup: FollowUp, risks: Array, days: Array) -> Array:
    """The mean over a grid that starts at zero, by the trapezoid rule."""
    return np.trapezoid(brier(followup, risks, days), days, axis=1) / days[-1]


def observed_share(followup: FollowUp, day: float) -> Array:
    case, weights = followup.at_horizon(day)
    return weights @ case / followup.size


def scaled_brier(followup: FollowUp, risk: Array, day: float) -> Array:
    """The share of the Brier score saved, against giving everyone the observed risk."""
    share = observed_share(followup, day)
    return 1 - ratio(brier(followup, risk[:, None], np.array([day]))[:, 0], share * (1 - share))


def observed_expected(followup: FollowUp, risk: Array, day: float) -> Array:
    return ratio(observed_share(followup, day), followup.population(day) @ risk / followup.size)


def net_benefit(
    time: Array,
    status: Array,
    risk: Array,
    day: float,
    threshold: float,
    entry: Array | None = None,
) -> float:
    """True positives per patient, less false ones at the threshold's odds (Vickers et al. 2008)."""
    if np.isnan(risk).any():
        return np.nan
    treated = risk >= threshold
    if delayed(entry) is not None:
        # The treated alone may be too few, early on, for a Kaplan-Meier curve of their own.
        case, (weights,) = FollowUp(time, status, entry=entry).at_horizon(day)
        gain = np.where(case, 1, -threshold / (1 - threshold))
        return float(weights @ (treated * gain) / len(time))
    observed = observed_risk(time[treated], status[treated], day)
    return float(treated.mean() * (observed - (1 - observed) * threshold / (1 - threshold)))
