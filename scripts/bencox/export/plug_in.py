"""A model as one equation, which a reader can work out by hand.

`bencox predict` averages the risk over the posterior's draws. The plug-in model averages the
coefficients and the log baseline instead, and keeps the baseline only at regular times. It is an
ordinary point estimate, so its risks come from the one prediction path.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bencox.arrays import DAYS_PER_MONTH, DAYS_PER_YEAR, Array
from bencox.model.baseline import AnyBaseline, Baseline
from bencox.model.fitted import Component, Model
from bencox.model.old_formats import migrated


def table_days(model: Model) -> Array:
    """Every month, or every day if follow-up is under a year, and the ends of any periods. They
    run to just past the end of follow-up."""
    longest = model.follow_up_days
    step = DAYS_PER_MONTH if longest >= DAYS_PER_YEAR else 1.0
    regular = step * np.arange(1, math.floor(longest / step) + 2)
    return np.union1d(regular, np.concatenate([part.cut_days for part in model.components]))


def _mean_baseline(baseline: AnyBaseline, cuts: Array, days: Array) -> Baseline:
    """The geometric mean, over the draws, of the hazard met since the start of each period."""
    log_hazards = []
    for start, end in pairwise([-1, *cuts, np.inf]):
        later = baseline.log_cumulative(days[(days > start) & (days <= end)])
        earlier = baseline.log_cumulative(np.array([start]))
        with np.errstate(divide="ignore"):  # an increment may be lost beside an enormous sum
            met = (
                (later + np.log(-np.expm1(np.minimum(earlier - later, 0)))).mean(axis=1).clip(-1e30)
            )
            gained = met + np.log(-np.expm1(np.minimum(-np.diff(met, prepend=-np.inf), 0)))
        log_hazards.append(gained.clip(-1e30))
    log_hazard = np.concatenate(log_hazards)[:, None]
    return Baseline(baseline.follow_up, days, log_hazard, np.zeros_like(log_hazard))


def _component(part: Component, days: Array) -> Component:
    by_period = None
    if part.period_draws is not None:
        # `mean` is over more draws than the file keeps, so only the departures come from those.
        means = part.period_draws.mean(axis=1, dtype=float, keepdims=True)
        by_period = part.mean + means - means.mean(axis=0)
    baselines: dict[int, AnyBaseline] = {
        stratum: _mean_baseline(own, part.cut_days, days) for stratum, own in part.baselines.items()
    }
    return replace(part, draws=part.mean[None], period_draws=by_period, baselines=baselines)


def plug_in(model: Model, also_days: Array | None = None) -> Model:
    """Its risks mean something only at `table_days`, and at `also_days`."""
    model = migrated(model)
    days = table_days(model) if also_days is None else np.union1d(table_days(model), also_days)
    parts = [_component(part, days) for part in model.components]
    return replace(model, components=parts, has_posterior=False)


def baseline_survival(baseline: AnyBaseline, days: Array) -> Array:
    """Of a plug-in model, for a score of zero."""
    return np.exp(-np.exp(baseline.log_cumulative(days)[:, 0].clip(max=10)))
