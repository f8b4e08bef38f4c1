"""The Cox partial likelihood and Breslow's hazard, on risk sets that are per stratum."""

import numpy as np

from bencox.arrays import Array
from bencox.survival.outcome import Outcome


class RiskSets:
    """Patients sorted by stratum and descending time, so that a risk set is the rows so far.

    Methods take and give patients in their original order. Tied patients share a risk set
    (Breslow), which closes at the last of them.
    """

    def __init__(self, outcome: Outcome, stratum: Array | None = None) -> None:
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

    def _hazards(self, eta: Array) -> tuple[Array, Array]:
        """Sorted relative hazards, scaled so that the largest is 1, and the log of that scale."""
        shift = eta.max(axis=0)
        return np.exp(np.maximum(eta[self.order] - shift, -300)), shift

    def sums(self, values: Array) -> Array:
        """The sum of sorted `values` over each risk set that has an event."""
        running = [np.cumsum(values[rows], axis=0) for rows in self.strata]
        return np.concatenate(running)[self.closing]

    def accumulated(self, increments: Array) -> Array:
        """For each sorted patient, the sum of `increments` over the risk sets they are in."""
        spread = np.zeros(len(self.time))
        spread[self.closing] = increments
        return np.concatenate([np.cumsum(spread[rows][::-1])[::-1] for rows in self.strata])

    def log_likelihood(self, eta: Array) -> tuple[float, Array]:
        """The log partial likelihood, and its gradient in eta: the martingale residuals."""
        hazard, shift = self._hazards(eta)
        at_risk = self.sums(hazard)
        value = self.event @ (eta[self.order] - shift) - self.counts @ np.log(at_risk)
        residuals = np.empty(len(eta))
        residuals[self.order] = self.event - hazard * self.accumulated(self.counts / at_risk)
        return float(value), residuals

    def means(self, x: Array, eta: Array) -> Array:
        """The hazard-weighted mean of x over each risk set that has an event."""
        hazard, _ = self._hazards(eta)
        return self.sums(hazard[:, None] * x[self.order]) / self.sums(hazard)[:, None]

    def information(self, x: Array, eta: Array, weight: Array | float = 1.0) -> Array:
        """Minus the Hessian in the coefficients of x, with an optional weight per risk set."""
        hazard, _ = self._hazards(eta)
        counts, means, rows = self.counts * weight, self.means(x, eta), x[self.order]
        exposure = hazard * self.accumulated(counts / self.sums(hazard))
        return (rows.T * exposure) @ rows - (means.T * counts) @ means

    def log_breslow(self, eta: Array) -> Array:
        """Log baseline hazard increments (risk sets x draws) for eta (patients x draws)."""
        running = [np.logaddexp.accumulate(eta[self.order[rows]]) for rows in self.strata]
        return np.log(self.counts)[:, None] - np.concatenate(running)[self.closing]
