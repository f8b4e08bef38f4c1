"""Whether the patients behind a set of predictions were observed well enough to judge them."""

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.evaluation.predictions import Predictions
from bencox.survival.followup import (
    CENSORED,
    FollowUp,
    delayed,
    premature_zero,
    unobserved_spans,
)
from bencox.survival.incidence import Incidence, cumulative_incidence

# Of the predicted risk, the share that may fall at times when nobody is at risk.
MOST_RISK_UNOBSERVED = 0.05


def entry_days(predictions: Predictions) -> Array | None:
    return delayed(predictions.columns.get("entry_days"))


def follow_up(predictions: Predictions, counts: Array | None = None) -> FollowUp:
    time, status = predictions["time_days"], predictions["status"]
    return FollowUp(time, status, counts, entry_days(predictions))


def observed_incidence(part: Predictions) -> Incidence:
    time, status = part["time_days"], part["status"]
    return cumulative_incidence(time, status, entry_days(part), part.variance_factor)


def _unobserved_share(predictions: Predictions, entry: Array, day: float) -> float:
    """Events cannot be seen while nobody is at risk, so the observed risk lacks this share.

    It is nil before the first entry if the training patients entered no earlier. Predicted and
    observed risks are then both of those who were event-free at that time.
    """
    days = np.r_[predictions.grid, predictions.horizon]
    risks = np.r_[predictions["curve"].mean(axis=0), predictions["risk"].mean()]
    known = [point for point in np.argsort(days) if not np.isnan(risks[point])]
    if not known or not (total := np.interp(day, days[known], risks[known])) > 0:
        return 0.0
    before, after = (
        np.interp(np.minimum(edges, day), days[known], risks[known])
        for edges in unobserved_spans(predictions["time_days"], entry)
    )
    return float((after - before).sum() / total)


def why_unobserved(predictions: Predictions, day: float) -> str:
    """Why the risk by that day cannot be estimated from these patients. Empty if it can."""
    time, entry, years = predictions["time_days"], entry_days(predictions), day / DAYS_PER_YEAR
    followup, days = follow_up(predictions), np.array([day])
    if followup.ended(days).all():
        return f"no patient is followed beyond {years:g} years"
    if entry is None:
        return ""
    if not followup.event_free(days).any():
        return f"with delayed entry, no patient is at risk at {years:g} years"
    if (zero := premature_zero(time, predictions["status"] != CENSORED, entry)) <= day:
        return (
            f"with delayed entry, all who were at risk at {zero / DAYS_PER_YEAR:.2g} years had an"
            " event then, which takes Kaplan-Meier to zero before the others enter"
        )
    if (share := _unobserved_share(predictions, entry, day)) > MOST_RISK_UNOBSERVED:
        return (
            f"with delayed entry, {share:.0%} of the predicted {years:g}-year risk falls at times"
            " when none of these patients is at risk"
        )
    return ""
