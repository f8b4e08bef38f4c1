"""Performance within subgroups, and the score's effect by treatment."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from bencox.evaluation.treatment import CAUTION
from bencox.report.context import Context
from bencox.report.display import DIGITS, cell, for_cause, labelled, with_interval
from bencox.report.document import Note, Part, Section, Table
from bencox.report.metric_tables import (
    IN_BRIEF,
    featured_first,
    grid_frame,
    leading_in,
    metric_name,
)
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


def subgroups(context: Context) -> Iterator[Part]:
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
        "From out-of-fold predictions, with 95% bootstrap intervals. C is lower wherever patients"
        " are more alike, so compare models within a subgroup rather than subgroups with each"
        " other.",
        [f"{_name(row, labels)}: {row['note']}." for row in notes.to_dict("records")],
    )


def treatment(context: Context) -> Iterator[Part]:
    if (table := context.table("treatment")).empty:
        return
    labels, name = context.labels, table["treatment"].iloc[0]
    table = table.sort_values("cause", key=lambda own: own != context.leading_cause, kind="stable")
    rows = [
        {
            "model": row["model"],
            "cause": row["cause"],
            "Level": labels.level(name, row["level"]),
            "Patients": row["patients"],
            "Events": row["events"],
            "Hazard ratio": with_interval(row["hazard_ratio"], row["lower"], row["upper"], 2),
            "Ratio to the reference": (
                "reference"
                if row["level"] == row["reference"]
                else with_interval(row["ratio"], row["ratio_lower"], row["ratio_upper"], 2)
            ),
            "p_value": row["p_value"],
            "note": row["note"],
        }
        for row in table.to_dict("records")
    ]
    by = f"{context.noun} score by {labels.covariate(name, start=False)}"
    yield Section("treatment", f"The {by}")
    yield Table(
        "treatment_effects",
        f"Hazard ratios per SD of the out-of-fold {by}.",
        labelled(pd.DataFrame(rows), labels),
        "With 95% intervals. The p value tests that all levels have the same.",
    )
    yield Note([CAUTION])
