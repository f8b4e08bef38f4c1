"""Estimates with bootstrap intervals, and paired differences between models."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.errors import counted
from bencox.evaluation.metrics import (
    FEWEST_FOR_AN_INTERVAL,
    ICI_ERROR,
    cut_to,
    estimates,
    metric_years,
    outcomes_behind,
    possible_values,
    why_undefined,
)
from bencox.evaluation.observation import entry_days
from bencox.evaluation.predictions import PredictionRecord, Predictions
from bencox.model.risk_groups import group_column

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


def _spread(estimate: float, replicates: Array | None, errors: Array | None) -> dict[str, float]:
    """Percentile intervals over the replicates where the metric is defined. Given bounds on the
    estimate's `errors`, the interval reaches their 95th percentile to either side instead."""
    if replicates is None:
        return {}
    defined = replicates[~np.isnan(replicates)]
    counts: dict[str, float] = {"undefined_replicates": len(replicates) - len(defined)}
    if np.isnan(estimate) or len(defined) < 2:
        return counts
    lower, upper = np.quantile(defined, [0.025, 0.975])
    if errors is not None:
        lower, upper = estimate + np.nanquantile(errors, 0.95) * np.array([-1, 1])
    return counts | {
        "boot_mean": defined.mean(),
        "se": defined.std(ddof=1),
        "lower": lower,
        "upper": upper,
    }


def _why_no_interval(predictions: Predictions, metric: str) -> str:
    count, what = outcomes_behind(predictions, metric)
    if count < FEWEST_FOR_AN_INTERVAL:
        return f"it rests on {counted(count, what)}, and an interval needs {FEWEST_FOR_AN_INTERVAL}"
    return "resampling inflates it" if metric == "gnd_paper" else ""


def _reported(spread: dict[str, float], predictions: Predictions, metric: str) -> dict[str, float]:
    hidden = ["lower", "upper"] if metric == "gnd_paper" else []
    if outcomes_behind(predictions, metric)[0] < FEWEST_FOR_AN_INTERVAL:
        hidden = ["lower", "upper", "se"]
    return {key: value for key, value in spread.items() if key not in hidden}


def _performance_row(
    predictions: Predictions, metric: str, value: float, replicates: Mapping[str, Array]
) -> dict[str, object]:
    errors = replicates[ICI_ERROR] if metric == "ici" else None
    spread = _reported(_spread(value, replicates.get(metric), errors), predictions, metric)
    explain = why_undefined if np.isnan(value) else _why_no_interval
    return {
        **predictions.key,
        "metric": metric,
        "years": metric_years(predictions, metric),
        "estimate": value,
        "converged": predictions.about["converged"],
        "note": explain(predictions, metric),
        **cut_to(spread, *possible_values(metric)),
    }


def performance_tables(
    all_predictions: Sequence[Predictions], shards: Sequence[pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Performance, and each model minus every model listed before it."""
    blocks = pd.concat([shard for shard in shards if len(shard)]).sort_values(
        "first", kind="stable"
    )
    replicates: dict[tuple[str, ...], dict[str, Array]] = defaultdict(dict)
    for (*key, metric), group in blocks.groupby(KEY):
        replicates[tuple(key)][metric] = np.concatenate(group["values"].tolist())
    found = [(p, estimates(p), replicates[tuple(p.key.values())]) for p in all_predictions]
    performance = [
        _performance_row(predictions, metric, value, resampled)
        for predictions, values, resampled in found
        for metric, value in values.items()
    ]
    comparisons = []
    for earlier, later in itertools.combinations(found, 2):
        (reference, theirs, their_replicates), (model, ours, our_replicates) = earlier, later
        if any(model.key[name] != reference.key[name] for name in ("dataset", "cause")):
            continue
        errors = our_replicates[ICI_ERROR] + their_replicates[ICI_ERROR]
        for metric in (metric for metric in ours if metric in our_replicates):
            difference = ours[metric] - theirs[metric]
            paired = our_replicates[metric] - their_replicates[metric]
            spread = _spread(difference, paired, errors if metric == "ici" else None)
            comparisons.append(
                {
                    **model.key,
                    "reference": reference.about["model"],
                    "metric": metric,
                    "difference": difference,
                    **_reported(spread, model, metric),
                }
            )
    return pd.DataFrame(performance, columns=PERFORMANCE), pd.DataFrame(
        comparisons, columns=COMPARISONS
    )


def prediction_table(all_predictions: Sequence[Predictions]) -> pd.DataFrame:
    """`entry_days` is a column only if somebody enters late."""
    late = any(entry_days(part) is not None for part in all_predictions)
    return pd.concat(
        pd.DataFrame(
            {
                **part.key,
                "patient_id": part["patient_id"],
                "years": part.about["horizon_years"],
                "time_days": part["time_days"],
                "event": (part["status"] == 1).astype(int),
                **{
                    name: part[name]
                    for name in ("risk_score", "risk", "risk_lower", "risk_upper", "warnings")
                },
                **({"entry_days": part.columns.get("entry_days", 0.0)} if late else {}),
                "risk_group": group_column(part.groups),
            }
        )
        for part in all_predictions
    )


def external_table(records: Iterable[PredictionRecord]) -> pd.DataFrame:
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
