"""From samples to patients: one person counts once, by their best sample."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bencox.cohort.eligibility import Eligibility
from bencox.errors import BencoxError
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.patients import Patients, natural_order
from bencox.inputs.sample_ids import IdIndex, Tissue, person_of, tissue_of_id, tissue_of_words
from bencox.labels import is_missing, name_key

SAMPLE_TYPE_COLUMNS = (
    *("sample_type", "sample type", "sample.type", "samples.sample_type", "sample_type.samples"),
    *("tissue_type", "tissue type", "tissue"),
)
PATIENT_COLUMNS = (
    *("_patient", "patient", "patient_id", "patient id", "case_id", "case_submitter_id"),
    *("subject", "subject_id", "donor_id", "participant_id"),
)


class Sample(NamedTuple):
    label: str  # as its file of measurements spells it
    row_id: str  # of its clinical row
    owner: str
    tissue: Tissue


class Register:
    """Every clinical row of a source, to tell whose a sample of any block is."""

    def __init__(self, ids: list[str], owners: list[str], clinical: Columns) -> None:
        self._index, self._owners, self._everyone = IdIndex(ids), owners, set(owners)
        self.clinical, self._types = clinical, _sample_types(clinical)
        self.labels = list(dict.fromkeys([*ids, *owners]))

    def find(self, label: str) -> Sample | None:
        """A block's file may name samples, or their patients."""
        if (row := self._index.row_of(label)) is not None:
            row_id = self._index.ids[row]
            return Sample(
                label, row_id, self._owners[row], _tissue(label, row_id, self._types[row])
            )
        owner = person_of(label)
        return Sample(label, "", owner, tissue_of_id(label)) if owner in self._everyone else None


@dataclass(frozen=True)
class Source:
    """What a source holds: its samples with expression, and whose they are."""

    samples: Patients  # under the matrix's ids
    row_ids: list[str]  # of each sample's clinical row
    owners: list[str]
    everyone: Collection[str]  # with or without expression
    register: Register
    rows_repeated: int = 0
    keeps_row_ids: bool = False  # since these are one to a person already
    columns_unread: bool = False
    profiles: dict[str, Block] = field(default_factory=dict)  # other blocks, under their own ids


@dataclass(frozen=True)
class People:
    patients: Patients
    samples: list[Sample]
    eligibility: Eligibility
    counts: dict[str, int] = field(default_factory=dict)


def owners_of(ids: list[str], clinical: Columns, column: str | None) -> list[str]:
    """The person of each row: by the declared column, or else by its barcode or its id."""
    if not column:
        return list(map(person_of, ids))
    cells = clinical.text(column)
    for row in (row for row, cell in enumerate(cells) if is_missing(cell)):
        raise BencoxError(f"{clinical.place(row, column)}: the patient is missing. Add their id.")
    return list(map(person_of, cells))


def check_nobody_repeats(owners: list[str], clinical: Columns) -> None:
    """For a config without `patient`, whose table has a column that looks like one."""
    for name in (name for name in clinical.header if name_key(name) in PATIENT_COLUMNS):
        rows = defaultdict(set)
        for cell, owner in zip(clinical.undisputed(name), owners, strict=True):
            if not is_missing(cell):
                rows[cell].add(owner)
        if repeated := [cell for cell, own in rows.items() if len(own) > 1]:
            raise BencoxError(
                f"{clinical.origin}, column '{name}': patients repeat, as '{repeated[0]}' does"
                f" under {len(rows[repeated[0]])} ids. One person would be counted twice, and"
                f" tested on. Set `patient: {name}`; or, if that column names no person, set"
                " `patient` to the column of ids."
            )


def _sample_types(clinical: Columns) -> list[str]:
    column = next(filter(clinical.has, SAMPLE_TYPE_COLUMNS), None)
    return clinical.undisputed(column) if column else [""] * len(clinical.rows)


def _tissue(sample: str, row_id: str, sample_type: str) -> Tissue:
    own, of_row = tissue_of_id(sample), tissue_of_id(row_id)
    clues = {own}
    if own in (Tissue.UNKNOWN, of_row):  # otherwise the row is about another of their samples
        clues |= {of_row, tissue_of_words(sample_type)}
    return max(clues - {Tissue.UNKNOWN}, default=Tissue.UNKNOWN)


def one_sample_each(source: Source, eligibility: Eligibility) -> People:
    """Of a patient's eligible samples, a primary tumour if there is one, never normal tissue, and
    of equals the lowest id. A patient without any is here by the one that came nearest."""
    samples, owners, empty = source.samples, source.owners, source.samples.expression.lacking
    tissues = list(map(_tissue, samples.ids, source.row_ids, _sample_types(samples.clinical)))
    tumours = [row for row, tissue in enumerate(tissues) if tissue != Tissue.NORMAL]
    preferred = sorted(
        tumours,
        key=lambda i: (empty[i], -eligibility.met[i], tissues[i], natural_order(samples.ids[i])),
    )
    rows = sorted({owners[row]: row for row in reversed(preferred)}.values())
    kept, names = samples.take(rows), source.row_ids if source.keeps_row_ids else owners
    expression = replace(kept.expression, ids=[names[row] for row in rows])
    others = expression.not_samples
    counts = {
        "patients_raw": len(source.everyone),
        "rows_repeated": source.rows_repeated + len(others.get("repeated", [])),
        "samples_annotation": len(others.get("annotation", [])),
        "samples_without_clinical_data": len(others.get("unmatched", [])),
        "samples_normal": len(owners) - len(tumours),
        "samples_extra_per_patient": len(tumours) - len(rows),
        "patients_only_normal": len(set(owners)) - len(rows),
    }
    chosen = [Sample(samples.ids[i], source.row_ids[i], owners[i], tissues[i]) for i in rows]
    return People(
        Patients.of_expression(expression, kept.clinical), chosen, eligibility.take(rows), counts
    )
