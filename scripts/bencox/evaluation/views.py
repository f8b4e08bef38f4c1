"""The result files about metrics, each a view of `evaluate`'s table."""

import pandas as pd

from bencox.evaluation.prediction_table import PredictionTable
from bencox.settings.cohorts import ALL

SKIPPED = "not fitted: "
Tables = dict[str, pd.DataFrame]


def _split(results: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The models' own figures, and their differences."""
    own = results["reference"] == ""
    return results[own], results[~own].rename(columns={"estimate": "difference"})


def performance_tables(results: pd.DataFrame) -> Tables:
    own, differences = _split(results[(results["scheme"] == "") & (results["study"] == "")])
    order = {model: position for position, model in enumerate(own["model"].unique())}
    own, differences = (
        rows.sort_values(by, key=lambda names: names.map(order), kind="stable")
        for rows, by in ((own, "model"), (differences, "reference"))
    )
    key, interval = ["dataset", "cause", "metric"], ["se", "lower", "upper"]
    rest = ["undefined_replicates", "note"]
    return {
        "performance": own[
            ["model", *key, "years", "estimate", "boot_mean", *interval, "converged", *rest]
        ],
        "comparisons": differences[["model", "reference", *key, "difference", *interval, *rest]],
    }


def subgroup_tables(results: pd.DataFrame) -> Tables:
    own, differences = _split(results[results["subgroup"] != ""])
    place, rest = ["cause", "subgroup", "level"], ["lower", "upper", "note"]
    return {
        "subgroups": own[
            ["model", *place, "patients", "events", "metric", "years", "estimate", *rest]
        ],
        "subgroup_comparisons": differences.dropna(subset="difference")[
            ["model", "reference", *place, "metric", "difference", *rest]
        ],
    }


def _with_skipped(folds: pd.DataFrame, table: PredictionTable, scheme: str) -> pd.DataFrame:
    rows = [
        {"model": own.model, "fold": own.fold, "metric": metric, "note": SKIPPED + own.reason}
        for own in table.skipped
        if own.scheme == scheme
        for metric in list(folds["metric"][folds["model"] == own.model].unique())
        or ["c_index", "ibs"]
    ]
    both = pd.DataFrame([*folds.to_dict("records"), *rows], columns=folds.columns)
    return both.sort_values(
        "fold", key=lambda own: own.map(table.folds[scheme].index), kind="stable"
    )


def scheme_tables(results: pd.DataFrame, table: PredictionTable, scheme: str) -> Tables:
    """Of cross-validation, or of the groups left out. A cause's metrics carry its name, as in
    `c_index:cancer`."""
    rows = results[(results["scheme"] == scheme) & (results["subgroup"] == "")]
    names = zip(rows["metric"], rows["cause"], strict=True)
    rows = rows.assign(metric=[own if cause == ALL else f"{own}:{cause}" for own, cause in names])
    each = ["model", "fold", "metric", "estimate", "patients", "events", "converged"]
    folds = _with_skipped(rows[rows["fold"] != ""][[*each, "outcomes_used", "note"]], table, scheme)
    own, differences = _split(rows[rows["fold"] == ""])
    # A model that no fold could give still has its rows.
    own = folds[["model", "metric"]].drop_duplicates().merge(own, how="left").fillna({"folds": 0})
    failed = folds[folds["converged"].eq(False)].groupby("model")["fold"].nunique()
    own = own.assign(unconverged_folds=[failed.get(model, 0) for model in own["model"]])
    own, differences = (
        part.assign(undefined_folds=len(table.folds[scheme]) - part["folds"])
        for part in (own, differences)
    )
    interval = ["lower", "upper", "se", "folds", "undefined_folds"]
    return {
        scheme: own[["model", "metric", "estimate", *interval, "unconverged_folds", "note"]],
        f"{scheme}_comparisons": differences[
            ["model", "reference", "metric", "difference", *interval, "note"]
        ],
        f"{scheme}_folds": folds,
    }
