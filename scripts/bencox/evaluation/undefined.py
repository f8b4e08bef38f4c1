"""When a metric is undefined or rests on too few patients, and why."""

import numpy as np

from bencox.arrays import Array
from bencox.errors import counted
from bencox.evaluation.metrics import Metric, Sample
from bencox.evaluation.observation import entry_days, follow_up, why_unobserved
from bencox.evaluation.predictions import Predictions
from bencox.survival.followup import CENSORED, COMPETING, EVENT, premature_zero

# With fewer events, resampling them says nothing of the metric's error.
FEWEST_FOR_AN_INTERVAL = 10
SAME_RISK = "every patient has the same predicted risk"


def _same_risk(part: Predictions) -> bool:
    """Out of fold, within each fold: else a metric would judge the folds' baselines."""
    fold = part.columns.get("fold", np.zeros(len(part["risk"])))
    return all(np.ptp(part["risk"][fold == own]) == 0 for own in np.unique(fold))


def _why_not_with_entry(part: Predictions, metric: Metric) -> str:
    """Empty if delayed entry leaves the metric a valid form in these patients."""
    if (entry := entry_days(part)) is None:
        return ""
    if metric.period != "follow-up":
        return metric.why_not_with_entry or why_unobserved(part, metric.last_day(part))
    time, status = part["time_days"], part["status"]
    zero = premature_zero(time, status != CENSORED, entry)
    if (status == COMPETING).any() and (time[status == EVENT] > zero).any():
        return why_unobserved(part, zero)
    return ""


def measure(sample: Sample, metric: Metric) -> Array:
    """The metric in each replicate; and below that, if it has one, the bound on its error."""
    part = sample.predictions
    parts = [metric.compute, *filter(None, [metric.error])]
    if (
        "no_validation" in part.about
        or metric.lacks(part).any()
        or (metric.needs_spread and _same_risk(part))
        or _why_not_with_entry(part, metric)
    ):
        return np.full((len(parts), len(sample.followup.counts)), np.nan)
    return np.array([compute(sample) for compute in parts])


def effective_event_count(part: Predictions, metric: Metric) -> tuple[int, str]:
    """The events that a metric rests on or, at a horizon, the event-free patients if fewer."""
    day, followup = metric.last_day(part), follow_up(part)
    cases = (part["status"] == EVENT) & (part["time_days"] <= day)
    events, what = int(cases.sum()), "event"
    if followup.entry is not None and metric.period != "follow-up":
        # An event among the first few to enter can outweigh all the others. This is Kish's count.
        weights, what = followup.exit_weight[0, cases], "effective event"
        events = round(weights.sum() ** 2 / (weights**2).sum()) if weights.sum() > 0 else 0
    if metric.period == "horizon":
        known = followup.event_free(np.array([day]))[:, 0] | (part["status"] == COMPETING)
        if known.sum() < events:
            return int(known.sum()), "event-free patient"
    return events, what


def why_undefined(part: Predictions, metric: Metric) -> str:
    if reason := part.about.get("no_validation"):
        return reason
    day = metric.last_day(part)
    if metric.period != "follow-up" and follow_up(part).ended(np.array([day])).all():
        return f"{why_unobserved(part, day)}; choose an earlier time under `evaluation`"
    if reason := _why_not_with_entry(part, metric):
        return reason
    if not (events := int(((part["status"] == EVENT) & (part["time_days"] <= day)).sum())):
        return "there are no events in the period"
    if lacking := metric.lacks(part).sum():
        return (
            f"the training data give no {metric.years(part):g}-year risk for"
            f" {counted(lacking, 'patient')}; choose an earlier time under `evaluation`, or merge"
            " small strata"
        )
    if metric.period == "follow-up" and entry_days(part) is not None:
        return "no other patient is at risk at the time of any event"
    if _same_risk(part):
        return SAME_RISK
    if metric.is_test:
        return (
            f"{counted(events, 'event')} cannot make two risk groups that each have five events"
            " and a survivor"
        )
    return f"the events ({events}) or the distinct risks are too few for a finite estimate"
