"""Every metric of one set of predictions, on the patients as they are or resampled."""

from collections.abc import Sequence

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, chunks, stream
from bencox.errors import counted
from bencox.evaluation import accuracy
from bencox.evaluation.calibration import (
    calibration_in_the_large,
    calibration_index,
    gnd,
    gnd_paper,
    recalibration,
)
from bencox.evaluation.observation import entry_days, follow_up, why_unobserved
from bencox.evaluation.predictions import Predictions
from bencox.settings.cohorts import ALL
from bencox.survival import concordance
from bencox.survival.followup import CENSORED, COMPETING, EVENT, FollowUp, premature_zero

# Replicates are computed in fixed blocks, so that sharding cannot change a sum's order.
BLOCK = 100
# With fewer events, resampling them says nothing of the metric's error.
FEWEST_FOR_AN_INTERVAL = 10
ICI_ERROR = "ici_error"  # no metric: see calibration_index
SAME_RISK = "every patient has the same predicted risk"
GROUPED_TESTS = ("gnd", "gnd_df", "gnd_p", "gnd_paper")
# The values that a metric can take, where it has limits.
RANGES = {
    **dict.fromkeys(("c_index", "uno_c", "auc", "ibs", "brier", "ici"), (0, 1)),
    **dict.fromkeys(("observed_expected", "gnd_paper"), (0, np.inf)),
    "scaled_brier": (-np.inf, 1),
}


def possible_values(metric: str) -> tuple[float, float]:
    """Also of a cause's metric, such as `c_index:cancer`."""
    return RANGES.get(metric.partition(":")[0], (-np.inf, np.inf))


def cut_to(interval: dict[str, float], lowest: float, highest: float) -> dict[str, float]:
    if "lower" not in interval:
        return interval
    return interval | {end: np.clip(interval[end], lowest, highest) for end in ("lower", "upper")}


def _calibration_metrics(followup: FollowUp, risk: Array, day: float) -> dict[str, Array]:
    intercept, slope = recalibration(followup, risk, day)
    index, error = calibration_index(followup, risk, day)
    return {
        "calibration_slope": slope,
        "calibration_intercept": intercept,
        "ici": index,
        ICI_ERROR: error,
        "calibration_in_the_large": calibration_in_the_large(followup, risk, day),
        "gnd_paper": gnd_paper(followup, risk, day),
    }


def weighted_metrics(
    predictions: Predictions, followup: FollowUp, calibration: bool = True
) -> dict[str, Array]:
    """A metric is undefined if the model gives one of the patients no risk at its time.

    Without `calibration`, the costly metrics that fit a curve or form groups are left out.
    """
    risk, day, grid = predictions["risk"], predictions.horizon, predictions.grid
    metrics = {
        "c_index": concordance.harrell_c(
            followup, predictions.ranking, predictions.columns.get("fold")
        ),
        "auc": concordance.auc(followup, predictions.ranking_by(risk), day),
        "ibs": accuracy.integrated_brier(followup, predictions["curve"], grid),
        "brier": accuracy.brier(followup, risk[:, None], np.array([day]))[:, 0],
        "scaled_brier": accuracy.scaled_brier(followup, risk, day),
        "observed_expected": accuracy.observed_expected(followup, risk, day),
    }
    if calibration:
        for name, values in _calibration_metrics(followup, np.nan_to_num(risk), day).items():
            metrics[name] = np.where(np.isnan(risk).any(), np.nan, values)
    grouped_chi_square = metrics.pop("gnd_paper", None)
    if predictions.about["cause"] == ALL:
        metrics["uno_c"] = concordance.uno_c(followup, predictions.ranking, grid[-1])
        if grouped_chi_square is not None:
            metrics["gnd_paper"] = grouped_chi_square
    if entry_days(predictions) is not None:
        for metric in metrics:
            if _why_not_with_entry(predictions, metric):
                metrics[metric] = np.full(len(followup.counts), np.nan)
    return metrics


def estimates(predictions: Predictions) -> dict[str, float]:
    time, status, risk = predictions["time_days"], predictions["status"], predictions["risk"]
    found = {
        name: float(values[0])
        for name, values in weighted_metrics(predictions, follow_up(predictions)).items()
        if name != ICI_ERROR
    }
    if predictions.about["cause"] == ALL:
        test = (np.nan, np.nan, np.nan)
        if entry_days(predictions) is None:
            test = gnd(time, status == EVENT, risk, predictions.horizon)
        found |= dict(zip(("gnd", "gnd_df", "gnd_p"), test, strict=True))
    return found


def metric_years(predictions: Predictions, metric: str) -> float:
    """The time that a metric refers to. C has none, unless it ranks by predicted risk."""
    if metric != "c_index":
        about = predictions.about
        return about["ibs_years"] if metric in ("uno_c", "ibs") else about["horizon_years"]
    if predictions.about["ranked_by"] == "risk_score":
        return np.nan
    return float(predictions.grid[predictions.ranking_point] / DAYS_PER_YEAR)


def _day_of(predictions: Predictions, metric: str) -> float:
    return np.inf if metric == "c_index" else metric_years(predictions, metric) * DAYS_PER_YEAR


def _why_not_with_entry(predictions: Predictions, metric: str) -> str:
    """Empty if delayed entry leaves the metric a valid form in these patients."""
    if metric == "gnd_paper":
        return "delayed entry leaves its plain counts of events no valid form"
    if metric in GROUPED_TESTS:
        return "delayed entry leaves too few at risk in a decile, early on, for the test to hold"
    if metric != "c_index":
        return why_unobserved(predictions, _day_of(predictions, metric))
    time, status = predictions["time_days"], predictions["status"]
    zero = premature_zero(time, status != CENSORED, entry_days(predictions))
    if (status == COMPETING).any() and (time[status == EVENT] > zero).any():
        return why_unobserved(predictions, zero)
    return ""


def _effective_count(weights: Array) -> int:
    """Kish's: as many equally weighted patients would give as precise a mean."""
    return round(weights.sum() ** 2 / (weights**2).sum()) if weights.sum() > 0 else 0


def outcomes_behind(predictions: Predictions, metric: str) -> tuple[int, str]:
    """The events that a metric rests on or, at a horizon, the event-free patients if fewer."""
    time, status, day = (
        predictions["time_days"],
        predictions["status"],
        _day_of(predictions, metric),
    )
    events = int(((status == EVENT) & (time <= day)).sum())
    followup, what = follow_up(predictions), "event"
    if followup.entry is not None and metric != "c_index":
        # An event among the first few to enter can outweigh all the others.
        weights = followup.exit_weight[0, (status == EVENT) & (time <= day)]
        events, what = _effective_count(weights), "effective event"
    if metric not in ("c_index", "uno_c", "ibs"):
        known = followup.event_free(np.array([day]))[:, 0] | (status == COMPETING)
        if known.sum() < events:
            return int(known.sum()), "event-free patient"
    return events, what


def why_undefined(predictions: Predictions, metric: str) -> str:
    time, status = predictions["time_days"], predictions["status"]
    years, day = metric_years(predictions, metric), _day_of(predictions, metric)
    if metric != "c_index" and follow_up(predictions).ended(np.array([day])).all():
        return f"{why_unobserved(predictions, day)}; choose an earlier time under `evaluation`"
    if entry_days(predictions) is not None and (why := _why_not_with_entry(predictions, metric)):
        return why
    if not (events := int(((status == EVENT) & (time <= day)).sum())):
        return "there are no events in the period"
    used = {
        "c_index": predictions.ranking,
        "uno_c": predictions.ranking,
        "ibs": predictions["curve"][:, -1],
    }
    if lacking := np.isnan(used.get(metric, predictions["risk"])).sum():
        return (
            f"the training data give no {years:g}-year risk for {counted(lacking, 'patient')};"
            " choose an earlier time under `evaluation`, or merge small strata"
        )
    if metric == "c_index" and entry_days(predictions) is not None:
        return "no other patient is at risk at the time of any event"
    if np.ptp(predictions["risk"]) == 0:
        return SAME_RISK
    if metric in ("gnd", "gnd_df", "gnd_p"):
        return (
            f"{counted(events, 'event')} cannot make two risk groups that each have five events"
            " and a survivor"
        )
    return f"the events ({events}) or the distinct risks are too few for a finite estimate"


def resample(patients: int, seed: int, replicates: Sequence[int]) -> Array:
    """How often each patient is drawn. A replicate depends on the seed and its number alone."""
    drawn = (
        stream(seed, "bootstrap", number).integers(patients, size=patients) for number in replicates
    )
    return np.array([np.bincount(sample, minlength=patients) for sample in drawn], dtype=float)


def bootstrap_shard(
    all_predictions: Sequence[Predictions], seed: int, replicates: int, shard: int, shards: int
) -> dict[str, list[object]]:
    """This shard's replicates, as columns. Every model sees the same resampled patients."""
    rows: dict[str, list[object]] = {
        name: [] for name in ("model", "dataset", "cause", "metric", "first", "values")
    }
    for start in range((shard - 1) * BLOCK, replicates, shards * BLOCK):
        for dataset, cause in dict.fromkeys(
            (p.about["dataset"], p.about["cause"]) for p in all_predictions
        ):
            models = [
                p
                for p in all_predictions
                if (p.about["dataset"], p.about["cause"]) == (dataset, cause)
            ]
            patients = len(models[0]["status"])
            for part in chunks(BLOCK, patients, 500_000):
                numbers = range(start, start + BLOCK)[part]
                followup = follow_up(models[0], resample(patients, seed, numbers))
                for predictions in models:
                    for metric, values in weighted_metrics(predictions, followup).items():
                        wanted = values[: max(0, replicates - numbers[0])].tolist()
                        for name, cell in {
                            **predictions.key,
                            "metric": metric,
                            "first": numbers[0],
                            "values": wanted,
                        }.items():
                            rows[name].append(cell)
    return rows
