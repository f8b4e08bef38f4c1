"""The baseline hazard of one stratum, in a form that gives no training patient away.

Breslow's increment is the events over the risk set's sum of exp(x'beta). Stored for every draw,
the difference of two such sums is one patient's exp(x'beta) at thousands of known betas, which
solves for x. So a draw's departure from the mean curve is averaged over many patients, and mixed
with the baseline's own noise, before it is stored. See docs/model-file.md.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from bencox.arrays import Array, evenly_spaced

FEWEST_PATIENTS_POOLED = 10
MOST_SPANS = 20
DRAWS_TO_WEIGH_PATIENTS = 100
# A new piece starts when the cumulative hazard's variance has grown by this factor. Within a
# piece, the baseline's SD is then at most 2% too small.
VARIANCE_GROWTH_PER_PIECE = 1.15


@dataclass(frozen=True)
class Baseline:
    """At event time t, draw d has the log increment log_hazard[t] + deviation[piece[t], d]."""

    follow_up: float  # days; NaN if a format 1 file did not record it
    time: Array  # the days with events, ascending
    log_hazard: Array  # times
    piece: Array  # times; runs of consecutive times share a piece
    deviation: Array  # pieces x draws

    def log_cumulative(self, days: Array) -> Array:
        """The log cumulative hazard (days x draws), which is -inf before the first event."""
        by_piece = np.split(self.log_hazard, np.flatnonzero(np.diff(self.piece)) + 1)
        within = [np.logaddexp.accumulate(values) for values in by_piece]
        totals = np.array([values[-1] for values in within])[:, None] + self.deviation
        before = np.vstack([np.full_like(totals[:1], -np.inf), np.logaddexp.accumulate(totals)])
        last = np.searchsorted(self.time, days, "right") - 1
        piece = self.piece[last]
        partial = np.concatenate(within)[last, None] + self.deviation[piece]
        return np.where(last[:, None] < 0, -np.inf, np.logaddexp(before[piece], partial))


def joined(parts: Sequence[Baseline], follow_up: float) -> Baseline:
    """One baseline from those of consecutive periods."""
    earlier_pieces = np.cumsum([0, *(len(own.deviation) for own in parts[:-1])])
    return Baseline(
        follow_up,
        np.concatenate([own.time for own in parts]),
        np.concatenate([own.log_hazard for own in parts]),
        np.concatenate([own.piece + k for own, k in zip(parts, earlier_pieces, strict=True)]),
        np.vstack([own.deviation for own in parts]),
    )


@dataclass(frozen=True)
class Breslow:
    """A stratum's exact estimate for each draw. It discloses patients, so format 2 omits it."""

    time: Array  # the days with events, ascending
    events: Array  # times
    log_increments: Array  # times x draws

    def of_point_estimate(self, follow_up: float) -> Baseline:
        """With one draw there is only the mean curve, and no noise."""
        pieces = np.zeros(len(self.time), int)
        no_deviation = np.zeros((1, 1), np.float32)
        return Baseline(follow_up, self.time, self.log_increments[:, 0], pieces, no_deviation)


@dataclass(frozen=True)
class AtRisk:
    """Who makes up a stratum's risk sets. A row is one patient, or several who leave together."""

    log_hazard: Array  # rows x the draws that `weighed_draws` picks
    last_time: Array  # rows: the position of the last event time at which they are at risk
    patients: Array  # rows
    first_time: Array | int = 0  # rows: likewise the first, with delayed entry


def weighed_draws(draws: int) -> Array:
    return evenly_spaced(draws, DRAWS_TO_WEIGH_PATIENTS)


def _influence(exact: Breslow, at_risk: AtRisk, times: Array) -> Array:
    """Each patient's share of the risk set, summed over the events at these consecutive times."""
    draws = weighed_draws(exact.log_increments.shape[1])
    exposure = np.logaddexp.accumulate(exact.log_increments[times][:, draws])
    last = np.minimum(at_risk.last_time, times[-1]) - times[0]
    first = np.maximum(at_risk.first_time - np.full_like(last, times[0]), 0)
    present = last >= first
    at_exit = exposure[last[present]]
    at_entry = np.where(first[present, None] > 0, exposure[first[present] - 1], -np.inf)
    with np.errstate(divide="ignore"):
        while_present = at_exit + np.log(-np.expm1(at_entry - at_exit))
    shares = np.zeros(len(last))
    shares[present] = np.exp(at_risk.log_hazard[present] + while_present).mean(axis=1)
    return shares / at_risk.patients


def _spans(exact: Breslow, at_risk: AtRisk) -> list[Array]:
    """Runs of event times with at least ten events, in which no patient has over a tenth of the
    weight. Times at the end that cannot make such a run are in none."""
    so_far = np.cumsum(exact.events)
    wanted = max(FEWEST_PATIENTS_POOLED, so_far[-1] // MOST_SPANS)
    spans: list[Array] = []
    start = end = 0
    while end < len(so_far):
        before = so_far[end - 1] if end else 0
        end = min(int(np.searchsorted(so_far, before + wanted)) + 1, len(so_far))
        times = np.arange(start, end)
        events = exact.events[times].sum()
        heaviest = _influence(exact, at_risk, times).max() / events
        # A stratum with fewer events than that has one span, so no difference can isolate them.
        enough = events >= FEWEST_PATIENTS_POOLED or not spans
        if enough and heaviest <= 1 / FEWEST_PATIENTS_POOLED:
            spans.append(times)
            start = end
    return spans


def _pooled_deviation(exact: Breslow, at_risk: AtRisk) -> Array:
    """Each draw's log increments less their mean (times x draws), interpolated between spans."""
    deviation = exact.log_increments - exact.log_increments.mean(axis=1, keepdims=True)
    if not (spans := _spans(exact, at_risk)):
        return np.zeros_like(deviation)
    clock = np.cumsum(exact.events) - exact.events / 2
    centres = [np.average(clock[span], weights=exact.events[span]) for span in spans]
    means = [np.average(deviation[span], axis=0, weights=exact.events[span]) for span in spans]
    weights = np.column_stack([np.interp(clock, centres, unit) for unit in np.eye(len(spans))])
    return weights @ np.array(means)


def _pieces(log_hazard: Array, events: Array) -> Array:
    log_variance = np.logaddexp.accumulate(2 * log_hazard - np.log(events))
    return np.unique(log_variance // np.log(VARIANCE_GROWTH_PER_PIECE), return_inverse=True)[1]


def shareable_baseline(exact: Breslow, at_risk: AtRisk, follow_up: float) -> Baseline:
    """The baseline of a posterior, with each increment drawn from Gamma(events, risk-set sum)."""
    # Whoever knew the noise could take it off again, so its seed comes from what is not stored.
    secret = hashlib.sha256(np.ascontiguousarray(exact.log_increments).tobytes()).digest()
    random = np.random.default_rng(int.from_bytes(secret, "little"))
    noise = random.standard_gamma(exact.events[:, None], exact.log_increments.shape)
    noise = noise.clip(1e-30)  # an imputed stratum has fractions of events, whose noise can be 0
    noise /= noise.mean(axis=1, keepdims=True)

    log_hazard = exact.log_increments.mean(axis=1)
    drawn = log_hazard[:, None] + _pooled_deviation(exact, at_risk) + np.log(noise)
    piece = _pieces(log_hazard, exact.events)
    deviation = [
        logsumexp(drawn[piece == number], axis=0) - logsumexp(log_hazard[piece == number])
        for number in range(piece[-1] + 1)
    ]
    return Baseline(follow_up, exact.time, log_hazard, piece, np.array(deviation, np.float32))
