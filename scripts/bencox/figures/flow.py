"""The flow of patients, from the source to the sets that train and judge the models."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bencox.cohort.eligibility import INELIGIBLE, UNKNOWN
from bencox.errors import counted
from bencox.figures.style import GREY, TWO_COLUMNS
from bencox.figures.text import line_count, wrapped
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels

Counts = Mapping[str, float]  # the items of tables/cohort.tsv
Criteria = Mapping[str, str]  # by column: who does not meet it, in words
Box = list[str]  # a heading, and its lines

EXCLUSIONS = {
    "patients_only_normal": "Only normal tissue or cultures",
    "patients_without_expression": "No expression data",
    "patients_missing_outcome": "No follow-up time or status",
    "patients_nonpositive_time": "No follow-up",
    "patients_missing_entry": "No time of entry",
    "patients_entry_not_before_exit": "Entry at or after the end of their follow-up",
    "patients_entry_after_censoring": "Entry after the administrative censoring",
    "patients_incomplete": "A missing covariate or score",
    "patients_not_in_split": "Not in the split file",
}
# In inches.
LINE, PADDING, GAP, WIDEST, INDENT = 0.15, 0.08, 0.3, 3.0, 0.42
SHADE = "#DCEBF5"


class Resampling(NamedTuple):
    folds: int = 0
    repeats: int = 1
    group: str | None = None
    recalibration_folds: int = 0


def exclusions(counts: Counts, criteria: Criteria, labels: Labels) -> list[tuple[str, float]]:
    """Each reason that left someone out, in the order in which they were applied."""
    reasons = dict(EXCLUSIONS)
    for column, words in criteria.items():
        reasons[UNKNOWN + column] = f"{labels.column(column)} unknown"
        reasons[INELIGIBLE + column] = words
    return [(reasons[item], count) for item, count in counts.items() if item in reasons and count]


def _size(patients: float, events: float) -> str:
    return f"{counted(patients, 'patient')}, {counted(events, 'event')}"


def _analysed(counts: Counts, labels: Labels) -> Box:
    box = ["Analysed", _size(counts["patients"], counts["events"])]
    causes = [item for item in counts if item.startswith("events_of_") and ":" not in item]
    box += [f"{labels.cause(own.removeprefix('events_of_'))}: {counts[own]:,.0f}" for own in causes]
    if unknown := counts.get("events_unknown_cause"):
        box.append(f"Unknown cause: {unknown:,.0f}")
    if not causes and labels.causes.get(ALL):
        box.append(f"Event: {labels.cause(ALL, False)}")
    return box


def _uses(counts: Counts, validation: Resampling, labels: Labels) -> Iterator[Box]:
    everyone = f"All {counted(counts['patients'], 'patient')}"
    for part, heading, alone in (
        ("train", "Training set", "Final models"),
        ("test", "Test set", "Validation"),
    ):
        if counts.get(part) == counts["patients"]:
            yield [alone, everyone]
        elif counts.get(part):
            yield [heading, _size(counts[part], counts[f"{part}_events"])]
    if validation.folds:
        repeats = f", {validation.repeats} times over" if validation.repeats > 1 else ""
        yield ["Cross-validation", f"{everyone}, in {validation.folds} folds{repeats}"]
    if folds := validation.recalibration_folds:
        yield ["Recalibration", f"{everyone}; judged in {folds} folds, each left out in turn"]
    if studies := counts.get("studies"):
        yield ["Validation", f"Each of the {studies:.0f} studies is left out in turn"]
    elif validation.group:
        yield ["Groups left out in turn", f"By {labels.column(validation.group, False)}"]


class _Page:
    """Boxes and arrows, placed in inches from the top left."""

    def __init__(self) -> None:
        self.figure = Figure()
        self.axes: Axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.axis("off")

    def _write(self, x: float, y: float, text: str, align: str, weight: str = "normal") -> float:
        """Returns the height taken."""
        for row, line in enumerate(text.split("\n")):
            self.axes.text(x, y + (row + 0.75) * LINE, line, ha=align, weight=weight)
        return line_count(text) * LINE

    def _frame(self, left: float, top: float, width: float, bottom: float, fill: str) -> None:
        self.axes.add_patch(Rectangle((left, top), width, bottom - top, fc=fill, ec=GREY, lw=0.8))

    def row(self, boxes: Mapping[float, Box], top: float, width: float, fill: str) -> float:
        """Boxes of one height, by their middles. Returns their bottom."""
        room, bottom = width - 2 * PADDING, top
        for middle, (heading, *lines) in boxes.items():
            y = top + PADDING
            # Bold letters are wider.
            y += self._write(middle, y, wrapped(heading, 0.85 * room), "center", "bold")
            y += self._write(middle, y, wrapped("\n".join(lines), room), "center")
            bottom = max(bottom, y + PADDING)
        for middle in boxes:
            self._frame(middle - width / 2, top, width, bottom, fill)
        return bottom

    def reasons(self, reasons: list[tuple[str, float]], left: float, top: float) -> float:
        width, y = TWO_COLUMNS - left - 0.05, top + PADDING
        total = sum(count for _, count in reasons)
        y += self._write(left + PADDING, y, f"Excluded: {total:,.0f}", "left", "bold")
        for reason, count in reasons:
            self._write(left + PADDING + INDENT, y, f"{count:,.0f}", "right")
            text = wrapped(reason, width - INDENT - 3 * PADDING)
            y += self._write(left + 2 * PADDING + INDENT, y, text, "left")
        self._frame(left, top, width, y + PADDING, "white")
        return y + PADDING

    def arrow(self, *corners: tuple[float, float]) -> None:
        self.axes.plot(*zip(*corners[:-1], strict=True), color="black", linewidth=0.8)
        look = {"arrowstyle": "-|>", "color": "black", "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
        self.axes.annotate("", corners[-1], corners[-2], arrowprops=look)

    def finished(self, bottom: float) -> Figure:
        self.figure.set_size_inches(TWO_COLUMNS, bottom + 0.1)
        self.axes.set(xlim=(0, TWO_COLUMNS), ylim=(bottom + 0.05, -0.05))
        return self.figure


def _spread(boxes: list[Box]) -> tuple[dict[float, Box], float]:
    """The boxes by their middles, side by side about the page's own, and their width."""
    step = min(WIDEST + 0.15, TWO_COLUMNS / len(boxes))
    first = (TWO_COLUMNS - step * (len(boxes) - 1)) / 2
    return {first + step * index: box for index, box in enumerate(boxes)}, step - 0.15


def flow_diagram(
    cohort: str,
    counts: Counts,
    criteria: Criteria,
    validation: Resampling,
    external: Mapping[str, Counts],
    labels: Labels,
) -> Figure:
    """`external` has the counts of each external cohort."""
    page, middle = _Page(), TWO_COLUMNS / 2
    source = [labels.cohort(cohort), counted(counts["patients_raw"], "patient")]
    start = bottom = page.row({middle: source}, 0, WIDEST, SHADE)
    if reasons := exclusions(counts, criteria, labels):
        top = bottom + GAP / 2
        bottom = page.reasons(reasons, middle + GAP, top)
        page.arrow((middle, (top + bottom) / 2), (middle + GAP, (top + bottom) / 2))
        bottom -= GAP / 2
    page.arrow((middle, start), (middle, bottom + GAP))
    start = page.row({middle: _analysed(counts, labels)}, bottom + GAP, WIDEST, SHADE)
    uses, width = _spread(list(_uses(counts, validation, labels)))
    fork, top = start + GAP / 2, start + 1.3 * GAP
    for x in uses:
        page.arrow((middle, start), (middle, fork), (x, fork), (x, top))
    bottom = page.row(uses, top, width, "white")
    for name, own in external.items():  # no arrow: they are other patients
        box = [
            f"External validation: {labels.cohort(name, False)}",
            _size(own["patients"], own["events"]),
        ]
        if left_out := own["patients_raw"] - own["patients"]:
            box.append(f"{left_out:,.0f} of {own['patients_raw']:,.0f} were excluded")
        bottom = page.row({middle: box}, bottom + GAP / 2, 1.5 * WIDEST, SHADE)
    return page.finished(bottom)
