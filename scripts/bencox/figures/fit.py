"""Figures of a fitted model: traces, blocks, and hazard ratios over time."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bencox.arrays import Array, evenly_spaced
from bencox.errors import p_in_words
from bencox.evaluation.proportional_hazards import OVERALL_TESTS, WITHOUT_SCORE
from bencox.figures.style import (
    BLUE,
    COLOURS,
    GUIDE,
    ORANGE,
    TWO_COLUMNS,
    log_axis,
    nothing_to_show,
    panels,
)
from bencox.figures.text import line_count, wrapped
from bencox.sampling.paper_prior import PaperPrior
from bencox.sampling.priors import symbol_of
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.settings.wording import capitalised

MOST_TRACED_DRAWS, MOST_TERMS_OVER_TIME = 750, 12


def traced_terms(diagnostics: pd.DataFrame) -> list[str]:
    """The two largest coefficients, and the two that mix worst."""
    terms = diagnostics[diagnostics["parameter"].map(symbol_of).isna()]
    largest = terms.sort_values("median", key=abs, ascending=False)["parameter"][:2]
    return list(dict.fromkeys([*largest, *terms.sort_values("ess_bulk")["parameter"]]))[:4]


def _height_of_titles(titles: list[str], columns: int) -> float:
    """In inches, over all the rows of a grid. Every row gets the room of the tallest."""
    return 0.15 * max(map(line_count, titles)) * math.ceil(len(titles) / columns)


def _parameter(name: str, labels: Labels) -> str:
    block, _, own = name.rpartition(":")
    if symbol := symbol_of(own):
        return f"{symbol}, {labels.block(block, False)}" if block else symbol
    term, *contrast = name.rsplit(", contrast ", 1)  # of periods
    return ", contrast ".join([labels.term(term), *contrast])


def _mixing(row: Any) -> str:
    """One chain has no R-hat."""
    rhat = "" if math.isnan(row["rhat"]) else f"R-hat {row['rhat']:.3f}, "
    return capitalised(f"{rhat}bulk ESS {row['ess_bulk']:,.0f}")


def traces(
    draws: Mapping[str, Array], diagnostics: pd.DataFrame, labels: Labels, cause: str = ALL
) -> Figure:
    rows, found = (
        math.ceil(len(draws) / 2),
        diagnostics.drop_duplicates("parameter").set_index("parameter"),
    )
    titles = [
        wrapped(_parameter(name, labels), 2.8, 8.5) + f"\n{_mixing(found.loc[name])}"
        for name in draws
    ]
    height = 1.4 * rows + 0.6 + _height_of_titles(titles, 2)
    figure, grid = panels(rows, 2, TWO_COLUMNS, height, sharex=True)
    for axes, title, (name, chains) in zip(grid, titles, draws.items(), strict=False):
        shown = evenly_spaced(chains.shape[1], MOST_TRACED_DRAWS)
        for k, chain in enumerate(chains):
            axes.plot(
                shown + 1,
                chain[shown],
                color=COLOURS[k % len(COLOURS)],
                lw=0.35,
                alpha=0.75,
                label=f"Chain {k + 1}",
            )
        axes.set_title(title)
        axes.set_ylabel("Hyperparameter" if symbol_of(name) else "Standardised coefficient")
        if name in PaperPrior.symbols:  # the penalties span orders of magnitude
            log_axis(axes, "y")
    for axes in grid[: len(draws)][-2:]:
        axes.set_xlabel("Draw after warm-up")
        axes.tick_params(labelbottom=True)
    for axes in grid[len(draws) :]:
        axes.axis("off")
    heading = None if cause == ALL else wrapped(labels.cause(cause), TWO_COLUMNS - 0.5)
    legend = figure.legend(
        handles=grid[0].lines[:8],
        loc="outside upper center",
        ncols=8,
        title=heading,
        columnspacing=1,
    )
    for line in legend.get_lines():
        line.set_linewidth(2)
    return figure


def _of_cause(cause: str, labels: Labels) -> str:
    return "" if cause == ALL else f" ({labels.cause(cause, False)})"


def effect_sds(blocks: pd.DataFrame, labels: Labels) -> Figure:
    """A panel for each model and cause, on one scale."""
    if blocks.empty:
        return nothing_to_show("No model here learns an effect SD.")
    fits = list(blocks.groupby(["model", "cause"], sort=False))
    titles = [
        wrapped(labels.model(str(model)) + _of_cause(str(cause), labels), 3.2, 8.5)
        for (model, cause), _ in fits
    ]
    names = [
        [
            wrapped(f"{labels.block(block)} ({count:,})", 1.8)
            for block, count in zip(own["block"], own["features"], strict=True)
        ]
        for _, own in fits
    ]
    heights = [(len(own) + 0.4) * max(map(line_count, own)) for own in names]
    height = 0.2 * sum(heights) + 0.2 * len(fits) + 0.6 + _height_of_titles(titles, 1)
    figure, grid = panels(len(fits), 1, 5.6, height, height_ratios=heights, sharex=True)
    for axes, title, rows, (_, own) in zip(grid, titles, names, fits, strict=True):
        y = np.arange(len(own))
        axes.hlines(y, own["lower"], own["upper"], BLUE, linewidth=1)
        axes.plot(own["effect_sd"], y, "o", color=BLUE)
        axes.set_yticks(y, rows)
        axes.set(title=title, ylim=(len(y) - 0.3, -0.7))
    grid[-1].set_xlim(0, 1.05 * blocks["upper"].max())
    grid[-1].set_xlabel("Effect SD on the log hazard: median, with 95% interval")
    figure.supylabel("Block (features)", fontsize=8)
    return figure


def _checked_term(term: str, model: str, labels: Labels) -> str:
    if term in OVERALL_TESTS:
        return f"{capitalised(term)} of {labels.the_model(model)}"
    return labels.term(term)


def hazard_ratios_over_time(
    periods: pd.DataFrame, labels: Labels, leading_cause: str = ALL
) -> Figure:
    """The terms that depart most from a constant hazard ratio, the leading cause's first."""
    ordered = periods.sort_values("p_value", kind="stable")
    groups = list(ordered.groupby(["cause", "term"], sort=False))[:MOST_TERMS_OVER_TIME]
    groups.sort(key=lambda group: group[0][0] != leading_cause)
    if not groups:
        return nothing_to_show(
            "This model has no predictor to check, or too few events to check one."
        )
    columns = min(3, len(groups))
    rows = math.ceil(len(groups) / columns)
    titles = [
        wrapped(_checked_term(str(term), part["model"].iloc[0], labels), 1.8, 7.5)
        + ("\nIn the covariates' own model" if part["note"].eq(WITHOUT_SCORE).any() else "")
        + ("" if cause == ALL else "\n" + wrapped(labels.cause(str(cause)), 1.8, 7.5))
        + f"\n{p_in_words(part['p_value'].iloc[0])}"
        for (cause, term), part in groups
    ]
    height = 1.35 * rows + 0.8 + _height_of_titles(titles, columns)
    figure, grid = panels(rows, columns, 2.4 * max(columns, 1.5), height, sharex=True)
    for axes, title, (_, part) in zip(grid, titles, groups, strict=False):
        effect = part["log_hazard_ratio"]
        axes.errorbar(
            part["years"],
            effect,
            [effect - part["lower"], part["upper"] - effect],
            fmt="o",
            color=BLUE,
            lw=0.9,
        )
        axes.axhline(part["overall"].iloc[0], color=ORANGE, linewidth=1)
        axes.axhline(0, **GUIDE)
        axes.set_title(title, fontsize=7.5)
        axes.tick_params(labelbottom=True)
    for axes in grid[len(groups) :]:
        axes.axis("off")
    figure.supxlabel("Years", fontsize=8)
    figure.supylabel("Log hazard ratio, with 95% interval", fontsize=8)
    return figure
