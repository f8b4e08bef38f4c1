"""Each gene set's effect, with its interval."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bencox.evaluation.set_effects import HIGHER, stands_out
from bencox.figures.style import BLUE, GREY, GUIDE, ORANGE, TWO_COLUMNS, nothing_to_show, panels
from bencox.figures.text import line_count, wrapped
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.labels import Labels
from bencox.settings.wording import capitalised

MOST_SETS = 20  # in a panel
LABEL_WIDTH, LABEL_SIZE = 2.9, 7  # inches, points
LINE_HEIGHT, GAP = 0.135, 0.45  # inches, lines
NARROWEST_PANEL = 3.5  # inches, beside the longest names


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
    if count > MOST_SETS:
        parts.append(f"{MOST_SETS} of {count:,} sets")
    return wrapped(capitalised(", ".join(parts)), NARROWEST_PANEL, 8.5)


def _draw(axes: Axes, sets: pd.DataFrame, names: list[str]) -> None:
    heights = np.array([line_count(name) + GAP for name in names])
    y, firm = np.cumsum(heights) - heights / 2, stands_out(sets)
    colours = np.select([~firm, sets["direction"] == HIGHER], [GREY, ORANGE], BLUE).tolist()
    faces = np.where(firm, colours, "white").tolist()
    axes.hlines(y, sets["lower"], sets["upper"], colours, linewidth=1)
    axes.scatter(sets["effect"], y, s=16, facecolors=faces, edgecolors=colours, zorder=3)
    axes.set_yticks(y, names, fontsize=LABEL_SIZE)
    axes.axvline(0, **GUIDE)
    reach = 1.08 * sets[["lower", "upper"]].abs().to_numpy().max()
    axes.set(xlim=(-reach, reach), ylim=(heights.sum() + GAP, -GAP), axisbelow=True)
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    axes.set_xlabel("Log hazard ratio per SD of activity\n← lower risk    higher risk →")


def gene_set_figure(table: pd.DataFrame, labels: Labels) -> Figure:
    """`table` has one model's rows of tables/gene_sets.tsv."""
    if not (groups := list(table[table["effect"].notna()].groupby(["cause", "block"], sort=False))):
        return nothing_to_show("No gene set has an effect that can be estimated.")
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
    figure, grid = panels(len(groups), 1, TWO_COLUMNS, height, height_ratios=heights)
    for axes, (_, sets), own, title in zip(grid, groups, names, titles, strict=True):
        _draw(axes, sets[:MOST_SETS], own)
        axes.set_title(title)
    return figure
