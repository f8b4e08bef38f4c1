"""Observed follow-up: Kaplan-Meier estimates, and weights for censoring and delayed entry.

A patient is at risk on (entry, time]. Without `entry`, everyone is at risk from the start.
"""

import numpy as np

from bencox.arrays import Array, reaches

CENSORED, EVENT, COMPETING = 0, 1, 2


def ratio(top: Array, bottom: Array) -> Array:
    """NaN where the denominator is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def delayed(entry: Array | None) -> Array | None:
    """None unless somebody enters late, so that entries of zero are the plain case."""
    return entry if entry is not None and (entry > 0).any() else None


def number_at_risk(time: Array, entry: Array | None, days: Array) -> Array:
    entered = len(time) if entry is None else np.searchsorted(np.sort(entry), days)
    return entered - np.searchsorted(np.sort(time), days)


class FollowUp:
    """Times and statuses under each row of `counts`, the times that each patient was drawn.

    A known outcome is weighted by one over the chance of being under observation at its time.
    The weighted patients then stand for everyone at the origin: also for those who were lost, and
    for those whose event came before they could enter.
    """

    def __init__(
        self, time: Array, status: Array, counts: Array | None = None, entry: Array | None = None
    ) -> None:
        self.time, self.status, self.entry = time, status, delayed(entry)
        self.counts = np.ones((1, len(time))) if counts is None else counts
        self.size = self.counts.sum(axis=1)
        order = np.argsort(time, kind="stable")
        self.times, starts = np.unique(time[order], return_index=True)

        def at_each_time(mask: Array) -> Array:
            return np.add.reduceat((self.counts * mask)[:, order], starts, axis=1)

        leaving, censored = at_each_time(status >= 0), at_each_time(status == CENSORED)
        beyond = self.size[:, None] - np.cumsum(leaving, axis=1)
        own_time = np.searchsorted(self.times, time)
        if self.entry is None:
            # At a tie, events come first: their patients are no longer there to be censored.
            self._uncensored = _running_product(1 - censored / np.maximum(beyond + censored, 1))
            just_before = self._uncensored[:, own_time]
            self.exit_weight = 1 / np.where(just_before > 0, just_before, np.inf)  # 1 / G(Y-)
        else:
            waiting = self._yet_to_enter(self.entry)
            at_risk, events = np.maximum(beyond + leaving - waiting, 1), leaving - censored
            self._survival = _running_product(1 - events / at_risk)
            # The share at risk is survival times the chance of being under observation.
            self.exit_weight = (self.size[:, None] * self._survival[:, :-1] / at_risk)[:, own_time]

    def _yet_to_enter(self, entry: Array) -> Array:
        """Replicates x distinct times."""
        order = np.argsort(entry, kind="stable")
        entered = np.pad(np.cumsum(self.counts[:, order], axis=1), ((0, 0), (1, 0)))
        return self.size[:, None] - entered[:, np.searchsorted(entry[order], self.times)]

    def _horizon(self, days: Array | float) -> Array:
        """A study that was cut at a horizon, but for its leap days, reaches that horizon."""
        longest = self.times[-1]
        return np.where(reaches(longest, days), np.minimum(days, longest), days)

    def ended(self, days: Array) -> Array:
        """Patients x days: whose follow-up is over. One censored on the day is event-free there."""
        time, horizon = self.time[:, None], self._horizon(days)
        return np.where(self.status[:, None] == CENSORED, time < horizon, time <= horizon)

    def event_free(self, days: Array) -> Array:
        """Patients x days: who is under observation, and without an event."""
        if self.entry is None:
            return ~self.ended(days)
        return ~self.ended(days) & (self.entry[:, None] < self._horizon(days))

    def _survivors(self, days: Array) -> Array:
        """With delayed entry, the weight of all who are event-free (replicates x days).

        NaN once everyone at risk has had an event: no weight is left for those who enter later.
        """
        survival = self._survival[:, np.searchsorted(self.times, self._horizon(days), "right")]
        return self.size[:, None] * np.where(survival > 0, survival, np.nan)

    def survivor_weight(self, days: Array) -> Array:
        """Of one event-free patient (replicates x days): 1 / G(t-), without delayed entry.

        NaN where nobody is known to be event-free at t.
        """
        observed = self.counts @ self.event_free(days)
        if self.entry is not None:
            return ratio(self._survivors(days), observed)
        position = np.searchsorted(self.times, self._horizon(days))
        return ratio(np.ones(1), self._uncensored[:, position] * (observed > 0))

    def survivor_total(self, values: Array, days: Array) -> Array:
        """The weighted sum of `values` (patients x days) over those event-free at each day.

        On a day when nobody is under observation, those who enter later stand in.
        """
        observed = self.event_free(days)
        total = self.counts @ (observed * values) * self.survivor_weight(days)
        if self.entry is None:
            return total
        later = ~self.ended(days)
        stand_in = ratio(self.counts @ (later * values), self.counts @ later)
        return np.where(self.counts @ observed > 0, total, stand_in * self._survivors(days))

    def at_horizon(self, day: float) -> tuple[Array, Array]:
        """Who has had the event by then, and the weights that make up for those not seen."""
        days = np.array([day])
        ended, survivor = self.ended(days)[:, 0], self.survivor_weight(days)
        weights = np.where(
            ended,
            self.exit_weight * (self.status != CENSORED),
            survivor * self.event_free(days)[:, 0],
        )
        return ended & (self.status == EVENT), self.counts * weights + 0 * survivor

    def population(self, day: float) -> Array:
        """Weights for a mean over everyone at the origin. Each row sums to `size`.

        Those who live to enter late are the healthier ones, so their plain mean will not do.
        """
        return self.counts if self.entry is None else self.at_horizon(day)[1]


def _running_product(factors: Array) -> Array:
    """Along each row, starting with the empty product."""
    return np.hstack([np.ones((len(factors), 1)), np.cumprod(factors, axis=1)])


def anyone_event_free(time: Array, status: Array, day: float, entry: Array | None = None) -> bool:
    """Whether some patient is under observation, and without an event, at that day."""
    return bool(FollowUp(time, status, entry=entry).event_free(np.array([day])).any())


def unobserved_spans(time: Array, entry: Array) -> tuple[Array, Array]:
    """The starts and ends of the spans, before the last entry, in which nobody is at risk."""
    order = np.argsort(entry, kind="stable")
    covered_until = np.r_[0, np.maximum.accumulate(time[order])[:-1]]
    gap = entry[order] > covered_until
    return covered_until[gap], entry[order][gap]


def kaplan_meier(
    time: Array, event: Array, entry: Array | None = None
) -> tuple[Array, Array, Array]:
    """Distinct times, survival after each, and Greenwood's variance of its logarithm."""
    times, position = np.unique(time, return_inverse=True)
    events, at_risk = np.bincount(position, event), number_at_risk(time, delayed(entry), times)
    return (
        times,
        np.cumprod(1 - events / at_risk),
        np.cumsum(ratio(events, at_risk * (at_risk - events))),
    )


def premature_zero(time: Array, event: Array, entry: Array | None) -> float:
    """The day when Kaplan-Meier falls to zero with patients yet to enter, or else infinity."""
    times, survival, _ = kaplan_meier(time, event, entry)
    return float(times[:-1][survival[:-1] == 0].min(initial=np.inf))


def log_log_interval(survival: Array, log_variance: Array) -> tuple[Array, Array]:
    """Pointwise 95% limits of a Kaplan-Meier curve."""
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = np.exp(1.96 * np.sqrt(log_variance) / -np.log(survival))
    return survival**factor, survival ** (1 / factor)


def observed_risk(time: Array, status: Array, day: float, entry: Array | None = None) -> float:
    """Aalen-Johansen risk by `day`; without competing events, one minus Kaplan-Meier."""
    if not len(time):
        return 0.0
    followup = FollowUp(time, status, entry=entry)
    return float(followup.exit_weight[0, (time <= day) & (status == EVENT)].sum() / len(time))


def median_follow_up(time: Array, event: Array, entry: Array | None = None) -> float:
    """Counted from entry, by the reverse Kaplan-Meier method. NaN if it never reaches one half."""
    times, followed, _ = kaplan_meier(time if entry is None else time - entry, ~event)
    reached = np.flatnonzero(followed <= 0.5 + 1e-12)
    return float(times[reached[0]]) if len(reached) else float("nan")
