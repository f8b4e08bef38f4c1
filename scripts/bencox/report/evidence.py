"""Which figures a finding rests on, and how a sentence gives them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bencox.evaluation.study_tables import LEFT_OUT
from bencox.report.display import with_causes
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.settings.resolved import TEST, Resolved

Tables = Mapping[str, pd.DataFrame]
Difference = tuple[float, float, float]  # with its interval
SCHEMES = {
    "cross_validation": "in cross-validation",
    "leave_group_out": "on groups left out in turn",
}
ON_TEST = "on the test patients"
NO_INTERVAL = "too few events for an interval"


def row_of(table: pd.DataFrame, **key: str) -> Any:
    found = table[(table[list(key)] == pd.Series(key)).all(axis=1)]
    return None if found.empty else found.iloc[0]


@dataclass(frozen=True)
class Evidence:
    """The metrics and paired differences of one set of patients, or of one kind of resampling."""

    means: pd.DataFrame
    comparisons: pd.DataFrame
    where: str
    cause: str = ALL
    fallback: "Evidence | None" = None  # for the models that were not resampled

    def about(self, cause: str, *models: str) -> "Evidence":
        """For that cause if all these models predict it, and otherwise for any event."""
        if self.fallback and not set(models) <= set(self.means["model"]):
            return self.fallback.about(cause, *models)
        if not all(row_of(self.means, model=name, cause=cause) is not None for name in models):
            cause = ALL
        return Evidence(self.means, self.comparisons, self.where, cause)

    def estimate(self, model: str, metric: str) -> Any:
        return row_of(self.means, model=model, cause=self.cause, metric=metric)

    def difference(self, model: str, reference: str, metric: str) -> Difference:
        table, key = self.comparisons, {"cause": self.cause, "metric": metric}
        if (row := row_of(table, model=model, reference=reference, **key)) is not None:
            return row["difference"], row["lower"], row["upper"]
        if (row := row_of(table, model=reference, reference=model, **key)) is not None:
            return -row["difference"], -row["upper"], -row["lower"]
        return math.nan, math.nan, math.nan  # one of them was fitted in no fold

    def left_out(self, model: str, reference: str) -> str:
        """Whom the two are not compared on, and why. Mostly empty."""
        rows = self.comparisons[
            self.comparisons[["model", "reference"]].isin([model, reference]).all(axis=1)
        ]
        return next(iter(rows["note"].dropna()), "")

    def sentence(self, text: str, labels: Labels) -> str:
        """It opens with its cause, if it has one."""
        if self.cause == ALL:
            return f"{text[0].upper()}{text[1:]}."
        return f"For {labels.cause(self.cause, False)}, {text[0].lower()}{text[1:]}."


def on_dataset(tables: Tables, dataset: str, where: str) -> Evidence:
    means, comparisons = (
        tables[name][tables[name]["dataset"] == dataset] for name in ("performance", "comparisons")
    )
    return Evidence(means, comparisons, where)


def external_evidence(resolved: Resolved, tables: Tables) -> Iterator[Evidence]:
    for dataset in tables["performance"]["dataset"].unique() if "performance" in tables else ():
        if dataset != TEST:
            where = f"in the external cohort {resolved.labels.cohort(dataset, False)}"
            yield on_dataset(tables, dataset, where)


def on_studies(tables: Tables, validation: str) -> Evidence:
    means, comparisons = (
        tables[name][tables[name]["validation"] == validation]
        for name in ("meta_analysis", "meta_analysis_comparisons")
    )
    whom = comparisons["note"].astype(str).str.extract("(this leaves out [^;]*)")[0]
    return Evidence(means, comparisons.assign(note=whom), "over the studies left out")


def best_evidence(resolved: Resolved, tables: Tables) -> Evidence:
    """Cross-validation if there is one and only some patients are tested, which is noisier."""
    if resolved.studies:
        return on_studies(tables, LEFT_OUT)
    scheme = next((name for name in SCHEMES if name in tables), None)
    if not scheme or resolved.settings.split.tests_everyone:
        return on_dataset(tables, TEST, ON_TEST)
    means, comparisons = (
        with_causes(tables[name], resolved.horizons()) for name in (scheme, f"{scheme}_comparisons")
    )
    some_left_out = set(resolved.models) - set(means["model"])
    fallback = on_dataset(tables, TEST, ON_TEST) if some_left_out else None
    return Evidence(means, comparisons, SCHEMES[scheme], fallback=fallback)


def change_in_words(what: str, values: Difference, digits: int = 3) -> str:
    """As in "the difference in C is +0.010 (95% interval ...)"."""
    change, lower, upper = (f"{value:+.{digits}f}".replace("-", "−") for value in values)
    if math.isnan(values[0]):
        return f"the difference in {what} is undefined"
    interval = NO_INTERVAL if math.isnan(values[1]) else f"95% interval {lower} to {upper}"
    return f"the difference in {what} is {change} ({interval})"


def estimate_in_words(row: Any, digits: int = 3) -> str:
    if row is None or math.isnan(row["estimate"]):
        return "undefined"
    estimate, lower, upper = (f"{row[key]:z.{digits}f}" for key in ("estimate", "lower", "upper"))
    interval = NO_INTERVAL if math.isnan(row["lower"]) else f"{lower} to {upper}"
    return f"{estimate} ({interval})".replace("-", "−")
