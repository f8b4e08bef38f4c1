"""The baseline hazard of one stratum, as a curve that gives no training patient away.

Breslow's increment is the events over the risk set's sum of exp(x'beta). With a step for each
event, two steps give one patient's score, and the step's place the day of their event. So only
spans of many events are stored, which end at round times. See docs/method.md.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from bencox.arrays import FEWEST_POOLED, Array
from bencox.survival.round_times import round_step

MOST_SPANS = 40
STEPS_PER_SPAN = 8  # in which competing causes are integrated
# A span ends just after its round time, so that events recorded at that very time fall within it.
JUST_AFTER = 1 + 1e-6
_TILTS = np.sinh(np.linspace(-5.3, 5.3, 400))  # from -100 to 100
# A straight line only approximates the log rate within a span. With the draws' tilts spread by this
# factor, intervals cover there in simulation as they do at the spans' ends.
TILT_SPREAD = 1.3


def _share_gained(tilt: Array, elapsed: Array) -> Array:
    """Of a span's hazard, after that share of its time."""
    tilt = np.where(tilt == 0, 1e-12, tilt.astype(float))
    return np.asarray(np.expm1(tilt * elapsed) / np.expm1(tilt))


@dataclass(frozen=True)
class Baseline:
    """Piecewise Gompertz: within a span, the log hazard rate is a straight line in time."""

    follow_up: float  # days; no risk is given after it
    time: Array  # spans: the day on which each ends, ascending
    log_hazard: Array  # spans x draws: the cumulative hazard gained over the span
    tilt: Array  # spans x draws: how far the log rate rises from the span's start to its end

    first_risk_day = 0.0

    @property
    def early_day(self) -> float:
        """By which the curve has gained a tenth of its first span, or about one event. Before it,
        the curve alone keeps a risk from zero, so an interval reaches down to there."""
        tilt = float(self.tilt[0].mean(dtype=float)) or 1e-12
        return float(self.time[0]) * math.log1p(math.expm1(tilt) / FEWEST_POOLED) / tilt

    def log_cumulative(self, days: Array) -> Array:
        """The log cumulative hazard (days x draws), which is -inf up to day 0."""
        edges, span = np.r_[0, self.time], np.searchsorted(self.time[:-1], days)
        elapsed = ((days - edges[span]) / np.diff(edges)[span]).clip(0, 1)[:, None]
        totals = self.log_hazard.astype(float)
        before = np.vstack([np.full_like(totals[:1], -np.inf), np.logaddexp.accumulate(totals)])
        with np.errstate(divide="ignore"):
            partial = totals[span] + np.log(_share_gained(self.tilt[span], elapsed))
        return np.logaddexp(before[span], partial)

    def steps(self) -> tuple[Array, Array]:
        """Days between which the rate is nearly constant, and the typical log gain up to each."""
        parts = STEPS_PER_SPAN if self.tilt.any() else 1
        days = np.linspace(np.r_[0, self.time[:-1]], self.time, parts + 1)[1:].T.ravel()
        return days, np.repeat(self.log_hazard.mean(axis=1, dtype=float), parts)


@dataclass(frozen=True)
class StepBaseline:
    """Of formats 1 and 2. At event time t, draw d gains log_hazard[t] + deviation[piece[t], d]."""

    follow_up: float  # days; NaN if a format 1 file did not record it
    time: Array  # the days with events, ascending
    log_hazard: Array  # times
    piece: Array  # times; runs of consecutive times share a piece
    deviation: Array  # pieces x draws

    early_day = 0.0

    @property
    def first_risk_day(self) -> float:
        return float(self.time[0])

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

    def steps(self) -> tuple[Array, Array]:
        return self.time, self.log_hazard


AnyBaseline = Baseline | StepBaseline


@dataclass(frozen=True)
class Breslow:
    """A stratum's estimate for each draw. It discloses patients, so it is never stored."""

    time: Array  # the days with events, ascending
    events: Array  # times
    log_increments: Array  # times x draws


def span_ends(time: Array, events: Array, follow_up: float) -> Array:
    """Round days, with at least ten events before the first, between any two and after the last.

    They depend on the outcomes alone. So all models of the same patients share them, and no
    difference between two files isolates an event.
    """
    so_far, ends, before = np.cumsum(events), [], 0.0
    wanted = max(FEWEST_POOLED, so_far[-1] / MOST_SPANS)
    while (last := np.searchsorted(so_far, before + wanted)) < len(time):
        step = round_step(time[last] / 4)
        end = math.ceil(time[last] / step / JUST_AFTER) * step * JUST_AFTER
        before = so_far[max(last, np.searchsorted(time, end, "right") - 1)]
        if so_far[-1] - before < FEWEST_POOLED:
            break
        ends.append(end)
    return np.array([*ends, follow_up])


def _tilts(elapsed: Array, events: Array, log_increments: Array) -> Array:
    """For each draw of one span, the tilt at which the curve is as high as the steps, on average
    over the events. Heights are square roots, whose variance is about the same at every event, so
    the few who are last at risk do not decide the curve for everyone."""
    shares = softmax(log_increments, axis=0)
    steps = np.cumsum(shares, axis=0) - shares / np.maximum(events, 1)[:, None] / 2
    curves = _share_gained(_TILTS, elapsed[:, None])
    heights = events @ np.sqrt(steps)
    heights = heights.mean() + TILT_SPREAD * (heights - heights.mean())
    return np.asarray(np.interp(-heights, -events @ np.sqrt(curves), _TILTS))


def curve_through(breslow: Breslow, follow_up: float) -> Baseline:
    """Each draw's curve meets its estimate at the end of every span."""
    ends = span_ends(breslow.time, breslow.events, follow_up)
    edges, span = np.r_[0, ends], np.searchsorted(ends[:-1], breslow.time)
    elapsed = (breslow.time - edges[span]) / np.diff(edges)[span]
    totals, tilts = np.empty((2, len(ends), breslow.log_increments.shape[1]))
    for number in range(len(ends)):
        own = span == number
        totals[number] = logsumexp(breslow.log_increments[own], axis=0)
        tilts[number] = _tilts(elapsed[own], breslow.events[own], breslow.log_increments[own])
    if breslow.events.sum() < FEWEST_POOLED:
        # They may be one patient's score and time, so they are rounded: to well within their error.
        totals += round(totals.mean(), 1) - totals.mean()
        tilts[:] = np.sinh(np.arcsinh(tilts).mean().round())
    return Baseline(follow_up, ends, totals.astype(np.float32), tilts.astype(np.float32))
