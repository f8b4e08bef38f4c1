"""Estimates with bootstrap intervals, and paired differences between models."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.evaluation.metrics import estimates, metric_years, why_undefined
from bencox.evaluation.predictions import Predictions

KEY = ["model", "dataset", "cause", "metric"]
PERFORMANCE = [
    *KEY,
    "years",
    "estimate",
    "boot_mean",
    "se",
    "lower",
    "upper",
    "converged",
    "undefined_replicates",
    "note",
]
COMPARISONS = [
    "model",
    "reference",
    *KEY[1:],
    "difference",
    "se",
    "lower",
    "upper",
    "undefined_replicates",
]


def _spread(estimate: float, replicates: Array | None) -> dict[str, object]:
    """Percentile intervals over the replicates where the metric is defined."""
    if replicates is None:
        return {}
    defined = replicates[~np.isnan(replicates)]
    counted: dict[str, object] = {"undefined_replicates": len(replicates) - len(defined)}
    if np.isnan(estimate) or len(defined) < 2:
        return counted
    lower, upper = np.quantile(defined, [0.025, 0.975])
    return counted | {
        "boot_mean": defined.mean(),
        "se": defined.std(ddof=1),
        "lower": lower,
        "upper": upper,
    }


def performance_tables(
    all_predictions: Sequence[Predictions], shards: Sequence[pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Performance, and each model minus every model listed before it."""
    blocks = pd.concat([shard for shard in shards if len(shard)]).sort_values(
        "first", kind="stable"
    )
    replicates = {
        key: np.concatenate(group["values"].tolist()) for key, group in blocks.groupby(KEY)
    }
    found = [(predictions, estimates(predictions)) for predictions in all_predictions]
    performance = [
        {
            **predictions.key,
            "metric": metric,
            "years": metric_years(predictions, metric),
            "estimate": value,
            "converged": predictions.about["converged"],
            "note": why_undefined(predictions, metric) if np.isnan(value) else "",
            **_spread(value, replicates.get((*predictions.key.values(), metric))),
        }
        for predictions, values in found
        for metric, value in values.items()
    ]
    comparisons = []
    for (reference, theirs), (model, ours) in itertools.combinations(found, 2):
        name, *where = model.key.values()
        if where != [*reference.key.values()][1:]:
            continue
        for metric in (metric for metric in ours if (name, *where, metric) in replicates):
            difference = ours[metric] - theirs[metric]
            paired = (
                replicates[name, *where, metric]
                - replicates[reference.about["model"], *where, metric]
            )
            row = {
                **model.key,
                "reference": reference.about["model"],
                "metric": metric,
                "difference": difference,
            }
            comparisons.append(row | _spread(difference, paired))
    return pd.DataFrame(performance, columns=PERFORMANCE), pd.DataFrame(
        comparisons, columns=COMPARISONS
    )


def prediction_table(all_predictions: Sequence[Predictions]) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(
            {
                **part.key,
                "patient_id": part["patient_id"],
                "years": part.about["horizon_years"],
                "time_days": part["time_days"],
                "event": (part["status"] == 1).astype(int),
                **{name: part[name] for name in ("risk_score", "risk", "risk_lower", "risk_upper")},
            }
        )
        for part in all_predictions
    )


def external_table(records: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """What each external cohort held and lacked. Without one, just the header."""
    rows = [record["external"] for record in records if "external" in record]
    return pd.DataFrame(
        rows,
        columns=(
            None
            if rows
            else ["model", "dataset", "standardise", "genes", "genes_missing", "weight_missing"]
        ),
    )
