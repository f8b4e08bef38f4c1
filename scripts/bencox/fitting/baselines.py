"""A fit's baseline hazards: Breslow's estimate for each draw, pooled over any imputations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bencox.arrays import Array, chunks
from bencox.model.baseline import AnyBaseline, Breslow, curve_through
from bencox.model.baseline_draws import AtRisk, posterior_increments, weighed_draws
from bencox.model.fitted import linear_predictors
from bencox.prepare.design import Design
from bencox.survival.outcome import Outcome
from bencox.survival.round_times import follow_up_bound


class _Stratum(NamedTuple):
    """One stratum of one design."""

    columns: Array  # the positions of the draws that belong to the design
    exact: Breslow  # for those draws
    outcome: Outcome
    log_hazard: Array  # its patients x the draws that `weighed_draws` picks


def _strata_with_events(design: Design, draws: Array, columns: Array) -> dict[int, _Stratum]:
    risk_sets, x = design.risk_sets, design.predictors
    log_increments = np.hstack(
        [
            risk_sets.log_breslow(linear_predictors(x, draws[columns[rows]]))
            for rows in chunks(len(columns), len(x))
        ]
    )
    eta = linear_predictors(x, draws[weighed_draws(len(draws))])
    strata, times = risk_sets.stratum[risk_sets.closing], risk_sets.time[risk_sets.closing]
    found = {}
    for stratum in np.unique(strata).tolist():
        sets, members = np.flatnonzero(strata == stratum)[::-1], design.stratum == stratum
        exact = Breslow(times[sets], risk_sets.counts[sets], log_increments[sets])
        found[stratum] = _Stratum(columns, exact, design.outcome.take(members), eta[members])
    return found


def _pooled(parts: Sequence[_Stratum], imputations: int, draws: int) -> Breslow:
    """Each draw keeps the risk sets of its own imputation.

    An imputed stratum's events differ between imputations, but a baseline has one set of times.
    So each time gets its mean number of events, and an imputation that has none then lends the
    risk set of its next event.
    """
    if imputations == 1:
        return parts[0].exact
    time = np.unique(np.concatenate([part.exact.time for part in parts]))
    events, per_event = np.zeros(len(time)), np.full((len(time), draws), np.nan)
    for columns, own, *_ in parts:
        events[np.searchsorted(time, own.time)] += own.events
        following = np.searchsorted(own.time, time).clip(max=len(own.time) - 1)
        per_event[:, columns] = (own.log_increments - np.log(own.events)[:, None])[following]
    # For the draws of an imputation that gave the stratum no event at all.
    per_event = np.where(np.isnan(per_event), np.nanmean(per_event, axis=1)[:, None], per_event)
    events /= imputations
    return Breslow(time, events, np.log(events)[:, None] + per_event)


def _drawn(exact: Breslow, first: _Stratum, has_posterior: bool) -> Breslow:
    own = first.outcome
    if not has_posterior:
        return Breslow(exact.time, exact.events, exact.log_increments.mean(axis=1, keepdims=True))
    last = np.searchsorted(exact.time, own.time, "right") - 1
    entered = 0 if own.entry is None else np.searchsorted(exact.time, own.entry, "right")
    at_risk = AtRisk(first.log_hazard, last, np.ones(len(own)), entered)
    return posterior_increments(exact, at_risk)


def _joined(periods: Sequence[Breslow]) -> Breslow:
    """A period may have too few events for a span of its own."""
    return Breslow(
        np.concatenate([own.time for own in periods]),
        np.concatenate([own.events for own in periods]),
        np.vstack([own.log_increments for own in periods]),
    )


def baseline_hazards(
    designs: Iterable[Design], draws: Array, imputation: Array, periods: int = 1
) -> dict[int, AnyBaseline]:
    """By stratum. `imputation` numbers each draw's design, from 1.

    A point estimate is one draw with a number for each design, and gets their mean log baseline.
    """
    has_posterior = len(draws) > 1
    draws = np.broadcast_to(draws, (len(imputation), draws.shape[1]))
    found, follow_up = defaultdict(list), defaultdict[int, float](float)
    for number, design in enumerate(designs, 1):
        if not len(columns := np.flatnonzero(imputation == number)):
            continue  # fewer draws are kept than there are imputations
        for stratum, part in _strata_with_events(design, draws, columns).items():
            found[stratum].append(part)
        # A design has a stratum for each period of each of the model's strata.
        for stratum in np.unique(design.stratum // periods).tolist():
            bound = follow_up_bound(design.outcome.time[design.stratum // periods == stratum])
            follow_up[stratum] = max(follow_up[stratum], bound)
    by_period, imputations = defaultdict(list), len(np.unique(imputation))
    for stratum, parts in sorted(found.items()):
        exact = _pooled(parts, imputations, len(draws))
        by_period[stratum // periods].append(_drawn(exact, parts[0], has_posterior))
    return {
        stratum: curve_through(_joined(parts), follow_up[stratum])
        for stratum, parts in by_period.items()
    }
