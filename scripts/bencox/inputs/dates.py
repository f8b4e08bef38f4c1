"""Dates as people and spreadsheets write them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError
from bencox.inputs.columns import Columns
from bencox.labels import is_missing

_TIME_OF_DAY = re.compile(r"[ T]\d{1,2}:\d\d.*")
_NUMBERS = re.compile(r"(\d{1,2})-(\d{1,2})-(\d\d|\d{4})")
_PLAIN_FORMS = ("%Y-%m-%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%d%b%Y", "%d-%b-%y")
_ORDERED_FORMS = {
    "dmy": ("%d-%m-%Y", "%d-%m-%y"),
    "mdy": ("%m-%d-%Y", "%m-%d-%y"),
    "ymd": ("%y-%m-%d",),
}
SPREADSHEET_DAY_ZERO = date(1899, 12, 30).toordinal()


def _tidy(cell: str) -> str:
    return re.sub(r"[-/., ]+", "-", _TIME_OF_DAY.sub("", cell)).strip("-")


def _day_number(cell: str, order: str | None) -> float:
    """NaN if this is no date."""
    if re.fullmatch(r"\d{5}(\.\d+)?", cell):  # a date that lost its cell's format
        return SPREADSHEET_DAY_ZERO + math.floor(float(cell))
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", _tidy(cell))
    for form in (*_PLAIN_FORMS, *_ORDERED_FORMS.get(order or "", ())):
        with suppress(ValueError):
            return datetime.strptime(text, form).toordinal()
    return math.nan


def is_date(cell: str) -> bool:
    """Whether this can only be a date, and no duration."""
    return not re.fullmatch(r"[\d]*[.,]?\d*", cell) and any(
        not math.isnan(_day_number(cell, order)) for order in _ORDERED_FORMS
    )


def order_shown(clinical: Columns, names: Sequence[str]) -> str | None:
    """Whether day or month comes first, in dates of three numbers that start with no year."""
    found = [
        (clinical.place(row, name), cell, parts)
        for name in names
        for row, cell in enumerate(clinical.text(name))
        if (parts := _NUMBERS.fullmatch(_tidy(cell)))
    ]
    orders = {
        order
        for order, field in (("dmy", 1), ("mdy", 2))
        if any(int(parts[field]) > 12 for *_, parts in found)
    }
    for place, cell, parts in found:
        if len(orders) != 1 or len(parts[3]) == 2:
            raise BencoxError(
                f"{place}: '{cell}' is ambiguous, since the dates do not show which number is the"
                " day, the month and the year. Add `order: dmy`, `mdy` or `ymd` to the outcome's"
                " `time`, or write them as 2014-03-25."
            )
    return orders.pop() if orders else None


def read_dates(clinical: Columns, names: Sequence[str], order: str | None) -> list[Array]:
    """Each column as day numbers, with NaN where missing."""
    order, columns = order or order_shown(clinical, names), []
    for name in names:
        cells = clinical.text(name)
        days = np.array([math.nan if is_missing(c) else _day_number(c, order) for c in cells])
        for row in np.flatnonzero(np.isnan(days)).tolist():
            if not is_missing(cells[row]):
                expected = f" in the order {order}" if order else ""
                raise BencoxError(
                    f"{clinical.place(row, name)}: '{cells[row]}' is no date{expected}. Write it"
                    " as 2014-03-25, or leave it empty if it is missing."
                )
        columns.append(days)
    return columns
