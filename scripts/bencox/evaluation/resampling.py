"""Cross-validated metrics, with intervals that allow for the folds' shared training patients."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bencox.arrays import Array
from bencox.cohort.outcome import ALL
from bencox.evaluation.followup import EVENT, FollowUp
from bencox.evaluation.metrics import weighted_metrics
from bencox.evaluation.predictions import Predictions

INTERVAL = ["lower", "upper", "se", "folds", "undefined_folds"]


def fold_table(folds: Mapping[str, Sequence[Predictions]]) -> pd.DataFrame:
    """Each fold's metrics. A cause's metrics carry its name: `c_index:cancer`."""
    return pd.DataFrame(
        {
            "model": part.about["model"],
            "fold": fold,
            "metric": metric if part.about["cause"] == ALL else f"{metric}:{part.about['cause']}",
            "estimate": values[0],
            "patients": len(part["status"]),
            "events": int((part["status"] == EVENT).sum()),
            "converged": part.about["converged"],
        }
        for fold, parts in folds.items()
        for part in parts
        for metric, values in weighted_metrics(
            part, FollowUp(part["time_days"], part["status"])
        ).items()
    )


def corrected_interval(values: Array, test_to_train: float) -> tuple[float, dict[str, float]]:
    """The mean, and its corrected resampled t interval (Nadeau and Bengio 2003)."""
    defined = values[~np.isnan(values)]
    counts: dict[str, float] = {
        "folds": len(defined),
        "undefined_folds": len(values) - len(defined),
    }
    if len(defined) < 2:
        return np.nan, counts
    mean, se = defined.mean(), np.sqrt(defined.var(ddof=1) * (1 / len(defined) + test_to_train))
    half = stdtrit(len(defined) - 1, 0.975) * se
    return mean, {"lower": mean - half, "upper": mean + half, "se": se, **counts}


def summarise_folds(table: pd.DataFrame, folds_a_repeat: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's means, and its paired differences from every model listed before it."""
    test_to_train = 1 / (folds_a_repeat - 1)
    values = {
        key: group["estimate"].to_numpy()
        for key, group in table.groupby(["model", "metric"], sort=False)
    }
    failed = table[table["converged"].eq(False)].groupby("model")["fold"].nunique()
    means, differences = [], []
    for (model, metric), ours in values.items():
        mean, interval = corrected_interval(ours, test_to_train)
        means.append(
            {
                "model": model,
                "metric": metric,
                "estimate": mean,
                **interval,
                "unconverged_folds": failed.get(model, 0),
            }
        )
    for (reference, metric), (model, other) in itertools.combinations(values, 2):
        if metric == other:
            mean, interval = corrected_interval(
                values[model, metric] - values[reference, metric], test_to_train
            )
            differences.append(
                {
                    "model": model,
                    "reference": reference,
                    "metric": metric,
                    "difference": mean,
                    **interval,
                }
            )
    return (
        pd.DataFrame(
            means, columns=["model", "metric", "estimate", *INTERVAL, "unconverged_folds"]
        ),
        pd.DataFrame(
            differences, columns=["model", "reference", "metric", "difference", *INTERVAL]
        ),
    )
