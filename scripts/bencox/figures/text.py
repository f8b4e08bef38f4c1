"""Text that fits its figure, however long a user's label is."""

from collections.abc import Iterator
from functools import cache

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import LayoutEngine
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

POINTS_PER_INCH = 72
LINE_SPACING = 1.25  # times the font's size
WRAPPING_SHARE = 0.97  # of a panel, which the last layout may still narrow a little
MARGIN = 0.04  # inches
NARROWEST = 0.9  # inches; a smaller panel's text is not broken further


@cache
def width_of(line: str, size: float = 8) -> float:
    """In inches, at that size in points."""
    font = FontProperties(size=size)
    return text_to_path.get_text_width_height_descent(line, font, False)[0] / POINTS_PER_INCH


def _lines(paragraph: str, inches: float, size: float) -> Iterator[str]:
    line = ""
    for word in paragraph.split(" "):
        if line and width_of(f"{line} {word}", size) > inches:
            yield line
            line = ""
        line = f"{line} {word}" if line else word
        while len(line) > 1 and (width := width_of(line, size)) > inches:  # one long word
            cut = max(1, int(0.9 * len(line) * inches / width))
            yield line[:cut]
            line = line[cut:]
    yield line


def wrapped(text: str, inches: float, size: float = 8) -> str:
    """Broken into lines of at most that width. Nothing is left out."""
    return "\n".join(
        own
        for line in text.split("\n")
        for own in ([line] if width_of(line, size) <= inches else _lines(line, inches, size))
    )


def line_count(text: str) -> int:
    return text.count("\n") + 1


def _headings(axes: Axes) -> list[tuple[Text, float]]:
    """The title and the axis labels, each with the inches that the panel has along it."""
    width, height = (max(side / axes.figure.dpi, NARROWEST) for side in axes.bbox.size)
    across = [axes._left_title, axes.title, axes.xaxis.label]  # type: ignore[attr-defined]
    return [*((text, width) for text in across), (axes.yaxis.label, height)]


def _size(text: Text) -> float:
    return float(text.get_fontsize())


def _wrap_headings(figure: Figure, layout: LayoutEngine) -> None:
    """Wrap those that are longer than their panels, and make the figure taller for them."""
    too_long = {
        text: words
        for axes in figure.axes
        for text, room in _headings(axes)
        if (words := text.get_text()) != wrapped(words, room, _size(text))
    }
    if not too_long:
        return
    for text, words in too_long.items():  # or they would squeeze the panels that they must fit
        text.set_text("\n".join("x" * line_count(words)))
    layout.execute(figure)
    added_to_row: dict[float, float] = {}
    for axes in figure.axes:
        added, row = 0.0, round(axes.bbox.y0)
        for text, room in _headings(axes):
            if words := too_long.get(text, ""):
                text.set_text(lines := wrapped(words, WRAPPING_SHARE * room, _size(text)))
                if text is not axes.yaxis.label:
                    added += (line_count(lines) - line_count(words)) * _size(text)
        added_to_row[row] = max(added, added_to_row.get(row, 0))
    taller = LINE_SPACING * sum(added_to_row.values()) / POINTS_PER_INCH
    figure.set_figheight(figure.get_figheight() + taller)
    layout.execute(figure)


def lay_out(figure: Figure) -> Bbox:
    """Fix the layout, with each title and axis label wrapped to its panel.

    Returns what to save, in inches: the figure, widened to any text that still sticks out.
    """
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        _wrap_headings(figure, layout)
        figure.set_layout_engine(None)  # or each savefig would rehearse the drawing
    page, drawn = figure.bbox_inches, figure.get_tightbbox()
    inside = page.contains(drawn.x0, drawn.y0) and page.contains(drawn.x1, drawn.y1)
    return page if inside else Bbox.union([page, drawn.padded(MARGIN)])


def probability_text(probability: float) -> str:
    """A share of draws is never a certainty."""
    if 0.005 <= probability < 0.995:
        return f"{probability:.2f}"
    return "< 0.01" if probability < 0.5 else "> 0.99"
