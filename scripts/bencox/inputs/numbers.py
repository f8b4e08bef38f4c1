"""Numbers as files spell them."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError
from bencox.labels import is_missing

UNDECIDED = "?"
LARGEST = 1e30  # leaves room in single precision
_MARKED_NUMBER = re.compile(r"[+-]?\d*([.,])\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that a file's numbers show it to use, if any. `1,234` shows nothing."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        if (found := _MARKED_NUMBER.fullmatch(cell)) and not _MAYBE_THOUSANDS.fullmatch(cell):
            votes[found[1]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _number(cell: str, decimal: str) -> float:
    if is_missing(cell):
        return math.nan
    if any(mark in cell for mark in ".," if mark != decimal) and re.fullmatch(r"[-+\d.,]+", cell):
        raise ValueError(
            "has a mark that may be a decimal mark or a thousands separator. Remove thousands "
            "separators and use one decimal mark throughout, or declare it with `decimal`"
        )
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.inf
    if "_" in cell or not abs(value) < LARGEST:
        raise ValueError("is not a finite number. Correct it, or leave it empty if it is missing")
    return value


def parse_numbers(cells: Sequence[str], decimal: str, place: Callable[[int], str]) -> Array:
    """Numbers, with NaN where missing. `place` names a cell for an error."""
    text = "\t".join(cell or "nan" for cell in cells)
    if cells and not any(mark in text for mark in "_.," if mark != decimal):
        try:
            values = np.array(text.replace(",", ".").split("\t"), dtype=float)
            if len(values) == len(cells) and not (np.abs(values) >= LARGEST).any():
                return values
        except ValueError:
            pass  # a missing value or a fault, which the loop below tells apart
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        try:
            values[index] = _number(cell, decimal)
        except ValueError as error:
            raise BencoxError(f"{place(index)}: '{cell[:40]}' {error}.") from None
    return values
