"""A posterior's draws of Breslow's estimate: with its own uncertainty, and without any patient.

A patient who outweighs the rest of a risk set sets its increment in every draw. Thousands of known
betas would then solve for their x. So a draw's departure from the mean is first averaged over
times at which nobody weighs much, and then mixed with the baseline's own noise.
"""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from bencox.arrays import FEWEST_POOLED, Array, evenly_spaced
from bencox.model.baseline import Breslow

MOST_SPANS = 20
DRAWS_TO_WEIGH_PATIENTS = 100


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
    wanted = max(FEWEST_POOLED, so_far[-1] // MOST_SPANS)
    spans: list[Array] = []
    start = end = 0
    while end < len(so_far):
        before = so_far[end - 1] if end else 0
        end = min(int(np.searchsorted(so_far, before + wanted)) + 1, len(so_far))
        times = np.arange(start, end)
        events = exact.events[times].sum()
        heaviest = _influence(exact, at_risk, times).max() / events
        # A stratum with fewer events than that has one span, so no difference can isolate them.
        enough = events >= FEWEST_POOLED or not spans
        if enough and heaviest <= 1 / FEWEST_POOLED:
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


def posterior_increments(exact: Breslow, at_risk: AtRisk) -> Breslow:
    """Each increment is drawn from Gamma(events, risk-set sum)."""
    # Whoever knew the noise could take it off again, so its seed comes from what is not stored.
    secret = hashlib.sha256(np.ascontiguousarray(exact.log_increments).tobytes()).digest()
    random = np.random.default_rng(int.from_bytes(secret, "little"))
    noise = random.standard_gamma(exact.events[:, None], exact.log_increments.shape)
    noise = noise.clip(1e-30)  # an imputed stratum has fractions of events, whose noise can be 0
    noise /= noise.mean(axis=1, keepdims=True)
    mean = exact.log_increments.mean(axis=1, keepdims=True)
    return replace(exact, log_increments=mean + _pooled_deviation(exact, at_risk) + np.log(noise))
