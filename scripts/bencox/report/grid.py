"""A table's cells as text, and its columns' widths on paper."""

import math
import re
from dataclasses import dataclass

from bencox.report.display import cell
from bencox.report.document import Table

# Lengths are in characters.
LONGEST_UNBROKEN = 20  # an interval stays on one line, but a longer name may be broken
ROOM_FOR_TEXT = 18  # a column of sentences gets at least this
PADDING = 2
BOLD = 1.2  # how much wider a heading's letters are
NUMBER = re.compile(r"[−+<]? ?\d|undefined|reference|not reached")


def _longest_word(lines: list[str]) -> int:
    return max(map(len, " ".join(lines).split()), default=1)


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    is_text: bool  # and so aligned left

    @property
    def lines(self) -> list[str]:
        return [line for text in self.cells for line in text.split("\n")]

    @property
    def wanted_width(self) -> int:
        return max(math.ceil(BOLD * len(self.heading)), *map(len, self.lines)) + PADDING

    @property
    def least_width(self) -> int:
        longest_word = max(
            math.ceil(BOLD * _longest_word([self.heading])), _longest_word(self.lines)
        )
        longest_line = max(map(len, self.lines))
        if self.is_text:
            longest_line = min(longest_line, ROOM_FOR_TEXT)
        return min(max(longest_word, longest_line), LONGEST_UNBROKEN) + PADDING


def columns_of(table: Table) -> list[Column]:
    columns = []
    for position, (heading, values) in enumerate(table.frame.items()):
        cells = [cell(value) for value in values.tolist()]
        numbers = any(NUMBER.match(text) for text in cells)
        columns.append(Column(str(heading), cells, table.prose or position == 0 or not numbers))
    return columns


def panels(columns: list[Column], room: int) -> list[list[Column]]:
    """A table too wide for the paper is cut into panels, each with its first column."""
    first, *others = columns
    found = [[first]]
    for column in others:
        if len(found[-1]) > 1 and sum(own.least_width for own in [*found[-1], column]) > room:
            found.append([first])
        found[-1].append(column)
    return found


def widths(panel: list[Column], room: int) -> list[float]:
    """Each column has its least width, and a share of the rest by how much more it wants."""
    wishes = [max(column.wanted_width - column.least_width, 1) for column in panel]
    spare = room - sum(column.least_width for column in panel)
    granted = min(spare / sum(wishes), 1)
    return [column.least_width + granted * wish for column, wish in zip(panel, wishes, strict=True)]
