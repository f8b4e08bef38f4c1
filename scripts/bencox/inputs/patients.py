"""Expression and clinical columns, joined by id."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.columns import Columns
from bencox.inputs.expression import EXPRESSION, Block


@dataclass(frozen=True)
class Patients:
    """The same patients, in the same order, in every block and in the clinical columns."""

    blocks: dict[str, Block]
    clinical: Columns

    @staticmethod
    def of_expression(expression: Block, clinical: Columns) -> "Patients":
        return Patients({EXPRESSION: expression}, clinical)

    @property
    def expression(self) -> Block:
        return self.blocks[EXPRESSION]

    @property
    def ids(self) -> list[str]:
        return self.expression.ids

    def take(self, rows: Sequence[int] | Array) -> "Patients":
        blocks = {name: block.take(rows) for name, block in self.blocks.items()}
        return Patients(blocks, self.clinical.take(rows))


def natural_order(text: str) -> tuple[list[str], str]:
    """A sort key that puts 2 before 10."""
    return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", text)], text


def _loose(patient: str) -> str:
    """An id without what spreadsheets and R change: case, punctuation, zeros or an X in front."""
    text = re.sub(r"^x(?=\d)|\.0$", "", patient.casefold())
    return re.sub(r"[\W_]", "", re.sub(r"(?<!\d)0+(?=\d)", "", text))


def join(expression: Block, ids: Sequence[str], clinical: Columns) -> Patients:
    """The patients that both tables have, in the expression table's order."""
    row_of = {patient: row for row, patient in enumerate(ids)}
    measured = set(expression.ids)
    unmatched = {_loose(patient): patient for patient in ids if patient not in measured}
    for patient in expression.ids:
        if patient not in row_of and (near := unmatched.get(_loose(patient))):
            raise BencoxError(
                f"{expression.origin} has the id '{patient}' where {clinical.origin} has '{near}'. "
                "Ids are text and must match exactly: spell them alike in both files."
            )
    rows = [row for row, patient in enumerate(expression.ids) if patient in row_of]
    if not rows:
        raise BencoxError(
            f"{expression.origin} ({listing(expression.ids, 3)}) and {clinical.origin} "
            f"({listing(ids, 3)}) share no id. Spell the ids alike in both files."
        )
    return Patients.of_expression(
        expression.take(rows), clinical.take([row_of[expression.ids[i]] for i in rows])
    )
