"""The look that all figures share: journal widths, colour-blind-safe colours, and plain text."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import FuncFormatter, NullFormatter

from bencox.figures.text import lay_out, wrapped
from bencox.files import PathLike, atomic_write

Drawings = Iterator[tuple[str, Figure]]  # each with its name
ONE_COLUMN, TWO_COLUMNS = 3.6, 7.2  # inches; the first also fits a phone
# Okabe and Ito's palette, less its yellow.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[1], "#777777"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": "--", "zorder": 0}
METRIC_NAMES = {
    "c_index": "Harrell's C",
    "ibs": "Integrated Brier score",
    "calibration_slope": "Calibration slope",
}

# Matplotlib's own font lacks Chinese, Japanese and Korean. Those of these that are installed help.
FALLBACK_FONTS = ["Noto Sans CJK JP", "Noto Sans CJK SC", "Droid Sans Fallback", "Arial Unicode MS"]

mpl.rcParams.update(
    {
        "text.parse_math": False,  # a gene named $x_$ is no formula
        "font.family": [
            "DejaVu Sans",
            *sorted(set(FALLBACK_FONTS).intersection(fontManager.get_font_names())),
        ],
        "font.size": 8,
        "axes.titlesize": 8.5,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "ytick.alignment": "center",  # of all a label's lines
        "legend.frameon": False,
        "lines.linewidth": 1.2,
        "lines.markersize": 3.5,
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    }
)


def panels(
    rows: int, columns: int, width: float, height: float, **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).ravel())


def line_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Lines differ in dashes too, for print in grey."""
    looks = zip(names, itertools.cycle(COLOURS), itertools.cycle(["-", "--", "-.", (0, (1, 1))]))
    return {
        name: {"color": colour, "linestyle": dashes, "label": name}
        for name, colour, dashes in looks
    }


def log_axis(axes: Axes, which: str) -> None:
    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def shortened(label: str, most: int = 52) -> str:
    return label if len(label) <= most else label[: most - 1] + "…"


def nothing_to_show(reason: str) -> Figure:
    text = wrapped(reason, TWO_COLUMNS - 0.2)
    figure = Figure(figsize=(TWO_COLUMNS, 0.5 + 0.14 * text.count("\n")))
    figure.text(0.5, 0.5, text, ha="center", va="center", color=GREY)
    return figure


def save(figure: Figure, path: PathLike, dpi: int = 300, with_pdf: bool = True) -> None:
    """As a PNG or a PDF, by its ending, and `with_pdf` also as a PDF beside it."""
    figure.set_dpi(dpi)
    page = lay_out(figure)
    area = None if page is figure.bbox_inches else page
    for file in [path, *[Path(path).with_suffix(".pdf")] * with_pdf]:
        options: dict[str, Any] = {"metadata": {"CreationDate": None}}
        if Path(file).suffix.lower() == ".png":
            options = {"dpi": dpi, "pil_kwargs": {"compress_level": 3}}
        with atomic_write(file) as partial:
            figure.savefig(partial, bbox_inches=area, **options)
