"""Rank-normalised split R-hat and ESS (Vehtari and others, 2021), for many parameters at once.

The values are ArviZ's, which takes one parameter at a time: minutes, for a transcriptome.
Arrays run parameters x chains x draws.
"""

from functools import cache
from typing import Literal

import numpy as np
from scipy.special import ndtri

from bencox.arrays import Array, quantiles_of_sorted

FEWEST_DRAWS = 4


def _split(values: Array) -> Array:
    half = values.shape[2] // 2
    return np.concatenate([values[..., :half], values[..., -half:]], axis=1)


@cache
def _scores_of_half_ranks(count: int) -> Array:
    shares = (np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4)
    return ndtri(shares)


def _normal_scores(ordered: Array, places: Array) -> Array:
    """Each sorted row's ranks as normal quantiles, put at their flat `places`. Ties share their
    mean rank."""
    count, is_new = ordered.shape[1], np.ones(ordered.shape, bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(is_new)
    ties = np.diff(starts, append=ordered.size)
    scores = np.empty(ordered.size)
    scores[places.ravel()] = _scores_of_half_ranks(count)[2 * (starts % count) + ties - 1].repeat(
        ties
    )
    return scores


def _sort_rows(rows: Array, kind: Literal["stable"] | None = None) -> tuple[Array, Array]:
    """The sorted rows, and the flat place that each value came from."""
    places = rows.argsort(kind=kind) + np.arange(0, rows.size, rows.shape[1])[:, None]
    return rows.take(places), places


def _plain_and_folded_scores(halves: Array) -> tuple[Array, Array]:
    """Of the draws, and of their distances from the median."""
    ordered, places = _sort_rows(halves.reshape(len(halves), -1))
    middle = ordered.shape[1] // 2
    median = (ordered[:, middle - 1, None].astype(float) + ordered[:, middle, None]) / 2
    # Outwards from the median there are two sorted runs, which a stable sort only has to merge.
    outwards = np.r_[np.arange(middle)[::-1], middle : ordered.shape[1]]
    distances, moved = _sort_rows(np.abs(ordered.take(outwards, 1) - median), "stable")
    return (
        _normal_scores(ordered, places).reshape(halves.shape),
        _normal_scores(distances, places.take(outwards, 1).take(moved)).reshape(halves.shape),
    )


def _rhat(values: Array) -> Array:
    between, within = values.mean(axis=2).var(axis=1, ddof=1), values.var(axis=2, ddof=1)
    return np.sqrt(between / within.mean(axis=1) + 1 - 1 / values.shape[2])


def _autocorrelation(values: Array) -> Array:
    length, means = values.shape[2], values.mean(axis=2, keepdims=True)
    padded = 256 * -(-2 * length // 256)
    spectrum = np.fft.rfft(values - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = np.fft.irfft(power, padded)[:, :length] / length
    variance = covariance[:, :1]
    rho = 1 - (variance * length / (length - 1) - covariance) / (
        variance + means.var(axis=1, ddof=1)
    )
    rho[:, 0] = 1
    return rho


def _ess(values: Array) -> Array:
    """By Geyer's initial monotone sequence: pairs of lags count until one is not positive."""
    rho, total = _autocorrelation(values), values[0].size
    last = max(0, (values.shape[2] - 3) // 2)
    pairs = rho[:, 0 : 2 * last + 1 : 2] + rho[:, 1 : 2 * last + 2 : 2]
    counted = np.logical_and.accumulate(pairs[:, :last] > 0, axis=1)
    rows, stop = np.arange(len(rho)), counted.sum(axis=1)
    next_lag = rho[rows, 2 * stop]
    time = (
        2 * np.minimum.accumulate(pairs[:, :last], axis=1).sum(axis=1, where=counted)
        - 1
        + np.where(pairs[rows, stop] >= 0, next_lag, next_lag.clip(0))
    )
    ess = total / np.maximum(time, 1 / np.log10(total))
    return np.where(np.ptp(values, axis=(1, 2)) == 0, total, ess)


def median_rhat_and_ess(values: Array) -> Array:
    """Median, R-hat, bulk ESS and tail ESS. A parameter that never moves has only the first."""
    values = np.ascontiguousarray(values)
    ordered = np.sort(values.reshape(len(values), -1))
    found = np.full((len(values), 4), np.nan)
    low, found[:, 0], high = quantiles_of_sorted(ordered, [0.05, 0.5, 0.95])
    usable = (ordered[:, 0] < ordered[:, -1]) & np.isfinite(ordered[:, [0, -1]]).all(axis=1)
    if values.shape[2] < FEWEST_DRAWS or not usable.any():
        return found
    halves = _split(values[usable])
    scores, folded = _plain_and_folded_scores(halves)
    with np.errstate(divide="ignore", invalid="ignore"):
        if values.shape[1] > 1:
            found[usable, 1] = np.fmax(_rhat(scores), _rhat(folded))
        found[usable, 2] = _ess(scores)
        found[usable, 3] = np.minimum(
            *(_ess((halves <= tail[usable, None, None]).astype(float)) for tail in (low, high))
        )
    return found


def bfmi(energy: Array) -> Array:
    """For chains x draws: how far the energy moves in a draw, against its whole spread."""
    energy = energy.astype(float)
    return (np.diff(energy) ** 2).mean(axis=1) / energy.var(axis=1, ddof=1)
