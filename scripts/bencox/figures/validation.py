"""Figures of cross-validation and of the signature."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator

from bencox.figures.style import (
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    METRIC_NAMES,
    TWO_COLUMNS,
    log_axis,
    panels,
)
from bencox.figures.text import line_count, wrapped
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels


def fold_plot(means: pd.DataFrame, folds: pd.DataFrame, labels: Labels, cause: str = ALL) -> Figure:
    """For that cause, of the models that predict it; if none does, for any event."""
    if f"c_index:{cause}" not in means["metric"].values:
        cause = ALL
    ending = "" if cause == ALL else f":{cause}"
    models = list(means.loc[means["metric"] == f"c_index{ending}", "model"].unique())
    names = [wrapped(labels.model(name), 2.2) for name in models]
    title = "" if cause == ALL else wrapped(labels.cause(cause), 2.2, 8.5)
    row = max(0.32, 0.16 * max(map(line_count, names), default=1) + 0.06)
    height = 1.1 + row * len(models) + (0.15 * line_count(title) if title else 0)
    figure, grid = panels(1, 2, TWO_COLUMNS, height, sharey=True)
    for axes, metric, better in zip(grid, ("c_index", "ibs"), ("higher", "lower"), strict=True):
        each, mean = (table[table["metric"] == metric + ending] for table in (folds, means))
        y = mean["model"].map(models.index)
        axes.plot(
            each["estimate"],
            each["model"].map(models.index) + 0.25,
            "|",
            color=GREY,
            markersize=5,
            label="One fold",
        )
        axes.hlines(y, mean["lower"], mean["upper"], BLUE)
        axes.plot(mean["estimate"], y, "o", color=BLUE, label="All folds, with 95% interval")
        axes.set(title=title, ylim=(len(models) - 0.4, -0.5))
        axes.set_xlabel(f"{METRIC_NAMES[metric]}\n({better} is better)")
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    grid[0].set_yticks(range(len(models)), names)
    figure.legend(handles=list(grid[0].lines), loc="outside upper center", ncols=2)
    return figure


def signature_plot(
    path: pd.DataFrame, genes: pd.DataFrame, labels: Labels, noun: str = "gene"
) -> Figure:
    """Cross-validated where there are folds, else on the test patients."""
    validated = "test_difference" not in path or path["cv_difference"].notna().any()
    names = [wrapped(labels.model(name), 5) for name in path["model"].unique()]
    height = 2.9 + 0.17 * (1 + sum(map(line_count, names)))
    figure, (fidelity, accuracy) = panels(1, 2, TWO_COLUMNS, height, sharex=True)
    curves = []
    for k, (model, part) in enumerate(path.groupby("model", sort=False)):
        colour, chosen = (
            COLOURS[k % len(COLOURS)],
            genes[(genes["model"] == model) & genes["chosen"]],
        )
        curves += fidelity.plot(part["genes"], part["fidelity"], "o-", color=colour)
        accuracy.plot(
            part["genes"],
            part["cv_difference" if validated else "test_difference"],
            "o-",
            color=colour,
        )
        if validated:
            accuracy.fill_between(
                part["genes"],
                part["cv_lower"],
                part["cv_upper"],
                color=colour,
                alpha=0.15,
                linewidth=0,
            )
        for axes in (fidelity, accuracy):
            axes.axvline(
                np.max(chosen.groupby("cause").size()),
                color=colour,
                linewidth=0.8,
                linestyle=":",
            )
    if validated and path["cv_difference"].isna().all():
        accuracy.set_title("Unknown: it takes two or more folds with a C")
    accuracy.axhline(0, **GUIDE)
    fidelity.set(
        ylim=(0, 1.03), ylabel=f"Share of the {noun} score reproduced\n(training patients)"
    )
    accuracy.set_ylabel(
        "C minus the full model's\n"
        + ("(cross-validated, with 95% interval)" if validated else "(test patients)")
    )
    for axes in (fidelity, accuracy):
        log_axis(axes, "x")
        axes.set_xlabel(f"{noun.capitalize()}s in the signature")
        axes.xaxis.set_major_locator(FixedLocator([1, 2, 5, 10, 20, 50, 100, 200]))
    chosen_size = Line2D([], [], color=GREY, linewidth=0.8, linestyle=":")
    figure.legend([*curves, chosen_size], [*names, "Chosen size"], loc="outside upper center")
    return figure
