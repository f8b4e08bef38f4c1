"""Cross-validated metrics, with intervals that allow for the folds' shared training patients."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bencox.arrays import Array
from bencox.evaluation.metrics import (
    FEWEST_FOR_AN_INTERVAL,
    ICI_ERROR,
    cut_to,
    outcomes_behind,
    possible_values,
    weighted_metrics,
    why_undefined,
)
from bencox.evaluation.observation import follow_up
from bencox.evaluation.predictions import Predictions
from bencox.settings.cohorts import ALL
from bencox.survival.followup import EVENT

INTERVAL = ["lower", "upper", "se", "folds", "undefined_folds"]
FOLD_COLUMNS = [
    "model",
    "fold",
    "metric",
    "estimate",
    "patients",
    "events",
    "converged",
    "outcomes_used",
    "note",
]
SKIPPED = "not fitted: "


def _fold_rows(part: Predictions, fold: str) -> Iterator[dict[str, object]]:
    found = weighted_metrics(part, follow_up(part))
    del found[ICI_ERROR]
    for metric, (value,) in found.items():
        yield {
            "model": part.about["model"],
            "fold": fold,
            "metric": metric if part.about["cause"] == ALL else f"{metric}:{part.about['cause']}",
            "estimate": value,
            "patients": len(part["status"]),
            "events": int((part["status"] == EVENT).sum()),
            "converged": part.about["converged"],
            "outcomes_used": outcomes_behind(part, metric)[0],
            "note": why_undefined(part, metric) if np.isnan(value) else "",
        }


def fold_table(folds: Mapping[tuple[str, str], Sequence[Predictions] | str]) -> pd.DataFrame:
    """The metrics of each (fold, model), which has predictions or the reason that it was skipped.

    A cause's metrics carry its name: `c_index:cancer`.
    """
    rows = {
        (fold, model): [row for part in parts for row in _fold_rows(part, fold)]
        for (fold, model), parts in folds.items()
        if not isinstance(parts, str)
    }
    metrics = {model: [row["metric"] for row in own] for (_, model), own in rows.items()}
    for (fold, model), reason in folds.items():
        if isinstance(reason, str):
            rows[fold, model] = [
                {"model": model, "fold": fold, "metric": metric, "note": SKIPPED + reason}
                for metric in metrics.get(model, ["c_index", "ibs"])
            ]
    return pd.DataFrame([row for key in folds for row in rows[key]], columns=FOLD_COLUMNS)


def skipped_folds(table: pd.DataFrame) -> list[str]:
    skipped = table[table["note"].fillna("").astype(str).str.startswith(SKIPPED)]
    return [
        f"Model {model} could not be fitted in the fold {fold}, which its means leave out:"
        f" {note.removeprefix(SKIPPED)}"
        for model, fold, note in skipped[["model", "fold", "note"]].drop_duplicates().to_numpy()
    ]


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


def summarise_folds(
    table: pd.DataFrame, folds_per_repeat: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's means, and its paired differences from every model listed before it."""
    test_to_train = 1 / (folds_per_repeat - 1)
    repeats = table["fold"].nunique() / folds_per_repeat
    groups = dict(iter(table.groupby(["model", "metric"], sort=False)))
    values = {key: group["estimate"].to_numpy(float) for key, group in groups.items()}

    def summary(per_fold: Array, key: tuple[str, str]) -> tuple[float, dict[str, float]]:
        mean, interval = corrected_interval(per_fold, test_to_train)
        outcomes = groups[key]["outcomes_used"][~np.isnan(per_fold)].sum() / repeats
        if outcomes < FEWEST_FOR_AN_INTERVAL:
            interval = {name: interval[name] for name in ("folds", "undefined_folds")}
        return mean, interval

    failed = table[table["converged"].eq(False)].groupby("model")["fold"].nunique()
    means, differences = [], []
    for (model, metric), ours in values.items():
        mean, interval = summary(ours, (model, metric))
        means.append(
            {
                "model": model,
                "metric": metric,
                "estimate": mean,
                **cut_to(interval, *possible_values(metric)),
                "unconverged_folds": failed.get(model, 0),
            }
        )
    for (reference, metric), (model, other) in itertools.combinations(values, 2):
        if metric == other:
            mean, interval = summary(
                values[model, metric] - values[reference, metric], (model, metric)
            )
            lowest, highest = possible_values(metric)
            differences.append(
                {
                    "model": model,
                    "reference": reference,
                    "metric": metric,
                    "difference": mean,
                    **cut_to(interval, lowest - highest, highest - lowest),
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
