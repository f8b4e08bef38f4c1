"""Tables of metrics, for one set of patients or one kind of resampling."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from bencox.errors import p_value
from bencox.evaluation import metrics
from bencox.report.context import Context
from bencox.report.display import (
    DIGITS,
    METRICS,
    causes_in,
    for_cause,
    metric_notes,
    shows_paper_statistic,
    with_interval,
)
from bencox.report.document import Table
from bencox.settings.labels import Labels
from bencox.settings.wording import capitalised

FOR_THE_PAPER = [name for name, own in metrics.METRICS.items() if own.for_the_paper]
IN_BRIEF = ("c_index", "auc", "observed_expected")
COMPARED = ("c_index", "auc", "ibs", "scaled_brier")
MOST_PAIRS = 6


def metric_name(metric: str, years: float) -> str:
    return METRICS[metric] + (f", {years:g} years" if metric != "c_index" and years > 0 else "")


def _models_across(rows: pd.DataFrame, labels: Labels, by_cause: bool = False) -> pd.DataFrame:
    grid: dict[str, dict[str, str]] = defaultdict(dict)
    for cause, own in rows.groupby("cause", sort=False):
        for metric in METRICS:
            of_metric = own[own["metric"] == metric]
            name = metric_name(metric, of_metric["years"].max())
            if by_cause:
                name = f"{labels.cause(str(cause))}: {name}"
            for row in of_metric.to_dict("records"):
                digits = DIGITS.get(metric, 3)
                text = with_interval(row["estimate"], row["lower"], row["upper"], digits)
                if metric == "gnd_p" and not math.isnan(row["estimate"]):
                    text = p_value(row["estimate"])
                doubt = " (not converged)" if row.get("converged") is False else ""
                grid[name][labels.model(row["model"]) + doubt] = text
    return grid_frame(grid, "Metric")


def grid_frame(grid: dict[str, dict[str, str]], first_heading: str) -> pd.DataFrame:
    """From cells by row and column, both in the order in which they first appear."""
    frame = pd.DataFrame(list(grid.values()), index=list(grid), dtype=object)
    return frame.reset_index(names=first_heading, allow_duplicates=True)


def _footnotes(rows: pd.DataFrame, context: Context) -> Iterator[str]:
    """Why a metric or its interval is empty, and how many replicates or folds were left out."""
    labels = context.labels
    if "undefined_folds" in rows:
        for row in rows.query("undefined_folds > 0 and folds > 0").to_dict("records"):
            yield (
                f"For {labels.the_model(row['model'])}, {METRICS[row['metric']]} is undefined in"
                f" {row['undefined_folds']} of the folds, and is estimated from the other"
                f" {row['folds']}."
            )
        return
    models = list(rows["model"].unique())
    yield from metric_notes(rows[rows["estimate"].isna()], "Undefined", models, labels)
    resampled = rows["estimate"].notna() & rows["undefined_replicates"].notna()
    yield from metric_notes(rows[resampled], "No interval", models, labels)
    thinned = rows[rows["lower"].notna() & (rows["undefined_replicates"] > 0)]
    if len(thinned):
        names = ", ".join(thinned["metric"].map(METRICS).unique())
        yield (
            f"Intervals leave out up to {thinned['undefined_replicates'].max():,.0f} of"
            f" {context.resolved.settings.bootstrap.replicates:,} replicates, in which a metric was"
            f" undefined: {names}."
        )


def leading_in(table: pd.DataFrame, context: Context) -> str:
    """The leading cause or, if these rows lack it, their first."""
    return causes_in(table, context.leading_cause)[0]


def _reading_aids(names: Sequence[str]) -> str:
    aids = (own.reading_aid for name, own in metrics.METRICS.items() if name in names)
    return " ".join(filter(None, aids))


def _differences(context: Context, comparisons: pd.DataFrame, title: str) -> Table:
    """Of many pairs, only those with the featured model."""
    labels, featured, note = context.labels, context.resolved.featured, ""
    rows = comparisons[comparisons["metric"].isin(COMPARED)]
    with_featured = rows[rows[["model", "reference"]].eq(featured).any(axis=1)]
    if len(rows.drop_duplicates(["model", "reference"])) > MOST_PAIRS and len(with_featured):
        rows, note = with_featured, " The other pairs are in the table's file."
    grid: dict[str, dict[str, str]] = defaultdict(dict)
    for row in featured_first(rows, featured).to_dict("records"):
        pair = f"{labels.model(row['model'])} vs {labels.model(row['reference'])}"
        limits = row["difference"], row["lower"], row["upper"]
        grid[pair][METRICS[row["metric"]]] = with_interval(*limits, DIGITS.get(row["metric"], 3))
    explanation = (
        "The first model minus the second, with 95% intervals. Lower is better for the integrated"
        " Brier score, and higher for the others."
    )
    left_out = [f"{capitalised(labels.in_message(own))}." for own in rows["note"].dropna().unique()]
    return Table("differences", title, grid_frame(grid, "Models"), explanation + note, left_out)


def featured_first(comparisons: pd.DataFrame, featured: str) -> pd.DataFrame:
    """Each difference that involves the featured model, as that model minus the other."""
    turned = comparisons.assign(
        model=comparisons["reference"],
        reference=comparisons["model"],
        difference=0 - comparisons["difference"],
    )
    for lower in (name for name in ("lower", "prediction_lower") if name in comparisons):
        upper = lower.replace("lower", "upper")
        turned[lower], turned[upper] = 0 - comparisons[upper], 0 - comparisons[lower]
    return comparisons.mask(comparisons["reference"] == featured, turned, axis=0)


def metric_tables(
    context: Context, means: pd.DataFrame, comparisons: pd.DataFrame, where: str, note: str
) -> Iterator[Table]:
    """The leading cause in full, with the models' differences, and then the others in brief."""
    if means.empty:
        return
    labels, cause = context.labels, leading_in(means, context)
    if not shows_paper_statistic(context.resolved):
        means = means[~means["metric"].isin(FOR_THE_PAPER)]
    own = means[means["cause"] == cause]
    others = means[(means["cause"] != cause) & means["metric"].isin(IN_BRIEF)]
    which = for_cause(cause, labels, several=len(others) > 0)
    yield Table(
        "performance",
        f"Performance {where}{which}.",
        _models_across(own, labels),
        f"{note} {_reading_aids(own['metric'].tolist())}",
        list(_footnotes(own, context)),
    )
    yield _differences(
        context, comparisons[comparisons["cause"] == cause], f"Paired differences {where}{which}."
    )
    yield Table(
        "other_outcomes",
        f"Performance {where}: the other outcomes.",
        _models_across(others, labels, by_cause=True),
        note,
        [
            f"{labels.cause(str(other))}. {text}"
            for other, rows in others.groupby("cause", sort=False)
            for text in _footnotes(rows, context)
        ],
    )
