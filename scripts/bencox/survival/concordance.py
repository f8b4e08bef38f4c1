"""How well scores rank patients: Harrell's and Uno's C, and the time-dependent AUC."""

import numpy as np

from bencox.arrays import Array
from bencox.survival.followup import COMPETING, EVENT, FollowUp, delayed, ratio


def _weight_between(keys: Array, weights: Array, low: Array, high: Array) -> Array:
    """For each query, the weight of the patients with low <= key < high."""
    order = np.argsort(keys, kind="stable")
    running = np.zeros((len(keys) + 1, weights.shape[1]))
    np.cumsum(weights[order], axis=0, out=running[1:])
    return running[np.searchsorted(keys[order], high)] - running[np.searchsorted(keys[order], low)]


def _pairs(
    score: Array, stratum: Array | None, cases: Array, keys: Array, lowest: Array, weights: Array
) -> Array:
    """Pair each case with the patients of its stratum whose key is at least the case's `lowest`.

    Gives their weight, as 2 x cases x replicates: of those with a lower score, ties counting a
    half, and of them all. Costs n log n a replicate.
    """
    weights = np.ascontiguousarray(weights.T)
    distinct, keys = np.unique(keys, return_inverse=True)
    lowest, span = np.searchsorted(distinct, lowest), len(distinct) + 1
    rank = np.unique(score, return_inverse=True)[1]
    base = 0 * rank if stratum is None else stratum * len(score)

    def partners(group: Array, wanted: Array, asked: Array | slice = slice(None)) -> Array:
        """The weight of each asked case's partners in its `wanted` group."""
        start = (base[cases[asked]] + wanted) * span
        return _weight_between(
            (base + group) * span + keys, weights, start + lowest[asked], start + span
        )

    concordant = partners(rank, rank[cases]) / 2
    # A lower rank first differs from the case's at exactly one bit, which the case has set.
    for bit in range(int(rank.max(initial=0)).bit_length()):
        group = rank >> bit
        has_bit = group[cases] % 2 == 1
        concordant[has_bit] += partners(group, group[cases[has_bit]] - 1, has_bit)
    return np.array([concordant, partners(0 * rank, 0 * cases)])


def _pairs_at_risk(
    time: Array,
    event: Array,
    score: Array,
    counts: Array,
    stratum: Array | None,
    entry: Array | None,
) -> Array:
    """`_pairs` of each event with the patients who are at risk then, and outlive it."""
    cases = np.flatnonzero(event)
    exit_order = 2 * np.unique(time, return_inverse=True)[1] + ~event
    pairs = _pairs(score, stratum, cases, exit_order, exit_order[cases] + 1, counts)
    if entry is not None:
        pairs -= _pairs(score, stratum, cases, entry, time[cases], counts)
    return pairs


def _concordant_share(pairs: Array, case_weight: Array) -> Array:
    concordant, comparable = (case_weight.T * pairs).sum(axis=1)
    return ratio(concordant, comparable)


def concordance(
    time: Array,
    event: Array,
    score: Array,
    counts: Array | None = None,
    case_weight: Array | float = 1.0,
    stratum: Array | None = None,
    entry: Array | None = None,
) -> Array:
    """The share of pairs in which the earlier event has the higher score, ties counting a half.

    A patient censored at the time of an event outlived it. One who had not entered before that
    time makes no pair with it.
    """
    counts = np.ones((1, len(time))) if counts is None else counts
    if np.isnan(score).any():
        return np.full(len(counts), np.nan)
    pairs = _pairs_at_risk(time, event, score, counts, stratum, delayed(entry))
    return _concordant_share(pairs, (counts * case_weight)[:, event])


def _competing_c_with_entry(followup: FollowUp, score: Array, stratum: Array | None) -> Array:
    """An early competing event is seen only in those who entered earlier still. So its patient
    stays in later risk sets with the weight that Fine and Gray's model gives (Geskus 2011)."""
    time, counts, weight = followup.time, followup.counts, followup.exit_weight
    event = followup.status == EVENT
    if np.isnan(score).any():
        return np.full(len(counts), np.nan)
    latest_first = -np.unique(time, return_inverse=True)[1]
    departed = _pairs(
        score,
        stratum,
        np.flatnonzero(event),
        latest_first,
        latest_first[event] + 1,
        counts * weight * (followup.status == COMPETING),
    )
    # An undrawn case counts for nothing, whatever its weight.
    departed = ratio(departed, np.where(counts > 0, weight, 1)[:, event].T)
    at_risk = _pairs_at_risk(time, event, score, counts, stratum, followup.entry)
    return _concordant_share(at_risk + departed, counts[:, event])


def harrell_c(followup: FollowUp, score: Array, stratum: Array | None = None) -> Array:
    """A patient with a competing event outlives every case (Wolbers et al. 2009)."""
    competing = followup.status == COMPETING
    if followup.entry is not None and competing.any():
        return _competing_c_with_entry(followup, score, stratum)
    time, event = np.where(competing, np.inf, followup.time), followup.status == EVENT
    return concordance(time, event, score, followup.counts, stratum=stratum, entry=followup.entry)


def uno_c(followup: FollowUp, score: Array, day: float, stratum: Array | None = None) -> Array:
    """C over the events up to `day`, weighted so that it depends on neither censoring nor entry."""
    time, event = followup.time, followup.status == EVENT
    weight = followup.exit_weight**2 * (time <= day)
    value = concordance(time, event, score, followup.counts, weight, stratum, entry=followup.entry)
    return value + 0 * followup.survivor_weight(np.array([day]))[:, 0]


def auc(followup: FollowUp, risk: Array, day: float, stratum: Array | None = None) -> Array:
    """Cases have had the event by `day`; controls are all of their stratum known not to have."""
    if np.isnan(risk).any():
        return np.full(len(followup.counts), np.nan)
    case, weights = followup.at_horizon(day)
    rank, controls = np.unique(risk, return_inverse=True)[1], (weights * ~case).T
    if stratum is not None:
        rank = rank + stratum * len(risk)
    own = rank[case]
    start = own - own % len(risk)
    ends = np.concatenate([own, own + 1, start + len(risk)])
    below, up_to, everyone = np.split(_weight_between(rank, controls, np.tile(start, 3), ends), 3)
    return _concordant_share(np.array([(below + up_to) / 2, everyone]), weights[:, case])
