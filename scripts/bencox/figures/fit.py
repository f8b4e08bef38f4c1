"""Figures of a fitted model: traces, coefficients, blocks, and hazard ratios over time."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator

from bencox.arrays import Array, evenly_spaced
from bencox.errors import p_value
from bencox.figures.style import (
    BLUE,
    COLOURS,
    GUIDE,
    ORANGE,
    TWO_COLUMNS,
    log_axis,
    nothing_to_show,
    panels,
    shortened,
)
from bencox.sampling.paper_prior import PaperPrior
from bencox.sampling.priors import symbol_of
from bencox.settings.cohorts import EXPRESSION

MOST_TRACED_DRAWS, MOST_TERMS_OVER_TIME = 750, 12


def traced_terms(diagnostics: pd.DataFrame) -> list[str]:
    """The two largest coefficients, and the two that mix worst."""
    terms = diagnostics[diagnostics["parameter"].map(symbol_of).isna()]
    largest = terms.sort_values("median", key=abs, ascending=False)["parameter"][:2]
    return list(dict.fromkeys([*largest, *terms.sort_values("ess_bulk")["parameter"]]))[:4]


def traces(draws: Mapping[str, Array], diagnostics: pd.DataFrame) -> Figure:
    rows, found = (
        math.ceil(len(draws) / 2),
        diagnostics.drop_duplicates("parameter").set_index("parameter"),
    )
    figure, grid = panels(rows, 2, TWO_COLUMNS, 1.45 * rows + 0.5, sharex=True)
    for axes, (name, chains) in zip(grid, draws.items(), strict=False):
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
        label = shortened(symbol_of(name) or name, 28)
        axes.set_title(
            f"{label}: R-hat {found['rhat'][name]:.3f}, bulk ESS {found['ess_bulk'][name]:,.0f}"
        )
        axes.set_ylabel("Hyperparameter" if symbol_of(name) else "Log hazard ratio")
        if name in PaperPrior.symbols:  # the penalties span orders of magnitude
            log_axis(axes, "y")
    for axes in grid[-2:]:
        axes.set_xlabel("Draw after warm-up")
    for axes in grid[len(draws) :]:
        axes.axis("off")
    legend = figure.legend(handles=grid[0].lines[:8], loc="outside upper center", ncols=8)
    for line in legend.get_lines():
        line.set_linewidth(2)
    return figure


def _ratio_axis(axes: Axes) -> None:
    log_axis(axes, "x")
    low, high = np.clip(axes.get_xlim(), 0.01, 100)
    axes.set_xlim(low, high)
    wide = [0.01, 0.1, 1, 10, 100] if high / low > 200 else [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20]
    axes.xaxis.set_major_locator(
        FixedLocator(wide) if high / low > 6 else MaxNLocator(6, steps=[1, 2, 5, 10])
    )
    axes.xaxis.set_minor_locator(FixedLocator([]))


def _largest(features: pd.DataFrame, most: int) -> pd.DataFrame:
    return features[features["mean"] != 0].sort_values("mean", key=abs, ascending=False)[:most]


def _by_period(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """Each term's periods side by side. Of a block, only the terms with the largest effects."""
    names = rows["term"].str.rpartition(", ")
    rows = rows.assign(
        name=names[0], term=names[0].map(lambda n: shortened(n, 36)) + ", " + names[2]
    )
    order = rows["name"].unique()
    if rows["block"].iloc[0]:
        order = _largest(rows, len(rows))["name"].unique()[: max(1, most // names[2].nunique())]
    return rows.set_index("name").loc[order]


def _forest_groups(coefficients: pd.DataFrame, most: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each panel's title and terms. Blocks have panels of their own, as their units differ."""
    with_periods = set(coefficients.loc[coefficients["kind"] == "period", "cause"])
    ratios = coefficients[coefficients["kind"] != "spline"].fillna({"block": ""})
    for (cause, kind, block), terms in ratios.groupby(["cause", "kind", "block"], sort=False):
        title, effects = (
            "Covariates",
            "gene effects" if block == EXPRESSION else f"effects in {block}",
        )
        if kind == "period":
            terms = _by_period(terms, most)
            title = f"The largest {effects}, by period" if block else "Covariates, by period"
        elif kind == "gene":
            shown = _largest(terms, most)
            largest = f"{len(shown)} largest of " if len(shown) < len(terms) else ""
            title, terms = f"The {largest}{len(terms):,} {effects}", shown
        if kind != "period" and cause in with_periods:
            title += ",\ncommon to all periods"
        if len(terms):
            yield title + ("" if cause == "all" else f" ({cause})"), terms


def forest(coefficients: pd.DataFrame, most_features: int) -> Figure:
    """Each block's largest effects, and every covariate, for each cause."""
    groups = list(_forest_groups(coefficients, most_features))
    if not groups:
        return nothing_to_show("This model has no coefficient other than zero.")
    heights = [len(terms) + 1 for _, terms in groups]
    figure, grid = panels(
        len(groups), 1, 5.6, 0.14 * sum(heights) + 0.7 * len(groups), height_ratios=heights
    )
    for axes, (title, terms) in zip(grid, groups, strict=True):
        y, selected = np.arange(len(terms)), terms["selected"].to_numpy(bool)
        ratio, lower, upper = (
            np.exp(terms[name].clip(-50, 50).to_numpy(float)) for name in ("mean", "lower", "upper")
        )
        axes.hlines(y, lower, upper, BLUE, linewidth=1)
        axes.scatter(
            ratio,
            y,
            s=14,
            facecolors=np.where(selected, BLUE, "white").tolist(),
            edgecolors=BLUE,
            zorder=3,
        )
        axes.axvline(1, **GUIDE)
        axes.set_yticks(y, [shortened(term, 56) for term in terms["term"]], fontsize=7)
        axes.set_ylim(len(y) - 0.3, -0.7)
        _ratio_axis(axes)
        interval = (
            ", with 95% interval\n(filled: it excludes 1)" if terms["lower"].notna().any() else ""
        )
        unit = f", {terms['unit'].iloc[0]}" if terms["block"].iloc[0] else ""
        axes.set(title=title, xlabel=f"Hazard ratio{unit}{interval}")
    return figure


def effect_sds(blocks: pd.DataFrame) -> Figure:
    """A panel for each model and cause, on one scale."""
    if blocks.empty:
        return nothing_to_show(
            "No model here learns an effect SD: that takes `hyperprior: scaled`."
        )
    fits = list(blocks.groupby(["model", "cause"], sort=False))
    heights = [len(own) + 0.4 for _, own in fits]
    figure, grid = panels(
        len(fits),
        1,
        5.6,
        0.2 * sum(heights) + 0.3 * len(fits) + 0.4,
        height_ratios=heights,
        sharex=True,
    )
    for axes, ((model, cause), own) in zip(grid, fits, strict=True):
        y = np.arange(len(own))
        axes.hlines(y, own["lower"], own["upper"], BLUE, linewidth=1)
        axes.plot(own["effect_sd"], y, "o", color=BLUE)
        sizes = zip(own["block"], own["features"], strict=True)
        axes.set_yticks(y, [f"{shortened(str(name), 28)} ({count:,})" for name, count in sizes])
        axes.set_ylim(len(y) - 0.3, -0.7)
        axes.set_title(f"Model {model}" + ("" if cause == "all" else f" ({cause})"))
    grid[-1].set_xlim(0, 1.05 * blocks["upper"].max())
    grid[-1].set_xlabel("Effect SD on the log hazard: median, with 95% interval")
    figure.supylabel("Block (features)", fontsize=8)
    return figure


def hazard_ratios_over_time(periods: pd.DataFrame) -> Figure:
    """The terms that depart most from a constant hazard ratio."""
    ordered = periods.sort_values("p_value", kind="stable")
    groups = list(ordered.groupby(["cause", "term"], sort=False))[:MOST_TERMS_OVER_TIME]
    if not groups:
        return nothing_to_show(
            "This model has no predictor to check, or too few events to check one."
        )
    columns = min(3, len(groups))
    rows = math.ceil(len(groups) / columns)
    figure, grid = panels(rows, columns, 2.4 * max(columns, 1.6), 1.6 * rows + 0.8, sharex=True)
    for axes, ((cause, term), part) in zip(grid, groups, strict=False):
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
        name = shortened(f"{term}" + ("" if cause == "all" else f" ({cause})"), 38)
        axes.set_title(f"{name}\np: {p_value(part['p_value'].iloc[0])}", fontsize=7.5)
        axes.tick_params(labelbottom=True)
    for axes in grid[len(groups) :]:
        axes.axis("off")
    figure.supxlabel("Years", fontsize=8)
    figure.supylabel("Log hazard ratio, with 95% interval", fontsize=8)
    return figure
