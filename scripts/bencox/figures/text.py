"""Text that fits its figure, however long a user's label is."""

from collections.abc import Iterator
from functools import cache

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

POINTS_PER_INCH = 72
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


def _wrap(text: Text, inches: float) -> bool:
    before = text.get_text()
    text.set_text(wrapped(before, max(inches, NARROWEST), float(text.get_fontsize())))
    return text.get_text() != before


def _wrap_headings(axes: Axes, dpi: float) -> bool:
    """Whether any changed. Matplotlib's layout gives these no room along their own length."""
    width, height = axes.bbox.width / dpi, axes.bbox.height / dpi
    titles = [axes._left_title, axes.title]  # type: ignore[attr-defined]
    changed = [_wrap(text, width) for text in (*titles, axes.xaxis.label)]
    return _wrap(axes.yaxis.label, height) or any(changed)


def lay_out(figure: Figure) -> Bbox:
    """Fix the layout, with each title and axis label wrapped to its panel.

    Returns what to save, in inches: the figure, widened to any text that still sticks out.
    """
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        for _ in range(2):  # wrapping takes room from the panels, which may call for more
            if not sum(_wrap_headings(axes, figure.dpi) for axes in figure.axes):
                break
            layout.execute(figure)
        figure.set_layout_engine(None)  # or each savefig would rehearse the drawing
    page, drawn = figure.bbox_inches, figure.get_tightbbox()
    inside = page.contains(drawn.x0, drawn.y0) and page.contains(drawn.x1, drawn.y1)
    return page if inside else Bbox.union([page, drawn.padded(MARGIN)])
