"""Figures that show each study apart: a forest plot, and a panel for each."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, MaxNLocator

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.risk_groups import group_count, group_name
from bencox.figures.headings import add_heading, add_legend
from bencox.figures.risk_groups import draw_groups, group_colour
from bencox.figures.style import BLUE, GUIDE, ORANGE, TWO_COLUMNS, log_axis, panels, shortened
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels

# Each panel's title, the value that stands for no skill or for perfect calibration, whether the
# axis is logarithmic, and the widest that it gets.
FOREST = {
    "c_index": ("Harrell's C", 0.5, False, (0, 1)),
    "hazard_ratio_per_sd": ("Hazard ratio\nper SD", 1, True, (0.2, 10)),
    "calibration_slope": ("Calibration slope", 1, False, (-2, 4)),
    "observed_expected": ("Observed /\nexpected", 1, True, (0.1, 10)),
}
PANELS_ACROSS = 4


def _draw_metric(axes: Axes, each: pd.DataFrame, overall: Any, rows: Mapping[str, int]) -> None:
    y, below = each["study"].map(rows), max(rows.values()) + 1
    axes.hlines(y, each["lower"], each["upper"], BLUE, linewidth=1)
    sizes = 6 + 34 * each["events"] / max(each["events"].max(), 1)
    axes.scatter(each["estimate"], y, s=sizes, marker="s", color=BLUE, linewidths=0, zorder=3)
    if overall is not None:
        corners = overall[["lower", "estimate", "upper", "estimate"]].to_numpy(float)
        axes.fill(corners, below + np.array([0, -0.35, 0, 0.35]), color="black", linewidth=0)
        ends = overall["prediction_lower"], overall["prediction_upper"]
        axes.hlines(below + 1, *ends, ORANGE, linewidth=3)


def _scale_axis(axes: Axes, logged: bool, widest: tuple[float, float]) -> None:
    if logged:
        log_axis(axes, "x")
    low, high = np.clip(axes.get_xlim(), *widest)
    axes.set_xlim(low, high)
    ticks = [0.1, 0.25, 0.5, 1, 2, 4, 8] if high / (low or 1) > 3 else [0.5, 0.7, 1, 1.4, 2, 3, 4]
    axes.xaxis.set_major_locator(
        FixedLocator(ticks) if logged else MaxNLocator(4, steps=[1, 2, 5, 10])
    )


def study_forest(
    groups: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]], heading: str, labels: Labels
) -> Figure:
    """Under each title, one model's rows of studies.tsv and of meta_analysis.tsv."""
    count = sum(each["study"].nunique() + 3 for each, _ in groups.values())
    figure, grid = panels(1, len(FOREST), TWO_COLUMNS, 0.8 + 0.19 * count, sharey=True)
    names, bold = list[str](), []
    for title, (each, overall) in groups.items():
        bold.append(len(names))
        sizes = each.groupby("study", sort=False)[["events", "patients"]].max()
        rows = {study: len(names) + 1 + k for k, study in enumerate(sizes.index)}
        names.append(title)
        names += [
            f"{shortened(labels.study(study), 24)} ({events:,.0f}/{patients:,.0f})"
            for study, events, patients in sizes.itertuples()
        ]
        names += ["Random-effects mean", "Predicted for a new study"]
        for axes, metric in zip(grid, FOREST, strict=True):
            own = overall[overall["metric"] == metric]
            _draw_metric(
                axes, each[each["metric"] == metric], own.iloc[0] if len(own) else None, rows
            )
    for axes, (title, neutral, logged, widest) in zip(grid, FOREST.values(), strict=True):
        axes.axvline(neutral, **GUIDE)
        axes.set(xlabel=title, ylim=(count - 0.3, -0.6))
        axes.tick_params(axis="y", length=0)
        _scale_axis(axes, logged, widest)
    grid[0].set_yticks(range(count), names)
    for row in bold:
        grid[0].get_yticklabels()[row].set_fontweight("bold")
    add_heading(figure, heading)
    return figure


def _panel_for_each(names: list[str], labels: Labels, **shared: bool) -> tuple[Figure, list[Axes]]:
    across = math.ceil(len(names) / math.ceil(len(names) / PANELS_ACROSS))
    down = math.ceil(len(names) / across)
    figure, grid = panels(down, across, TWO_COLUMNS, 0.4 + 1.7 * down, **shared)
    for axes in grid[len(names) :]:
        axes.remove()
    for axes, name in zip(grid, names, strict=False):
        axes.set_title(shortened(labels.study(name), 22))
        axes.tick_params(labelbottom=True)
    return figure, grid[: len(names)]


def _group_keys(count: int) -> list[Line2D | Patch]:
    return [
        Line2D([], [], color=group_colour(k, count), label=f"Group {group_name(k + 1, count)}")
        for k in range(count)
    ]


def study_curves(parts: Mapping[str, Predictions], heading: str, labels: Labels) -> Figure:
    """Kaplan-Meier curves or, for a competing cause, its cumulative incidence."""
    figure, grid = _panel_for_each(list(parts), labels, sharey=True)
    count = max(map(group_count, parts.values()))
    for axes, part in zip(grid, parts.values(), strict=True):
        sizes = np.bincount(part.groups, minlength=group_count(part) + 1)[1:]
        if start := draw_groups(axes, part)[2]:
            axes.set_xlabel(f"Among those event-free at {start / DAYS_PER_YEAR:.2g}", size=7)
        axes.set_title(
            f"{axes.get_title('left')}\nn = {', '.join(map(str, sizes)) or len(part.groups)}"
        )
        axes.set(ylim=(0, 1.02), xlim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    of_any = next(iter(parts.values())).about["cause"] == ALL
    figure.supylabel(labels.survival if of_any else "Cumulative incidence", size=8)
    grid[-1].set_xlabel(f"Years. {grid[-1].get_xlabel()}".removesuffix(". "))
    add_heading(figure, heading)
    if count:
        add_legend(figure, _group_keys(count))
    return figure


def study_calibration(groups: pd.DataFrame, heading: str, labels: Labels) -> Figure:
    """From one model's rows of risk_groups.tsv, whose datasets are the studies."""
    names = list(groups["dataset"].unique())
    figure, grid = _panel_for_each(names, labels, sharex=True, sharey=True)
    count = int(groups["risk_group"].fillna(1).max())
    for axes, name in zip(grid, names, strict=True):
        axes.axline((0, 0), slope=1, **GUIDE)
        for row in groups[groups["dataset"] == name].fillna({"risk_group": 1}).to_dict("records"):
            colour, x = group_colour(int(row["risk_group"]) - 1, count), row["predicted_risk"]
            axes.vlines(x, row["observed_lower"], row["observed_upper"], colour, linewidth=1)
            axes.plot(x, row["observed_risk"], "o", color=colour, clip_on=False)
    highest = groups[["predicted_risk", "observed_risk", "observed_upper"]].max().max()
    top = min(1, 1.05 * highest) if highest > 0 else 1
    grid[0].set(xlim=(0, top), ylim=(0, top))
    figure.supylabel(f"Observed {groups['years'].iloc[0]:g}-year risk, with 95% interval", size=8)
    grid[-1].set_xlabel("Mean predicted risk")
    add_heading(figure, heading)
    add_legend(figure, _group_keys(count))
    return figure
