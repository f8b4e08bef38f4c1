"""The baseline hazard of a new study, by a random-effects model of the training studies' own.

At the end of each span, the studies' log cumulative hazards are normal about their average, with
an SD whose prior is exponential. A draw is one new study. See docs/method.md.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, softmax

from bencox.arrays import Array
from bencox.model.baseline import AnyBaseline, Baseline, span_ends
from bencox.survival.round_times import second_longest

MEAN_SD_BETWEEN_STUDIES = 0.5
_SDS = np.linspace(0, 4, 401)
LEAST_LOG_GAIN = 1e-4  # a cumulative hazard must rise over each span


def _log_cumulative(baselines: Sequence[AnyBaseline], ends: Array, draws: int) -> Array:
    """Studies x spans x draws. Past its follow-up, a study's grows as the others' do."""
    curves = [own.log_cumulative(ends) for own in baselines]
    found = np.array([own[:, np.arange(draws) * own.shape[1] // draws] for own in curves])
    follow_up = np.array([own.follow_up for own in baselines])
    for span in range(1, len(ends)):
        followed = follow_up >= ends[span]
        gain = (found[followed, span] - found[followed, span - 1]).mean(axis=0)
        found[~followed, span] = found[~followed, span - 1] + gain
    return found


def _sd_quantiles(estimates: Array, variances: Array, shares: Array) -> Array:
    """Of its posterior, given each study's estimate and variance, and a flat prior on the mean."""
    weights = 1 / (variances + _SDS[:, None] ** 2)
    mean = (weights @ estimates / weights.sum(axis=1))[:, None]
    deviance = (weights * (estimates - mean) ** 2 - np.log(weights)).sum(axis=1)
    density = softmax(
        -(deviance + np.log(weights.sum(axis=1))) / 2 - _SDS / MEAN_SD_BETWEEN_STUDIES
    )
    return np.asarray(np.interp(shares, np.cumsum(density) - density / 2, _SDS))


def average_baseline(
    baselines: Sequence[AnyBaseline],
    event_days: Sequence[Array],
    draws: int,
    random: np.random.Generator,
) -> Baseline:
    """`event_days` are each study's. One draw is the average itself, as a point estimate has it."""
    follow_up, days = second_longest([own.follow_up for own in baselines]), np.hstack(event_days)
    days = np.sort(days[days <= follow_up])
    ends = span_ends(*np.unique(days, return_counts=True), follow_up)
    # By the events expected so far, since those observed would favour the studies that do worst.
    so_far = np.searchsorted(days, ends, "right") / len(days)
    variances = 1 / np.outer([max(len(own), 1) for own in event_days], so_far)

    # A draw keeps its two quantiles over time: a study that starts badly goes on so.
    of_sd, of_level = (random.permutation(np.arange(draws) + 0.5) / draws for _ in range(2))
    cumulative, studies = np.empty((len(ends), draws)), _log_cumulative(baselines, ends, draws)
    for span, (own, variance) in enumerate(zip(studies.swapaxes(0, 1), variances.T, strict=True)):
        sd = _sd_quantiles(own.mean(axis=1), variance, of_sd)
        weights = 1 / (variance[:, None] + sd**2)
        weights /= weights.sum(axis=0)
        departure = ndtri(of_level) * sd * np.sqrt(1 + (weights**2).sum(axis=0))
        least = cumulative[span - 1] + LEAST_LOG_GAIN if span else -np.inf
        cumulative[span] = np.maximum((weights * own).sum(axis=0) + departure, least)
    gains = cumulative + np.log(-np.expm1(-np.diff(cumulative, axis=0, prepend=-np.inf)))
    return Baseline(follow_up, ends, gains.astype(np.float32), np.zeros(gains.shape, np.float32))
