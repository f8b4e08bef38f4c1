"""The heading and legend of a figure of held-out predictions."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from bencox.errors import counted
from bencox.evaluation.predictions import Predictions
from bencox.figures.text import line_count, width_of, wrapped
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.settings.resolved import TEST

LINE = 0.15  # inches
LEGEND_KEY = 0.5  # inches, for an entry's line and the gap after its text


def _grow(figure: Figure, lines: int) -> None:
    figure.set_figheight(figure.get_figheight() + LINE * lines)


def whom(part: Predictions, labels: Labels) -> str:
    """As in "Death: 380 test patients"."""
    count, dataset, cause = len(part["status"]), part.about["dataset"], part.about["cause"]
    if part.out_of_fold:
        patients = f"{counted(count, 'patient')}, out of fold"
    elif dataset == TEST:
        patients = counted(count, "test patient")
    else:
        patients = f"{counted(count, 'patient')} of {labels.cohort(dataset, False)}"
    return (
        f"{labels.cause(cause)}: {patients}" if labels.causes.get(ALL) or cause != ALL else patients
    )


def add_heading(figure: Figure, *lines: str) -> None:
    """The figure grows to hold it."""
    width = figure.get_figwidth()
    text = wrapped("\n".join(filter(None, lines)), width - 0.3, 8.5)
    figure.suptitle(text, x=0.1 / width, ha="left", fontsize=8.5, linespacing=1.3)
    _grow(figure, line_count(text))


def add_legend(figure: Figure, handles: Sequence[Artist]) -> None:
    """Below the panels, in as many columns as fit."""
    room = figure.get_figwidth() - 0.2
    texts = [wrapped(str(own.get_label()), room - LEGEND_KEY - 0.2) for own in handles]
    widest = max(width_of(line) for text in texts for line in text.split("\n"))
    columns = min(len(texts), max(1, int(room / (widest + LEGEND_KEY))))
    figure.legend(handles, texts, loc="outside lower center", ncols=columns, columnspacing=1.2)
    _grow(figure, -(-sum(map(line_count, texts)) // columns))
