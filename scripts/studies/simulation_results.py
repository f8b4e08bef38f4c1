"""Each simulation experiment's table and figure."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binom, chisquare

from bencox.figures.style import (
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    METRIC_NAMES,
    ORANGE,
    TWO_COLUMNS,
    log_axis,
    panels,
)
from bencox.fitting.stand_ins import STANDS_OUT
from studies.calibration import RANKED_DRAWS

Result = tuple[pd.DataFrame, Figure]
RANK_BINS, LEVEL = 10, 0.05
CALIBRATION_TITLES = {
    "mixture": "Mixture prior",
    "exact": "Exact prior",
    "wrong": "Wrong hyperprior",
    "scaled": "Scaled hyperprior",
    "stuck": "Stuck sampler",
    "large_effects": "Large effects",
    "often": "Large effects often",
    "two_blocks": "Two blocks",
    "horseshoe": "Horseshoe",
    "studies": "Studies",
    "wide_studies": "Wide studies",
}


def rank_counts(ranks: pd.Series) -> np.ndarray:
    return np.bincount(ranks * RANK_BINS // (RANKED_DRAWS + 1), minlength=RANK_BINS)


def calibration(rows: pd.DataFrame) -> Result:
    """A model passes if no quantity's ranks fail a chi-square test, at 5% over them all."""
    groups, quantities = rows.groupby(["model", "quantity"], sort=False), rows["quantity"].nunique()
    table = groups.agg(
        cohorts=("rank", "size"),
        p_value=("rank", lambda r: chisquare(rank_counts(r)).pvalue),
        divergent=("divergent", "mean"),
    ).reset_index()
    table["uniform"] = table["p_value"] > LEVEL / quantities
    models = rows["model"].nunique()
    figure, grid = panels(
        models, quantities, TWO_COLUMNS, 0.5 + 1.3 * models, sharex=True, sharey="row"
    )
    for k, (axes, (_, part), row) in enumerate(zip(grid, groups, table.itertuples(), strict=True)):
        axes.axhspan(
            *binom.interval(0.99, row.cohorts, 1 / RANK_BINS), color=GREY, alpha=0.2, linewidth=0
        )
        axes.stairs(
            rank_counts(part["rank"]),
            np.linspace(0, RANKED_DRAWS + 1, RANK_BINS + 1),
            color=BLUE if row.uniform else ORANGE,
            linewidth=1.2,
        )
        heading = f"{fill(row.quantity.replace(':', ': '), 13)}\n" if k < quantities else ""
        axes.set_title(f"{heading}p = {row.p_value:.2g}", fontsize=7.5)
        if k % quantities == 0:
            axes.set_ylabel(f"{CALIBRATION_TITLES[row.model]}\nCohorts")
    figure.supxlabel(
        "Rank of the simulated truth among 99 draws (grey: 99% range if uniform)", fontsize=8
    )
    return table, figure


def coverage(rows: pd.DataFrame) -> Result:
    """Standard errors are between cohorts, since the intervals of one cohort are correlated."""
    shares = {name: (name, "mean") for name in ("censored", "tied", "divergent")}
    table = (
        rows.groupby(["truth", "target"], sort=False)
        .agg(
            cohorts=("coverage", "size"),
            coverage=("coverage", "mean"),
            se=("coverage", "sem"),
            **shares,
        )
        .reset_index()
    )
    figure, (axes,) = panels(1, 1, 5.6, 2.5)
    axes.axvspan(93, 97, color=GREY, alpha=0.15, linewidth=0)
    axes.axvline(95, **GUIDE)
    labels = (
        table["truth"].map({"prior": "Truth from the prior: ", "sparse": "Sparse truth: "})
        + table["target"]
    )
    axes.errorbar(100 * table["coverage"], labels, xerr=196 * table["se"], fmt="o", color=BLUE)
    axes.invert_yaxis()
    axes.set_xlabel("Coverage of 95% intervals in simulated cohorts (%)")
    return table, figure


def contraction(rows: pd.DataFrame) -> Result:
    table = (
        rows.groupby("patients")
        .agg(
            cohorts=("distance", "size"),
            distance=("distance", "mean"),
            se=("distance", "sem"),
            rate=("rate", "first"),
            divergent=("divergent", "mean"),
        )
        .reset_index()
    )
    table["ratio"] = table["distance"] / table["rate"]
    figure, (axes,) = panels(1, 1, 4.2, 3)
    axes.errorbar(
        table["patients"],
        table["distance"],
        1.96 * table["se"],
        fmt="o-",
        color=BLUE,
        label="Draws' mean distance from the truth",
    )
    axes.plot(table["patients"], table["rate"], "--", color=ORANGE, label="√(s log p / n)")
    log_axis(axes, "x")
    log_axis(axes, "y")
    axes.set(
        xlabel="Simulated patients, n",
        ylabel="Euclidean distance",
        xticks=table["patients"],
        yticks=[0.05, 0.1, 0.2, 0.5, 1, 2],
    )
    axes.legend(loc="lower left")
    return table, figure


def grouping(rows: pd.DataFrame) -> Result:
    rows = rows.assign(
        above_paper=rows["gap"] > rows["paper_bound"],
        above_residual=rows["gap"] > rows["residual_bound"],
    )
    lines = {
        "gap": "Gap at the mode",
        "paper_bound": "The paper's bound",
        "residual_bound": "Bound from the residuals",
    }
    counts = {name: (name, "sum") for name in ("above_paper", "above_residual")}
    table = (
        rows.groupby(["lambda1", "lambda2", "correlation"], sort=False)
        .agg(cohorts=("gap", "size"), **{name: (name, "mean") for name in lines}, **counts)
        .reset_index()
    )
    figure, grid = panels(1, 2, TWO_COLUMNS, 3)
    for axes, ((lambda1, lambda2), part) in zip(
        grid, table.groupby(["lambda1", "lambda2"], sort=False), strict=True
    ):
        for (name, label), look, colour in zip(
            lines.items(), ("o-", "--", "-."), COLOURS, strict=False
        ):
            axes.plot(1 - part["correlation"], part[name], look, color=colour, label=label)
        log_axis(axes, "x")
        log_axis(axes, "y")
        axes.invert_xaxis()
        axes.set(
            title=f"λ₁ = {lambda1:g}, λ₂ = {lambda2:g}",
            xlabel="1 − correlation of the two genes",
            ylabel="|β₁ − β₂|, mean over simulated cohorts",
        )
    grid[0].legend()
    return table, figure


def comparison(rows: pd.DataFrame) -> Result:
    """Differences are paired within a cohort. An empty model has no slope."""
    ours = rows[rows["method"] == "ben"].set_index(["cohort", "truth", "metric"])["value"]
    rows = rows.assign(
        minus_ben=rows["value"]
        - ours.reindex(pd.MultiIndex.from_frame(rows[["cohort", "truth", "metric"]])).to_numpy()
    )
    table = (
        rows.groupby(["metric", "truth", "method"], sort=False)
        .agg(
            cohorts=("value", "count"),
            mean=("value", "mean"),
            median=("value", "median"),
            minus_ben=("minus_ben", "mean"),
            se_minus_ben=("minus_ben", "sem"),
        )
        .reset_index()
    )
    figure, grid = panels(1, 3, TWO_COLUMNS, 2.9)
    truths, drawn = list(rows["truth"].unique()), rows[rows["metric"] != "effects_covered"]
    for axes, (metric, part) in zip(grid, drawn.groupby("metric", sort=False), strict=True):
        for k, (method, own) in enumerate(part.groupby("method", sort=False)):
            low, middle, high = (
                own.groupby("truth", sort=False)["value"]
                .quantile(np.array([0.25, 0.5, 0.75]))
                .unstack()
                .loc[truths]
                .to_numpy()
                .T
            )
            axes.errorbar(
                np.arange(len(truths)) + 0.11 * (k - 3),
                middle,
                [middle - low, high - middle],
                fmt="os^DvPX"[k],
                color=COLOURS[k],
                label=method,
            )
        axes.set_xticks(range(len(truths)), truths, rotation=30)
        axes.set(ylabel=f"{METRIC_NAMES[metric]}\n(median and quartiles)", xlabel="Simulated truth")
    grid[2].axhline(1, **GUIDE)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return table, figure


def large_calls(rows: pd.DataFrame) -> Result:
    """A call is a group whose probability is above the report's limit."""
    called = rows["probability"] > STANDS_OUT
    counts = {
        "calls": called,
        "real": called & rows["real"],
        "of_several": called & (rows["features"] > 1),
    }
    each = pd.DataFrame(counts).groupby([rows["truth"], rows["cohort"]], sort=False).sum()
    each = each.assign(cohorts=1, with_a_false_call=each["calls"] > each["real"])
    table = each.groupby("truth", sort=False).sum()
    table["planted"] = table["cohorts"] * rows.groupby("truth")["planted"].first()
    bins = pd.cut(rows["probability"], [0.0999, 0.3, 0.5, 0.7, STANDS_OUT, 1])
    shares = rows.groupby(bins, observed=True)[["probability", "real"]].mean()
    figure, (axes,) = panels(1, 1, 3.4, 3.2)
    axes.plot([0, 1], [0, 1], **GUIDE)
    axes.plot(shares["probability"], shares["real"], "o-", color=BLUE)
    axes.set(xlabel="A group's probability of a large effect", ylabel="Share with a simulated one")
    return table.reset_index(), figure


def levels(rows: pd.DataFrame) -> Result:
    """`held` is the share of intervals that hold the truth, or of true nulls that a test at 5%
    keeps. `found` is how often an interval lies above no effect, or a false null is rejected."""
    table = (
        rows.groupby(["quantity", "kind", "truth"], sort=False)
        .agg(
            cohorts=("held", "count"),
            held=("held", "mean"),
            se=("held", "sem"),
            found=("found", "mean"),
        )
        .reset_index()
    )
    shown = table.dropna(subset="held")
    names = list(shown["quantity"].unique())
    figure, (axes,) = panels(1, 1, TWO_COLUMNS, 1 + 0.0675 * len(shown))
    for k, (truth, own) in enumerate(shown.groupby("truth", sort=False)):
        y = own["quantity"].map(names.index) + 0.3 * k - 0.15 * (shown["truth"].nunique() - 1)
        axes.errorbar(
            own["held"], y, xerr=2 * own["se"], fmt="os^"[k], color=COLOURS[k], lw=0.7, label=truth
        )
    axes.axvline(1 - LEVEL, **GUIDE)
    axes.set_yticks(range(len(names)), names, fontsize=6.5)
    axes.set(ylim=(len(names), -1), xlabel="Share that held, ± 2 SE")
    figure.legend(loc="outside upper center", ncols=3, title="Simulated genes")
    return table, figure


SUMMARIES = {
    function.__name__: function
    for function in (calibration, coverage, levels, contraction, grouping, comparison, large_calls)
}
SUMMARIES |= {
    f"{kind}_calibration": calibration for kind in ("wide", "large", "block", "horseshoe", "study")
}
SUMMARIES["study_levels"] = levels
