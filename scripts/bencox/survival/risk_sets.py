"""The Cox partial likelihood and the baseline hazard, on risk sets that are per stratum."""

import numpy as np

from bencox.arrays import Array
from bencox.settings.models import Ties
from bencox.survival.intervals import Intervals
from bencox.survival.outcome import Outcome


class RiskSets:
    """Patients sorted by stratum and descending time, so that a risk set is the rows so far, less
    those who enter at or after its time. It closes at the last of the patients who tie there.

    Methods take and give patients in their original order. The likelihood has a term for each risk
    set (Breslow) or for each event (Efron): the j-th of d tied events, counting from 0, faces a
    risk set in which the tied patients weigh 1 - j/d.
    """

    def __init__(
        self, outcome: Outcome, stratum: Array | None = None, ties: Ties = "breslow"
    ) -> None:
        time, event = outcome.time, outcome.event
        stratum = np.zeros(len(time), int) if stratum is None else stratum
        self.order = np.lexsort((-time, stratum))
        self.time, self.stratum = time[self.order], stratum[self.order]
        self.event = event[self.order].astype(int)
        self.starts_stratum = np.r_[True, np.diff(self.stratum) != 0]
        last_of_tie = np.flatnonzero(np.r_[self.starts_stratum[1:] | (np.diff(self.time) != 0), 1])
        self.events_closed = np.zeros(len(time), int)
        self.events_closed[last_of_tie] = np.diff(np.cumsum(self.event)[last_of_tie], prepend=0)
        self.closing = np.flatnonzero(self.events_closed)
        self.counts = self.events_closed[self.closing]
        edges = np.flatnonzero(np.r_[self.starts_stratum, True])
        self.strata = [slice(*pair) for pair in zip(edges[:-1], edges[1:], strict=True)]

        # Sorted patient i is in the risk sets first_set[i] to end_set[i] - 1.
        self.first_set = self._first_set_by(self.time)
        self.end_set = self._first_set_by(np.full(len(time), -np.inf))
        self._late: Intervals | None = None
        if outcome.entry is not None:
            before_entry = self._first_set_by(outcome.entry[self.order])
            if (before_entry < self.end_set).any():
                self.end_set = before_entry
                self._late = Intervals(self.first_set, self.end_set, len(self.closing))

        self.efron = ties == "efron" and bool((self.counts > 1).any())
        terms_per_set = self.counts if self.efron else np.ones_like(self.counts)
        self._set_of_term = np.repeat(np.arange(len(self.counts)), terms_per_set)
        self._first_term = np.cumsum(terms_per_set) - terms_per_set
        self._term_events = (self.counts / terms_per_set)[self._set_of_term]
        earlier_ties = np.arange(len(self._set_of_term)) - self._first_term[self._set_of_term]
        self._tied_share_gone = earlier_ties / self.counts[self._set_of_term]

    @property
    def plain(self) -> bool:
        """Whether neither delayed entry nor Efron's ties change the likelihood."""
        return self._late is None and not self.efron

    def _first_set_by(self, days: Array) -> Array:
        """For each sorted patient, their stratum's latest risk set on or before their day."""
        found = []
        for rows in self.strata:
            start, stop = np.searchsorted(self.closing, [rows.start, rows.stop])
            found.append(start + np.searchsorted(-self.time[self.closing[start:stop]], -days[rows]))
        return np.concatenate(found)

    def _hazards(self, eta: Array) -> tuple[Array, Array]:
        """Sorted relative hazards, scaled so that the largest is 1, and the log of that scale."""
        shift = eta.max(axis=0)
        return np.exp(np.maximum(eta[self.order] - shift, -300)), shift

    def sums(self, values: Array) -> Array:
        """The sum of sorted `values` over each risk set that has an event."""
        if self._late:
            return self._late.over_members(values)
        running = [np.cumsum(values[rows], axis=0) for rows in self.strata]
        return np.concatenate(running)[self.closing]

    def accumulated(self, increments: Array) -> Array:
        """For each sorted patient, the sum of `increments` over the risk sets they are in."""
        if self._late:
            return self._late.over_sets(increments)
        spread = np.zeros(len(self.time))
        spread[self.closing] = increments
        return np.concatenate([np.cumsum(spread[rows][::-1])[::-1] for rows in self.strata])

    def _by_set(self, terms: Array) -> Array:
        return np.add.reduceat(terms, self._first_term) if self.efron else terms

    def _term_sums(self, values: Array) -> Array:
        """`sums`, for each term of the likelihood."""
        if not self.efron:
            return self.sums(values)
        tied = self._by_set(values[self.event == 1])[self._set_of_term]
        return self.sums(values)[self._set_of_term] - (tied.T * self._tied_share_gone).T

    def _exposure(self, terms: Array) -> Array:
        """`accumulated`, of an increment for each term of the likelihood."""
        exposure = self.accumulated(self._by_set(terms))
        if self.efron:
            gone = self._by_set(terms * self._tied_share_gone)
            exposure[self.event == 1] -= gone[self._set_of_term]
        return exposure

    def _term_means(self, x: Array, hazard: Array) -> Array:
        return self._term_sums(hazard[:, None] * x[self.order]) / self._term_sums(hazard)[:, None]

    def log_likelihood(self, eta: Array) -> tuple[float, Array]:
        """The log partial likelihood, and its gradient in eta: the martingale residuals."""
        hazard, shift = self._hazards(eta)
        at_risk = self._term_sums(hazard)
        value = self.event @ (eta[self.order] - shift) - self._term_events @ np.log(at_risk)
        residuals = np.empty(len(eta))
        residuals[self.order] = self.event - hazard * self._exposure(self._term_events / at_risk)
        return float(value), residuals

    def means(self, x: Array, eta: Array) -> Array:
        """The hazard-weighted mean of x over each risk set that has an event."""
        means = self._term_means(x, self._hazards(eta)[0])
        return self._by_set(means) / self.counts[:, None] if self.efron else means

    def information(self, x: Array, eta: Array, weight: Array | float = 1.0) -> Array:
        """Minus the Hessian in the coefficients of x, with an optional weight per risk set."""
        hazard, _ = self._hazards(eta)
        events = self._term_events * np.broadcast_to(weight, self.counts.shape)[self._set_of_term]
        means, rows = self._term_means(x, hazard), x[self.order]
        exposure = hazard * self._exposure(events / self._term_sums(hazard))
        return (rows.T * exposure) @ rows - (means.T * events) @ means

    def log_breslow(self, eta: Array) -> Array:
        """Log baseline hazard increments (risk sets x draws) for eta (patients x draws)."""
        if self.plain:
            running = [np.logaddexp.accumulate(eta[self.order[rows]]) for rows in self.strata]
            return np.log(self.counts)[:, None] - np.concatenate(running)[self.closing]
        hazard, shift = self._hazards(eta)
        return np.log(self._by_set(self._term_events[:, None] / self._term_sums(hazard))) - shift
