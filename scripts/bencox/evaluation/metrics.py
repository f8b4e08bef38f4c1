"""Every metric of one set of predictions, on the patients as they are or resampled."""

from collections.abc import Sequence

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, chunks, stream
from bencox.cohort.outcome import ALL
from bencox.evaluation import accuracy, calibration, concordance
from bencox.evaluation.followup import EVENT, FollowUp
from bencox.evaluation.predictions import Predictions

# Replicates are computed in fixed blocks, so that sharding cannot change a sum's order.
BLOCK = 100


def weighted_metrics(predictions: Predictions, followup: FollowUp) -> dict[str, Array]:
    risk, day, grid = predictions["risk"], predictions.horizon, predictions.grid
    intercept, slope = calibration.recalibration(followup, risk, day)
    metrics = {
        "c_index": concordance.harrell_c(followup, predictions.ranking),
        "auc": concordance.auc(followup, risk, day),
        "ibs": accuracy.integrated_brier(followup, predictions["curve"], grid),
        "brier": accuracy.brier(followup, risk[:, None], np.array([day]))[:, 0],
        "scaled_brier": accuracy.scaled_brier(followup, risk, day),
        "observed_expected": accuracy.observed_expected(followup, risk, day),
        "calibration_slope": slope,
        "calibration_intercept": intercept,
        "ici": calibration.calibration_index(followup, risk, day),
    }
    if predictions.about["cause"] == ALL:
        metrics["uno_c"] = concordance.uno_c(followup, predictions.ranking, grid[-1])
        metrics["gnd_paper"] = calibration.gnd_paper(followup, risk, day)
    return metrics


def estimates(predictions: Predictions) -> dict[str, float]:
    time, status = predictions["time_days"], predictions["status"]
    found = {
        name: float(values[0])
        for name, values in weighted_metrics(predictions, FollowUp(time, status)).items()
    }
    if predictions.about["cause"] == ALL:
        test = calibration.gnd(time, status == EVENT, predictions["risk"], predictions.horizon)
        found |= dict(zip(("gnd", "gnd_df", "gnd_p"), test, strict=True))
    return found


def metric_years(predictions: Predictions, metric: str) -> float:
    """The time that a metric refers to. C has none, unless it ranks by predicted risk."""
    if metric == "c_index" and predictions.about["ranked_by"] == "risk_score":
        return np.nan
    return float(
        predictions.about["ibs_years" if metric in ("c_index", "uno_c", "ibs") else "horizon_years"]
    )


def why_undefined(predictions: Predictions, metric: str) -> str:
    time, years = predictions["time_days"], metric_years(predictions, metric)
    day = np.inf if metric == "c_index" else years * DAYS_PER_YEAR
    if metric != "c_index" and time.max() <= day:
        return (
            f"no patient is followed beyond {years:g} years; choose an earlier time under"
            " `evaluation`"
        )
    if not (events := int(((predictions["status"] == EVENT) & (time <= day)).sum())):
        return "there are no events in the period"
    if np.ptp(predictions["risk"]) == 0:
        return "every patient has the same predicted risk"
    if metric in ("gnd", "gnd_df", "gnd_p"):
        return (
            f"the {events} events do not make two risk groups that each have five events and a"
            " survivor"
        )
    return f"the {events} events or the distinct risks are too few for a finite estimate"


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
            time, status = models[0]["time_days"], models[0]["status"]
            for part in chunks(BLOCK, len(time), 500_000):
                numbers = range(start, start + BLOCK)[part]
                followup = FollowUp(time, status, resample(len(time), seed, numbers))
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
