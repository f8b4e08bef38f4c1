"""Clinical columns, kept as text until a model or an outcome says what they hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.numbers import parse_numbers
from bencox.inputs.table import Table, find_column, require_column
from bencox.labels import is_missing, is_total


@dataclass(frozen=True)
class Columns:
    origin: str
    header: list[str]
    rows: list[list[str]]
    places: list[str]  # where each row came from, for messages
    decimal: str = "."

    def has(self, name: str) -> bool:
        return find_column(self.header, name, self.origin) is not None

    def text(self, name: str) -> list[str]:
        index = require_column(self.header, name, self.origin)
        return [row[index] for row in self.rows]

    def place(self, row: int, name: str) -> str:
        return f"{self.origin}, {self.places[row]}, column '{name}'"

    def numbers(self, name: str) -> Array:
        return parse_numbers(self.text(name), self.decimal, lambda row: self.place(row, name))

    def take(self, rows: Sequence[int] | Array) -> "Columns":
        return replace(
            self, rows=[self.rows[i] for i in rows], places=[self.places[i] for i in rows]
        )


def numbers_its_rows(table: Table) -> bool:
    """Whether the first column counts up from 0 or 1."""
    labels = [cells[0] for _, cells in table.sample]
    return labels in ([str(i + start) for i in range(len(labels))] for start in (0, 1))


def could_be_ids(cells: Sequence[str]) -> bool:
    """Whether these are all there and distinct, and are no measurements."""
    measured = any(re.fullmatch(r"[+-]?\d*[.,]\d+", cell) for cell in cells)
    return not measured and len(set(cells)) == len(cells) and not any(map(is_missing, cells))


def id_column(table: Table, name: str) -> int:
    """The column of patient ids: `name`, or else unnamed row names as R and pandas write them."""
    if table.find(name) is None and not table.header[0] and not numbers_its_rows(table):
        return 0
    return table.column(name)


def check_ids(ids: Sequence[str], places: Sequence[str], origin: str) -> None:
    """Every row needs an id of its own."""
    seen: dict[str, str] = {}
    for patient, place in zip(ids, places, strict=True):
        if is_missing(patient):
            raise BencoxError(f"{origin}, {place}: the id is missing. Add it, or remove the row.")
        if is_total(patient):
            raise BencoxError(f"{origin}, {place}: '{patient}' looks like a summary. Remove it.")
        if patient in seen:
            raise BencoxError(
                f"{origin}: duplicate id {listing([patient])}, at {seen[patient]} and {place}. "
                "Keep one of them."
            )
        seen[patient] = place


def read_columns(table: Table, id_name: str) -> tuple[list[str], Columns]:
    """The whole table as text, and its ids."""
    index, rows = id_column(table, id_name), list(table.rows)
    ids, lines = [cells[index] for _, cells in rows], [f"line {number}" for number, _ in rows]
    check_ids(ids, lines, table.origin)
    places = [f"{line} ({patient})" for line, patient in zip(lines, ids, strict=True)]
    return ids, Columns(
        table.origin, table.header, [list(cells) for _, cells in rows], places, table.decimal
    )
