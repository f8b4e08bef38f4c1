"""Expression and clinical columns, joined by id."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.sample_ids import IdIndex
from bencox.settings.cohorts import EXPRESSION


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

    @property
    def study(self) -> Array | None:
        return self.expression.study

    def of_studies(self, study: Array | None) -> "Patients":
        """With each patient's study or, given None, as one study."""
        blocks = {name: replace(own, study=study) for name, own in self.blocks.items()}
        return replace(self, blocks=blocks)

    def features(self, blocks: Iterable[str]) -> list[Gene]:
        return [gene for name in blocks for gene in self.blocks[name].genes]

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


def check_spelling(
    samples: Iterable[str], origin: str, ids: Iterable[str], clinical_origin: str
) -> None:
    """Of samples and ids that found no partner, none may be the other in another spelling."""
    spelling = {_loose(name): name for name in ids}
    for sample in samples:
        if near := spelling.get(_loose(sample)):
            raise BencoxError(
                f"{origin} has the id '{sample}' where {clinical_origin} has '{near}'. "
                "Ids are text and must match exactly: spell them alike in both files."
            )


def join(expression: Block, ids: Sequence[str], clinical: Columns) -> Patients:
    """The samples that have a clinical row, in the matrix's order."""
    index = IdIndex(ids)
    found = [index.row_of_either(own, expression.donors.get(own)) for own in expression.ids]
    rows = [row for row in found if row is not None]
    unmatched = expression.not_samples.get("unmatched", []) + [
        sample for sample, row in zip(expression.ids, found, strict=True) if row is None
    ]
    unused = [ids[row] for row in set(range(len(ids))) - set(rows)]
    check_spelling(unmatched, expression.origin, unused, clinical.origin)
    if not rows:
        raise BencoxError(
            f"{expression.origin} ({listing(unmatched, 3)}) and {clinical.origin} "
            f"({listing(ids, 3)}) share no id. Spell the ids alike in both files."
        )
    samples = expression.take([i for i, row in enumerate(found) if row is not None])
    return Patients.of_expression(samples, clinical.take(rows))
