"""A nomogram: a ruler for each input, for the total of their points, and for each risk."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bencox.arrays import Array
from bencox.export.nomogram import MOST_POINTS, Nomogram, Scale
from bencox.figures.style import TWO_COLUMNS
from bencox.figures.text import line_count, width_of, wrapped

# In inches.
LEFT, WIDTH, ROW, LINE, TICK, CLEAR = 1.75, 5.1, 0.32, 0.14, 0.04, 0.05
SIZE = 7  # points
Mark = tuple[float, str]  # inches along a ruler, and the text there


def _round_values(low: float, high: float) -> Iterator[float]:
    """The roundest first. The finest are only near zero, where a log scale has room for them."""
    steps = 10.0 ** (math.ceil(math.log10(high - low)) - np.arange(3))
    for step in np.outer(steps, [1, 0.5]).ravel()[:5]:
        multiples = np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        for k in sorted(multiples, key=lambda own: own % 2):
            if step > steps[-1] or abs(k) < 10:
                yield float(f"{k * step:.10g}") + 0.0


def _spaced(marks: Sequence[Mark]) -> tuple[list[Mark], list[Mark]]:
    """Those whose texts keep clear of the earlier ones, and the rest."""
    kept: list[Mark] = []
    for x, text in marks:
        half = width_of(text, SIZE) / 2 + CLEAR
        if all(abs(x - at) > half + width_of(other, SIZE) / 2 for at, other in kept):
            kept.append((x, text))
    return kept, [own for own in marks if own not in kept]


def _rulers(scale: Scale, start: float, inches_per_point: float) -> Iterator[list[Mark]]:
    """Mostly one. A spline that turns gets one for each way, and crowded levels take several."""
    x, values = (scale.points - start) * inches_per_point, scale.values
    if isinstance(values, list):
        rest = list(zip(x, values, strict=True))
        while rest:
            kept, rest = _spaced(rest) if len(rest) > 2 else (rest, [])
            yield kept
        return
    turns = np.flatnonzero(np.diff(np.diff(x) >= 0)) + 1
    for first, last in zip([0, *turns], [*turns, len(x) - 1], strict=True):
        own = slice(first, last + 1)
        yield _numbers(values[own], x[own])


def _numbers(values: Array, x: Array) -> list[Mark]:
    """Round ones, and a bare mark at each end."""
    candidates = dict.fromkeys(_round_values(values[0], values[-1]))
    marks = [(float(np.interp(own, values, x)), f"{own:g}".replace("-", "−")) for own in candidates]
    kept = _spaced(marks)[0]
    if len(kept) < 2:  # an input that hardly matters
        return [(x[end], f"{values[end]:.3g}".replace("-", "−")) for end in (0, -1)]
    return [*kept, (x[0], ""), (x[-1], "")]


class _Sheet:
    """Placed in inches from the top left."""

    def __init__(self) -> None:
        self.figure, self.y = Figure(), 0.1
        self.axes: Axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.axis("off")

    def paragraph(self, text: str) -> None:
        lines = wrapped(text, TWO_COLUMNS - 0.3)
        self.axes.text(0.1, self.y, lines, va="top")
        self.y += LINE * line_count(lines) + 0.03

    def scale(self, label: str, rulers: Sequence[list[Mark]], weight: str = "normal") -> None:
        name, top = wrapped(label, LEFT - 0.5), self.y
        self.axes.text(0.1, top + ROW - 1.6 * LINE, name, va="top", weight=weight)
        for marks in rulers:
            y, places = self.y + ROW - LINE / 2, [LEFT + x for x, _ in marks]
            self.axes.plot([min(places), max(places)], [y, y], color="black", linewidth=0.8)
            ticks = [LEFT + x for x, text in marks if text]
            self.axes.vlines(ticks, y - TICK, y, "black", linewidth=0.6)
            # Two marks that would touch lean apart.
            apart = len(marks) == 2 and _spaced(marks)[1]
            for k, (x, text) in enumerate(sorted(marks)):
                side = ["right", "left"][k] if apart else "center"
                text = {"right": f"{text} ", "left": f" {text}"}.get(side, text)
                self.axes.text(LEFT + x, y - TICK - 0.02, text, size=SIZE, ha=side, gid=label)
            self.y += ROW
        self.y = max(self.y, top + ROW + LINE * (line_count(name) - 1))

    def even_scale(self, label: str, low: float, high: float) -> tuple[float, float]:
        """Returns the value at its left end, and the inches for each unit."""
        ticks = np.array(MaxNLocator(14, steps=[1, 2, 5, 10]).tick_values(low, high))
        per_unit, y = WIDTH / np.ptp(ticks), self.y + ROW - LINE / 2
        finer = np.linspace(LEFT, LEFT + WIDTH, 5 * len(ticks) - 4)
        self.axes.vlines(finer, y - TICK / 2, y, "black", linewidth=0.4)
        self.scale(label, [[((own - ticks[0]) * per_unit, f"{own:g}") for own in ticks]], "bold")
        return ticks[0], per_unit


def nomogram_figure(
    nomogram: Nomogram, above: Sequence[str] = (), below: Sequence[str] = ()
) -> Figure:
    """With these paragraphs, where it has no caption."""
    sheet = _Sheet()
    for text in above:
        sheet.paragraph(text)
    totals = np.concatenate([own.points for own in nomogram.risks])
    for label, low, high, scales in (
        ("Points", 0, MOST_POINTS, nomogram.inputs),
        ("Total points", totals.min(), totals.max(), nomogram.risks),
    ):
        sheet.y += LINE / 2
        start, per_point = sheet.even_scale(label, low, high)
        for scale in scales:
            sheet.scale(scale.label, list(_rulers(scale, start, per_point)))
    sheet.y += LINE
    for text in below:
        sheet.paragraph(text)
    sheet.figure.set_size_inches(TWO_COLUMNS, sheet.y)
    sheet.axes.set(xlim=(0, TWO_COLUMNS), ylim=(sheet.y, 0))
    return sheet.figure
