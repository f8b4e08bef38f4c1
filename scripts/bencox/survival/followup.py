"""Observed follow-up: Kaplan-Meier estimates and censoring weights."""

import numpy as np

from bencox.arrays import Array, reaches

CENSORED, EVENT, COMPETING = 0, 1, 2


def ratio(top: Array, bottom: Array) -> Array:
    """NaN where the denominator is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


class FollowUp:
    """Times and statuses under each row of `counts`, the times that each patient was drawn."""

    def __init__(self, time: Array, status: Array, counts: Array | None = None) -> None:
        self.time, self.status = time, status
        self.counts = np.ones((1, len(time))) if counts is None else counts
        self.size = self.counts.sum(axis=1)
        order = np.argsort(time, kind="stable")
        self.times, starts = np.unique(time[order], return_index=True)

        def at_each_time(mask: Array) -> Array:
            return np.add.reduceat((self.counts * mask)[:, order], starts, axis=1)

        leaving, censored = at_each_time(status >= 0), at_each_time(status == CENSORED)
        beyond = self.size[:, None] - np.cumsum(leaving, axis=1)
        # At a tie, events come first: their patients are no longer there to be censored.
        stays = 1 - censored / np.maximum(beyond + censored, 1)
        self.uncensored = np.hstack([np.ones((len(stays), 1)), np.cumprod(stays, axis=1)])
        just_before = self.uncensored[:, np.searchsorted(self.times, time)]
        self.inverse_censoring = 1 / np.where(just_before > 0, just_before, np.inf)  # 1 / G(Y-)

    def _horizon(self, days: Array | float) -> Array:
        """A study that was cut at a horizon, but for its leap days, reaches that horizon."""
        longest = self.times[-1]
        return np.where(reaches(longest, days), np.minimum(days, longest), days)

    def ended(self, days: Array) -> Array:
        """Patients x days: whose follow-up is over. One censored on the day is event-free there."""
        time, horizon = self.time[:, None], self._horizon(days)
        return np.where(self.status[:, None] == CENSORED, time < horizon, time <= horizon)

    def survivor_weight(self, days: Array) -> Array:
        """1 / G(t-), replicates x days. NaN where nobody is known to be event-free at t."""
        position = np.searchsorted(self.times, self._horizon(days))
        return ratio(
            np.ones(1), self.uncensored[:, position] * (self.counts @ ~self.ended(days) > 0)
        )

    def at_horizon(self, day: float) -> tuple[Array, Array]:
        """Who has had the event by then, and the weights that make up for those lost before."""
        ended = self.ended(np.array([day]))[:, 0]
        survivor = self.survivor_weight(np.array([day]))
        weights = np.where(ended, self.inverse_censoring * (self.status != CENSORED), survivor)
        return ended & (self.status == EVENT), self.counts * weights + 0 * survivor


def anyone_event_free(time: Array, status: Array, day: float) -> bool:
    """Whether some patient is known to be without an event at that day."""
    return not FollowUp(time, status).ended(np.array([day])).all()


def kaplan_meier(time: Array, event: Array) -> tuple[Array, Array, Array]:
    """Distinct times, survival after each, and Greenwood's variance of its logarithm."""
    times, position = np.unique(time, return_inverse=True)
    events, at_risk = np.bincount(position, event), np.cumsum(np.bincount(position)[::-1])[::-1]
    return (
        times,
        np.cumprod(1 - events / at_risk),
        np.cumsum(ratio(events, at_risk * (at_risk - events))),
    )


def log_log_interval(survival: Array, log_variance: Array) -> tuple[Array, Array]:
    """Pointwise 95% limits of a Kaplan-Meier curve."""
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = np.exp(1.96 * np.sqrt(log_variance) / -np.log(survival))
    return survival**factor, survival ** (1 / factor)


def observed_risk(time: Array, status: Array, day: float) -> float:
    """Aalen-Johansen risk by `day`; without competing events, one minus Kaplan-Meier."""
    if not len(time):
        return 0.0
    followup = FollowUp(time, status)
    return float(followup.inverse_censoring[0, (time <= day) & (status == EVENT)].sum() / len(time))


def median_follow_up(time: Array, event: Array) -> float:
    """By the reverse Kaplan-Meier method. NaN if the curve never reaches one half."""
    times, followed, _ = kaplan_meier(time, ~event)
    reached = np.flatnonzero(followed <= 0.5 + 1e-12)
    return float(times[reached[0]]) if len(reached) else float("nan")
