"""A model's hazard ratios, as a forest plot."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator

from bencox.figures.style import BLUE, GUIDE, TWO_COLUMNS, log_axis, nothing_to_show, panels
from bencox.figures.text import line_count, probability_text, wrapped
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.labels import Labels
from bencox.settings.wording import capitalised

LABEL_WIDTH, LABEL_SIZE = 2.6, 7  # inches, points
LINE_HEIGHT, HEADINGS_HEIGHT = 0.14, 0.75  # inches; the second is for each panel
LIKELY_ENOUGH, NUMBERS_WIDTH = 0.1, 112  # a probability; points


def _ratio_axis(axes: Axes) -> None:
    log_axis(axes, "x")
    low, high = np.clip(axes.get_xlim(), 0.01, 100)
    axes.set_xlim(low, high)
    steps = [1] if high / low > 400 else [1, 2, 5]
    wide = np.outer([0.01, 0.1, 1, 10, 100], steps).ravel().tolist()
    axes.xaxis.set_major_locator(
        FixedLocator(wide) if high / low > 6 else MaxNLocator(6, steps=[1, 2, 5, 10])
    )
    axes.xaxis.set_minor_locator(FixedLocator([]))


def _largest(features: pd.DataFrame, most: int) -> pd.DataFrame:
    """Those that may well have a large effect come first."""
    large = features["probability_large"].astype(float)
    keyed = features.assign(
        first=large.where(large >= LIKELY_ENOUGH, 0), size=features["mean"].abs()
    )
    return keyed[keyed["size"] > 0].sort_values(["first", "size"], ascending=False)[:most]


def _by_period(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """Each term's periods side by side. Of a block, only the terms with the largest effects."""
    names = rows["term"].str.rpartition(", ")
    rows = rows.assign(name=names[0])
    order = rows["name"].unique()
    if rows["block"].iloc[0]:
        order = _largest(rows, len(rows))["name"].unique()[: max(1, most // names[2].nunique())]
    return rows.set_index("name").loc[order]


def _groups(
    coefficients: pd.DataFrame, most: int, labels: Labels
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each panel's title and terms. Blocks have panels of their own, as their units differ."""
    with_periods = set(coefficients.loc[coefficients["kind"] == "period", "cause"])
    ratios = coefficients[coefficients["kind"] != "spline"].fillna({"block": ""})
    for (cause, kind, block), terms in ratios.groupby(["cause", "kind", "block"], sort=False):
        title, effects = "covariates", "gene effects"
        if block and block != EXPRESSION:
            effects = f"effects in {labels.block(str(block), False)}"
        if kind == "period":
            terms = _by_period(terms, most)
            title = f"the largest {effects}, by period" if block else "covariates, by period"
        elif kind == "gene":
            shown = _largest(terms, most)
            largest = f"{len(shown)} largest of " if len(shown) < len(terms) else ""
            title = f"the {largest}{len(terms):,} {effects}" if len(terms) > 1 else effects
            terms = shown
        if kind != "period" and cause in with_periods:
            title += ", common to all periods"
        if cause != ALL:
            title = f"{labels.cause(str(cause))}: {title}"
        # A block's title names it, so its features need not.
        names = [
            term.removeprefix(f"{block}:") if block else labels.term(term) for term in terms["term"]
        ]
        if names:
            rows = [wrapped(name, LABEL_WIDTH, LABEL_SIZE) for name in names]
            yield capitalised(title), terms.assign(row=rows)


def _ratio(value: float) -> str:
    if value > 1000:
        return "> 1,000"
    return "< 0.01" if value < 0.005 else f"{value:.2f}"


def _draw(axes: Axes, title: str, terms: pd.DataFrame) -> None:
    lines = terms["row"].map(line_count).to_numpy()
    y, selected = np.cumsum(lines) - lines / 2, terms["selected"].to_numpy(bool)
    ratio, lower, upper = (
        np.exp(terms[name].clip(-50, 50).to_numpy(float)) for name in ("mean", "lower", "upper")
    )
    axes.hlines(y, lower, upper, BLUE, linewidth=1)
    faces = np.where(selected, BLUE, "white").tolist()
    axes.scatter(ratio, y, s=14, facecolors=faces, edgecolors=BLUE, zorder=3)
    axes.axvline(1, **GUIDE)
    axes.set_yticks(y, terms["row"], fontsize=LABEL_SIZE)
    axes.set_ylim(lines.sum() + 0.3, -0.3)
    _ratio_axis(axes)
    for height, middle, low, high in zip(y, ratio, lower, upper, strict=True):
        numbers = _ratio(middle) + ("" if np.isnan(low) else f" ({_ratio(low)} to {_ratio(high)})")
        axes.text(
            1.02,
            height,
            numbers,
            transform=axes.get_yaxis_transform(),
            va="center",
            size=LABEL_SIZE,
        )
    if terms["probability_large"].notna().any():
        cells = [
            "Probability of\na large effect",
            *map(probability_text, terms["probability_large"]),
        ]
        for height, text in zip([-1.4, *y], cells, strict=True):
            axes.annotate(
                text,
                (1, height),
                (NUMBERS_WIDTH, 0),
                axes.get_yaxis_transform(),
                "offset points",
                ha="right",
                va="center",
                size=LABEL_SIZE,
            )
    unit = f", {terms['unit'].iloc[0]}" if terms["block"].iloc[0] else ""
    interval = " (95% interval)" if terms["lower"].notna().any() else ""
    axes.set(title=title, xlabel=f"Hazard ratio{unit}{interval}")


def forest(
    coefficients: pd.DataFrame, most_features: int, labels: Labels, leading_cause: str = ALL
) -> Figure:
    """Each block's largest effects, and every covariate, for each cause."""
    ordered = coefficients.sort_values("cause", key=lambda own: own != leading_cause, kind="stable")
    groups = list(_groups(ordered, most_features, labels))
    if not groups:
        return nothing_to_show("This model has no coefficient other than zero.")
    heights = [terms["row"].map(line_count).sum() + 0.6 for _, terms in groups]
    height = LINE_HEIGHT * sum(heights) + HEADINGS_HEIGHT * len(groups)
    figure, grid = panels(len(groups), 1, TWO_COLUMNS, height, height_ratios=heights)
    for axes, (title, terms) in zip(grid, groups, strict=True):
        _draw(axes, title, terms)
    return figure
