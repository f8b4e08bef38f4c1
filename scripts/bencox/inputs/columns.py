"""Clinical columns, kept as text until a model or an outcome says what they hold."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.annotation import has_fractions, numbers_its_rows
from bencox.inputs.numbers import parse_numbers
from bencox.inputs.table import Table, find_column, require_column
from bencox.labels import is_missing, is_total, label_key, name_key

# Stands before each value of a cell on which an id's rows disagree. That is a fault only if the
# column is used: GDC repeats every patient, with another treatment.
DISPUTED = "\x1f"
PRIMARY_DISEASE = "diagnosis_is_primary_disease"  # GDC has rows for a patient's other cancers too
_ENDPOINT_COLUMNS = ("paramcd", "param", "endpoint", "end point")
_ENDPOINTS = {"os", "pfs", "dfs", "rfs", "efs", "dss", "pfi", "overall survival"}
RowsById = dict[str, list[int]]


def endpoint_advice(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """If these rows of one patient, which may be merged, are of several endpoints."""
    for name, *cells in zip(header, *rows, strict=True):
        values = [own for own in dict.fromkeys(DISPUTED.join(cells).split(DISPUTED)) if own]
        if len(values) < 2:
            continue
        if name_key(name) in _ENDPOINT_COLUMNS or _ENDPOINTS & set(map(name_key, values)):
            return (
                f"The rows are of several endpoints, {listing(values)}. Choose one, as in"
                f" `include: {{{name}: [{values[0]}]}}`."
            )
    return ""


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
                advice = endpoint_advice(self.header, [self.rows[row]]) or (
                    "If a column says which row is meant, choose it with the cohort's `include`."
                    " If the rows are visits, set `repeated_rows: longest`, and let a covariate"
                    " have only its value at the start. If one is a slip, correct it."
                )
                raise BencoxError(
                    f"{self.place(row, name)}: the rows of this id disagree, with"
                    f" {listing(cell.split(DISPUTED)[1:])}. {advice}"
                )
        return cells

    def settled(self, name: str) -> "Columns":
        """This column alone, with any one of the values on which an id's rows disagree."""
        rows = [[cell.rpartition(DISPUTED)[2]] for cell in self._cells(name)]
        return replace(self, header=[name], rows=rows)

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


class Choice(Protocol):
    """Of the rows that count, among those that repeat an id."""

    @property
    def columns(self) -> Collection[str]: ...

    def __call__(self, rows: Columns, by_id: RowsById) -> RowsById: ...


def could_be_ids(cells: Sequence[str]) -> bool:
    """Whether these are all there and distinct, and are no measurements."""
    distinct = len(set(cells)) == len(cells)
    return distinct and not has_fractions(cells) and not any(map(is_missing, cells))


def id_column(table: Table, name: str) -> int:
    """The column of patient ids: `name`, or else unnamed row names as R and pandas write them."""
    if table.find(name) is None and not table.header[0] and not numbers_its_rows(table):
        return 0
    return table.column(name)


def _rows_by_id(ids: Sequence[str], lines: Sequence[int], origin: str) -> RowsById:
    rows: RowsById = {}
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
    values = {label_key(cell): cell for cell in dict.fromkeys(cells) if not is_missing(cell)}
    if len(values) > 1:
        return DISPUTED + DISPUTED.join(values.values())
    return next(iter(values.values()), cells[0])


def _of_the_primary_disease(rows: Columns, by_id: RowsById, chosen_by: Collection[str]) -> RowsById:
    """Another cancer's stage must not fill a gap, unless the user chooses rows by this column."""
    flag = next((own for own in rows.header if name_key(own).endswith(PRIMARY_DISEASE)), None)
    if flag is None or name_key(flag) in map(name_key, chosen_by):
        return by_id
    rank = [{"yes": 2, "no": 0}.get(label_key(cell), 1) for cell in rows.text(flag)]
    of_diagnosis = [i for i, name in enumerate(rows.header) if name.startswith("diagnoses.")]
    chosen = {}
    for patient, own in by_id.items():
        best = max(rank[row] for row in own)
        chosen[patient] = [row for row in own if rank[row] == best]
        for row, column in itertools.product([] if best else own, of_diagnosis):
            rows.rows[row][column] = ""
    return chosen


def one_row_each(
    table: Table,
    header: list[str],
    rows: list[list[str]],
    ids: Sequence[str],
    lines: Sequence[int],
    choose: Choice | None = None,
) -> tuple[RowsById, Columns, dict[str, list[str]]]:
    """The rows that count for each id, those merged, and the ids of the other rows by reason."""
    every = _rows_by_id(ids, lines, table.origin)
    places = [f"line {line} ({patient})" for line, patient in zip(lines, ids, strict=True)]
    found = Columns(table.origin, header, rows, places, table.decimal)
    by_id = _of_the_primary_disease(found, every, choose.columns if choose else ())
    if len(every) == len(rows):
        return by_id, found, {}
    by_id, merged, places = choose(found, by_id) if choose else by_id, [], []
    for patient, own in by_id.items():
        repeats = zip(*(rows[row] for row in own), strict=True)
        merged.append(rows[own[0]] if len(own) == 1 else list(map(_one_cell, repeats)))
        places.append(f"line {' and '.join(str(lines[row]) for row in own[:3])} ({patient})")
    others = {
        "repeated": [name for name, own in by_id.items() for _ in own[1:]],
        "not_chosen": [name for name, own in by_id.items() for _ in every[name][len(own) :]],
    }
    return by_id, replace(found, rows=merged, places=places), others


def read_columns(
    table: Table, id_name: str, choose: Choice | None = None
) -> tuple[list[str], Columns, dict[str, list[str]]]:
    """The table's ids, the whole of it as text, and the ids of its further rows by reason."""
    index, stored = id_column(table, id_name), list(table.rows)
    lines, rows = [line for line, _ in stored], [list(cells) for _, cells in stored]
    ids = [cells[index] for cells in rows]
    by_id, columns, others = one_row_each(table, table.header, rows, ids, lines, choose)
    return list(by_id), columns, others
