"""Measuring a figure's text."""

from itertools import combinations
from unittest import mock

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from bencox.figures.text import lay_out

# As long as a user might write one, with characters that mean something to Matplotlib or HTML.
LONG_LABEL = 'Größe of the "primary" tumour_bed at first resection, in $ per <cm> & $ (WHO 2019)'
SLACK = 1.5  # pixels; a text's box includes the space above and below its letters


def drawn_texts(figure):
    """Each text that a saved figure shows, with its box in pixels."""
    found, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found[text] = Text.get_window_extent(text, renderer)

    with mock.patch.object(Text, "draw", record):
        FigureCanvasAgg(figure).draw()
    return [(text.get_text(), box) for text, box in found.items()]


def assert_legible(figure):
    """No text leaves the figure or touches another. Returns all the text, unwrapped."""
    lay_out(figure)
    texts, page = drawn_texts(figure), figure.bbox.padded(SLACK)
    for words, box in texts:
        assert page.contains(box.x0, box.y0) and page.contains(box.x1, box.y1), f"clipped: {words}"
    for (one, first), (other, second) in combinations(texts, 2):
        assert not first.padded(-SLACK).overlaps(second), f"{one!r} overlaps {other!r}"
    return " | ".join(words.replace("\n", " ") for words, _ in texts)
