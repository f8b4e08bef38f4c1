"""Each gene set's contribution to the score, beside the score's association with it."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bencox.figures.style import BLUE, GREY, GUIDE, ORANGE, TWO_COLUMNS, nothing_to_show, panels
from bencox.figures.text import line_count, wrapped
from bencox.model.set_contributions import HIGHER, LOWER, stands_out
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.labels import Labels
from bencox.settings.wording import capitalised

MOST_SETS = 20  # in a panel
LABEL_WIDTH, LABEL_SIZE = 2.9, 7  # inches, points
LINE_HEIGHT, GAP = 0.135, 0.45  # inches, lines
NARROWEST_PANEL = 1.85  # inches, beside the longest names


def _name(name: str, genes: int) -> str:
    if " " in name:
        return wrapped(f"{name} ({genes:,})", LABEL_WIDTH, LABEL_SIZE)
    # MSigDB's names have no spaces, and read best if they break at their underscores.
    spaced = wrapped(f"{name.replace('_', '_ ').rstrip()} ({genes:,})", LABEL_WIDTH, LABEL_SIZE)
    return re.sub(r"_ (?!\([\d,]+\)$)", "_", spaced)


def _title(cause: str, block: str | None, count: int, labels: Labels) -> str:
    parts = [] if cause == ALL else [labels.cause(cause, False)]
    if block:
        parts.append(labels.block(block, False))
    lines = [capitalised(", ".join(parts))] if parts else []
    if count > MOST_SETS:
        lines.append(f"{MOST_SETS} of {count:,} sets")
    return wrapped("\n".join([*lines, "Contribution: own genes"]), NARROWEST_PANEL, 8.5)


def _draw(left: Axes, right: Axes, sets: pd.DataFrame, names: list[str]) -> None:
    heights = np.array([line_count(name) + GAP for name in names])
    y = np.cumsum(heights) - heights / 2
    colours = [{HIGHER: ORANGE, LOWER: BLUE}.get(own, "black") for own in sets["direction"]]
    faces = np.where(stands_out(sets), colours, "white").tolist()
    left.hlines(y, sets["lower"], sets["upper"], colours, linewidth=1)
    left.scatter(sets["contribution"], y, s=16, facecolors=faces, edgecolors=colours, zorder=3)
    right.hlines(y, sets["association_lower"], sets["association_upper"], GREY, linewidth=1)
    right.scatter(sets["association"], y, s=10, color=GREY, marker="s", zorder=3)
    left.set_yticks(y, names, fontsize=LABEL_SIZE)
    right.set_yticks(y, [""] * len(y))
    numbers = sets.filter(regex="^(contribution|lower|upper|association)").to_numpy(float)
    reach = 1.08 * np.nanmax(np.abs(numbers)) or 1
    for axes in (left, right):
        axes.axvline(0, **GUIDE)
        axes.set(xlim=(-reach, reach), ylim=(heights.sum() + GAP, -GAP))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], symmetric=True))
        axes.grid(axis="y", color="0.92", linewidth=0.5)
        axes.set_axisbelow(True)
        axes.set_xlabel("Log hazard ratio per SD\n← lower risk    higher risk →")


def gene_set_figure(table: pd.DataFrame, labels: Labels) -> Figure:
    """`table` has one model's rows of tables/gene_sets.tsv."""
    groups = list(table.groupby(["cause", "block"], sort=False))
    if not groups:
        return nothing_to_show("No gene set has enough genes in a model.")
    names = [
        list(map(_name, sets["gene_set"][:MOST_SETS], sets["genes_used"])) for _, sets in groups
    ]
    heights = [sum(line_count(name) + GAP for name in own) + 2 * GAP for own in names]
    only_genes = set(table["block"]) == {EXPRESSION}
    titles = [
        _title(str(cause), None if only_genes else str(block), len(sets), labels)
        for (cause, block), sets in groups
    ]
    height = LINE_HEIGHT * sum(heights) + sum(0.75 + 0.15 * line_count(own) for own in titles)
    figure, grid = panels(len(groups), 2, TWO_COLUMNS, height, height_ratios=heights)
    for row, (_, sets) in enumerate(groups):
        left, right = grid[2 * row : 2 * row + 2]
        _draw(left, right, sets[:MOST_SETS], names[row])
        left.set_title(titles[row])
        right.set_title("Association: all genes")
    return figure
