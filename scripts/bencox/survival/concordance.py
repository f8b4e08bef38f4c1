"""How well scores rank patients: Harrell's and Uno's C, and the time-dependent AUC."""

import numpy as np

from bencox.arrays import Array
from bencox.survival.followup import COMPETING, EVENT, FollowUp, ratio


def _weight_between(keys: Array, weights: Array, low: Array, high: Array) -> Array:
    """For each query, the weight of the patients with low <= key < high."""
    order = np.argsort(keys, kind="stable")
    running = np.zeros((len(keys) + 1, weights.shape[1]))
    np.cumsum(weights[order], axis=0, out=running[1:])
    return running[np.searchsorted(keys[order], high)] - running[np.searchsorted(keys[order], low)]


def concordance(
    time: Array,
    event: Array,
    score: Array,
    counts: Array | None = None,
    case_weight: Array | float = 1.0,
    stratum: Array | None = None,
) -> Array:
    """The share of pairs in which the earlier event has the higher score, ties counting a half.

    A patient censored at the time of an event outlived it. Costs n log n a replicate.
    """
    counts = np.ones((1, len(time))) if counts is None else counts
    if np.isnan(score).any():
        return np.full(len(counts), np.nan)
    weights, cases = np.ascontiguousarray(counts.T), np.flatnonzero(event)
    exit_order = 2 * np.unique(time, return_inverse=True)[1] + ~event
    rank, span = np.unique(score, return_inverse=True)[1], 2 * len(time) + 2
    base = (np.zeros(len(time), int) if stratum is None else stratum) * len(time)

    def outliving(group: Array, wanted: Array, queries: Array) -> Array:
        """The weight of the patients in the `wanted` group who outlive each queried case."""
        start = (base[queries] + wanted) * span
        return _weight_between(
            (base + group) * span + exit_order,
            weights,
            start + exit_order[queries] + 1,
            start + span,
        )

    comparable = outliving(0 * rank, 0 * cases, cases)
    concordant = outliving(rank, rank[cases], cases) / 2
    # A lower rank first differs from the case's at exactly one bit, which the case has set.
    for bit in range(int(rank.max(initial=0)).bit_length()):
        group = rank >> bit
        has_bit = group[cases] % 2 == 1
        concordant[has_bit] += outliving(group, group[cases[has_bit]] - 1, cases[has_bit])
    pair_weight = (counts * case_weight)[:, cases].T
    return ratio((pair_weight * concordant).sum(axis=0), (pair_weight * comparable).sum(axis=0))


def harrell_c(followup: FollowUp, score: Array) -> Array:
    """A patient with a competing event outlives every case (Wolbers et al. 2009)."""
    time = np.where(followup.status == COMPETING, np.inf, followup.time)
    return concordance(time, followup.status == EVENT, score, followup.counts)


def uno_c(followup: FollowUp, score: Array, day: float) -> Array:
    """C over the events up to `day`, weighted so that it does not depend on the censoring."""
    weight = followup.inverse_censoring**2 * (followup.time <= day)
    value = concordance(followup.time, followup.status == EVENT, score, followup.counts, weight)
    return value + 0 * followup.survivor_weight(np.array([day]))[:, 0]


def auc(followup: FollowUp, risk: Array, day: float) -> Array:
    """Cases have had the event by `day`; controls are everyone known not to have."""
    if np.isnan(risk).any():
        return np.full(len(followup.counts), np.nan)
    case, weights = followup.at_horizon(day)
    rank, controls = np.unique(risk, return_inverse=True)[1], (weights * ~case).T
    own = rank[case]
    below = (
        _weight_between(rank, controls, 0 * own, own)
        + _weight_between(rank, controls, own, own + 1) / 2
    )
    return ratio(
        (weights[:, case].T * below).sum(axis=0),
        weights[:, case].sum(axis=1) * controls.sum(axis=0),
    )
