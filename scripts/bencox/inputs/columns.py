"""Clinical columns, kept as text until a model or an outcome says what they hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.annotation import numbers_its_rows
from bencox.inputs.numbers import parse_numbers
from bencox.inputs.table import Table, find_column, require_column
from bencox.labels import is_missing, is_total, label_key

# Stands before each value of a cell on which an id's rows disagree. That is a fault only if the
# column is used: GDC repeats every patient, with another treatment.
DISPUTED = "\x1f"


@dataclass(frozen=True)
class Columns:
    origin: str
    header: list[str]
    rows: list[list[str]]
    places: list[str]  # where each row came from, for messages
    decimal: str = "."
    # By covariate, for each row: the number, or the level's position, that fills a gap there.
    imputed: dict[str, Array] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        return find_column(self.header, name, self.origin) is not None

    def _cells(self, name: str) -> list[str]:
        index = require_column(self.header, name, self.origin)
        return [row[index] for row in self.rows]

    def text(self, name: str) -> list[str]:
        for row, cell in enumerate(cells := self._cells(name)):
            if cell.startswith(DISPUTED):
                raise BencoxError(
                    f"{self.place(row, name)}: the rows of this id disagree, with"
                    f" {listing(cell.split(DISPUTED)[1:])}. Give them all the right value."
                )
        return cells

    def undisputed(self, name: str) -> list[str]:
        """For a column that is only a clue: empty where an id's rows disagree."""
        return ["" if cell.startswith(DISPUTED) else cell for cell in self._cells(name)]

    def place(self, row: int, name: str) -> str:
        return f"{self.origin}, {self.places[row]}, column '{name}'"

    def numbers(self, name: str) -> Array:
        return parse_numbers(self.text(name), self.decimal, lambda row: self.place(row, name))

    def take(self, rows: Sequence[int] | Array) -> "Columns":
        return replace(
            self,
            rows=[self.rows[i] for i in rows],
            places=[self.places[i] for i in rows],
            imputed={name: own[np.asarray(rows, int)] for name, own in self.imputed.items()},
        )


def could_be_ids(cells: Sequence[str]) -> bool:
    """Whether these are all there and distinct, and are no measurements."""
    measured = any(re.fullmatch(r"[+-]?\d*[.,]\d+", cell) for cell in cells)
    return not measured and len(set(cells)) == len(cells) and not any(map(is_missing, cells))


def id_column(table: Table, name: str) -> int:
    """The column of patient ids: `name`, or else unnamed row names as R and pandas write them."""
    if table.find(name) is None and not table.header[0] and not numbers_its_rows(table):
        return 0
    return table.column(name)


def rows_by_id(ids: Sequence[str], lines: Sequence[int], origin: str) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, (patient, line) in enumerate(zip(ids, lines, strict=True)):
        if is_missing(patient):
            raise BencoxError(
                f"{origin}, line {line}: the id is missing. Add it, or remove the row."
            )
        if is_total(patient):
            raise BencoxError(
                f"{origin}, line {line}: '{patient}' looks like a summary. Remove it."
            )
        rows.setdefault(patient, []).append(row)
    return rows


def _one_cell(cells: Sequence[str]) -> str:
    values = {label_key(cell): cell for cell in cells if not is_missing(cell)}
    if len(values) > 1:
        return DISPUTED + DISPUTED.join(values.values())
    return next(iter(values.values()), cells[0])


def merged_columns(
    table: Table,
    header: list[str],
    rows: Sequence[list[str]],
    lines: Sequence[int],
    by_id: dict[str, list[int]],
) -> Columns:
    """One row for each id."""
    merged, places = [], []
    for patient, own in by_id.items():
        repeats = zip(*(rows[row] for row in own), strict=True)
        merged.append(rows[own[0]] if len(own) == 1 else list(map(_one_cell, repeats)))
        places.append(f"line {' and '.join(str(lines[row]) for row in own[:3])} ({patient})")
    return Columns(table.origin, header, merged, places, table.decimal)


def read_columns(table: Table, id_name: str) -> tuple[list[str], Columns, int]:
    """The table's ids, the whole of it as text, and how many rows repeated an id."""
    index, stored = id_column(table, id_name), list(table.rows)
    lines, rows = [line for line, _ in stored], [list(cells) for _, cells in stored]
    by_id = rows_by_id([cells[index] for cells in rows], lines, table.origin)
    columns = merged_columns(table, table.header, rows, lines, by_id)
    return list(by_id), columns, len(rows) - len(by_id)
