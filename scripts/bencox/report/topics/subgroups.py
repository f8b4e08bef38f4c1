"""Performance within subgroups."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from bencox.evaluation.views import subgroup_tables
from bencox.report.context import Context
from bencox.report.display import DIGITS, cell, for_cause, with_interval
from bencox.report.document import Part, Section, Table
from bencox.report.metric_tables import (
    IN_BRIEF,
    featured_first,
    grid_frame,
    leading_in,
    metric_name,
)
from bencox.report.sources import Sources, Tables
from bencox.settings.labels import Labels


def _name(row: dict, labels: Labels) -> str:
    level = labels.level(row["subgroup"], row["level"], start=False)
    return f"{labels.covariate(row['subgroup'])}: {level}"


def _grid(rows: pd.DataFrame, gains: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Levels down. Across, one model's metrics and its gain in C over the others."""
    grid: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows.to_dict("records"):
        cells, metric = grid[_name(row, labels)], row["metric"]
        cells.update(Patients=cell(row["patients"]), Events=cell(row["events"]))
        limits = row["estimate"], row["lower"], row["upper"]
        cells[metric_name(metric, row["years"])] = with_interval(*limits, DIGITS.get(metric, 3))
    for row in gains.to_dict("records"):
        heading = f"Gain in C over {labels.model(row['reference'])}"
        limits = row["difference"], row["lower"], row["upper"]
        grid[_name(row, labels)][heading] = with_interval(*limits, 3)
    return grid_frame(grid, "Subgroup")


def section(context: Context) -> Iterator[Part]:
    """Of the leading cause, and of the featured model if it was resampled."""
    if (table := context.table("subgroups")).empty:
        return
    labels, model = context.labels, context.resolved.featured
    if model not in table["model"].values:
        model = table["model"].iloc[-1]
    own = table[(table["model"] == model) & table["metric"].isin(IN_BRIEF)]
    cause = leading_in(own, context)
    rows = own[own["cause"] == cause]
    gains = featured_first(context.tables["subgroup_comparisons"], model).query(
        "model == @model and cause == @cause and metric == 'c_index'"
    )
    which = for_cause(cause, labels, several=own["cause"].nunique() > 1)
    notes = rows.dropna(subset="note").drop_duplicates(["subgroup", "level", "note"])
    yield Section("subgroups", "Subgroups")
    yield Table(
        "subgroup_performance",
        f"Performance of {labels.the_model(model)} in subgroups{which}.",
        _grid(rows, gains, labels),
        "From out-of-fold predictions, with 95% intervals. C is lower wherever patients"
        " are more alike, so compare models within a subgroup rather than subgroups with each"
        " other.",
        [f"{_name(row, labels)}: {row['note']}." for row in notes.to_dict("records")],
    )


def tables(sources: Sources) -> Tables:
    return subgroup_tables(sources.results)
