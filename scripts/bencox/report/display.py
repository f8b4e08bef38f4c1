"""Cells, headings and metrics as a report prints them."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bencox.errors import joined, p_value
from bencox.evaluation import metrics
from bencox.settings.analyses import Horizons
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.settings.models import Ben
from bencox.settings.resolved import OUT_OF_FOLD, TEST, Resolved
from bencox.settings.wording import capitalised

ASPECTS = ("ranking", "error", "calibration")
_IN_ORDER = sorted(metrics.METRICS.items(), key=lambda own: ASPECTS.index(own[1].aspect))
METRICS = {name: own.label for name, own in _IN_ORDER}
DIGITS = {name: own.digits for name, own in _IN_ORDER}
HEADINGS = {
    "dataset": "Cohort",
    "rhat": "R-hat",
    "ess_bulk": "Bulk ESS",
    "ess_tail": "Tail ESS",
    "p_value": "p",
    "df": "df",
    "chi_square": "χ²",
    "c_index": METRICS["c_index"],
}
DATASETS = {TEST: "Test patients", OUT_OF_FOLD: "Out of fold"}
PAPERS_STUDY, PAPERS_GENES = "brca_metabric", "metabric_panel"


def shows_paper_statistic(resolved: Resolved) -> bool:
    """Whether this is the analysis of Yılmaz et al.: their model of their genes alone, in all of
    METABRIC. Only there does their grouped χ² have something to be compared with."""
    cohort, models = resolved.cohorts[resolved.settings.cohort], resolved.models.values()
    return (
        cohort.cbioportal is not None
        and (cohort.cbioportal.study, cohort.genes) == (PAPERS_STUDY, PAPERS_GENES)
        and not cohort.include
        and not any(part.covariates for model in models for part in model.components)
        and any(isinstance(own.method, Ben) and own.method.hyperprior != "scaled" for own in models)
    )


def cell(value: Any) -> str:
    """Any cell as text."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    text = f"{value:,.0f}" if abs(value) >= 100 or float(value).is_integer() else f"{value:.3g}"
    return text.replace("-", "−")


def labelled(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Headings in words and names as labels, without columns that say nothing."""
    dull = [
        name
        for name in ("cause", "note", "imputation")
        if name in table and (table[name].isna() | table[name].isin([ALL, ""])).all()
    ]
    in_words = {
        "model": labels.model,
        "cause": labels.cause,
        "block": labels.block,
        "dataset": lambda name: DATASETS.get(name) or labels.cohort(name),
        "p_value": p_value,
    }
    printed = {
        name: table[name].map(convert, na_action="ignore")
        for name, convert in in_words.items()
        if name in table
    }
    return table.assign(**printed).drop(columns=dull).rename(columns=_heading)


def _heading(name: str) -> str:
    """One that is already in words stays as it is."""
    return HEADINGS.get(name) or capitalised(name.replace("_", " ") if name.islower() else name)


def for_cause(cause: str, labels: Labels, several: bool = False) -> str:
    """The end of a title. Any event needs no mention, unless there are `several` causes."""
    return f": {labels.cause(cause, start=False)}" if several or cause != ALL else ""


def with_interval(value: float, lower: float, upper: float, digits: int) -> str:
    if math.isnan(value):
        return "undefined"
    interval = "" if math.isnan(lower) else f"\n{lower:z.{digits}f} to {upper:z.{digits}f}"
    return f"{value:z.{digits}f}{interval}".replace("-", "−")


def with_causes(table: pd.DataFrame, horizons: Horizons) -> pd.DataFrame:
    """A table of folds, whose metrics are named like `auc:cancer`, with the columns `cause` and
    `years` of the other tables of metrics."""
    names = [name.partition(":") for name in table["metric"]]
    years = {"follow-up": math.nan, "ibs": horizons.ibs_years, "horizon": horizons.horizon_years}
    return table.assign(
        metric=[metric for metric, _, _ in names],
        cause=[cause or ALL for _, _, cause in names],
        years=[years[metrics.METRICS[metric].period] for metric, _, _ in names],
    )


def causes_in(table: pd.DataFrame, leading: str) -> list[str]:
    return sorted(table["cause"].unique(), key=lambda cause: cause != leading)


def models_in_words(names: Sequence[str], among: Collection[str], labels: Labels) -> str:
    """A long list of nearly all the models is shorter as its exceptions."""
    others = [name for name in among if name not in names]
    if len(names) < len(others) + 3:
        return joined(list(map(labels.the_model, names)))
    return "every model" + (f" but {joined(list(map(labels.the_model, others)))}" if others else "")


def metric_notes(
    table: pd.DataFrame, opening: str, among: Collection[str], labels: Labels
) -> list[str]:
    """The rows' notes, each once, with the models and metrics that it is about. `among` are all
    the models that were judged there."""
    notes, names = [], METRICS | dict.fromkeys(["gnd", "gnd_df", "gnd_p"], "GND test")
    for reason, rows in table.groupby("note", sort=False):
        models: dict[str, list[str]] = {}
        for model, own in rows.groupby("model", sort=False):
            models.setdefault(", ".join(own["metric"].map(names).unique()), []).append(str(model))
        notes += [
            f"{opening} for {models_in_words(those, among, labels)}, since {reason}:"
            f" {which.removesuffix('.')}."
            for which, those in models.items()
        ]
    return notes
