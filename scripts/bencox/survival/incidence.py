"""The observed risk of one cause over time, with its interval."""

from typing import NamedTuple

import numpy as np

from bencox.arrays import Array
from bencox.survival.followup import (
    CENSORED,
    EVENT,
    delayed,
    log_log_interval,
    number_at_risk,
    ratio,
)


class Incidence(NamedTuple):
    """After each distinct time. The 95% limits are NaN while the risk is 0 or 1."""

    times: Array
    risk: Array
    variance: Array
    lower: Array
    upper: Array

    def at(self, day: float) -> tuple[float, float, float]:
        """The risk and its limits."""
        last = np.searchsorted(self.times, day, "right") - 1
        if last < 0:
            return 0.0, np.nan, np.nan
        return self.risk[last], self.lower[last], self.upper[last]


def cumulative_incidence(
    time: Array, status: Array, entry: Array | None = None, variance_factor: float = 1
) -> Incidence:
    """Aalen and Johansen's estimate, with the delta method's variance and log-log limits.

    Without competing events, it is one minus Kaplan-Meier, and the variance is Greenwood's.
    """
    times, position = np.unique(time, return_inverse=True)
    at_risk = number_at_risk(time, delayed(entry), times).astype(float)
    own, any_cause = (np.bincount(position, mask) for mask in (status == EVENT, status != CENSORED))
    event_free_before = np.r_[1, np.cumprod(1 - any_cause / at_risk)[:-1]]
    steps = event_free_before * own / at_risk
    risk = np.cumsum(steps).round(14)  # so that a curve which ends at 1 does so exactly

    # A time's events move its own step, and scale all the steps after it. The sums over earlier
    # times j of (risk[t] - risk[j])^2 and (risk[t] - risk[j]) are expanded into running sums.
    scaling = np.nan_to_num(ratio(any_cause, at_risk * (at_risk - any_cause)))
    shared = steps / at_risk
    variance = (
        np.cumsum(event_free_before * steps * (at_risk - own) / at_risk**2)
        + risk**2 * np.cumsum(scaling)
        - 2 * risk * np.cumsum(risk * scaling + shared)
        + np.cumsum(risk**2 * scaling + 2 * risk * shared)
    ).clip(0)
    spared = np.where((risk > 0) & (risk < 1), 1 - risk, np.nan)
    low, high = log_log_interval(spared, variance_factor * variance / spared**2)
    return Incidence(times, risk, variance, 1 - high, 1 - low)
