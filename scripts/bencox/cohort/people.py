"""From samples to patients: one person counts once, by their best sample."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bencox.cohort.eligibility import Eligibility
from bencox.errors import BencoxError, counted, listing
from bencox.inputs.barcodes import person_of
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.patients import Patients, natural_order
from bencox.inputs.sample_ids import IdIndex
from bencox.inputs.tissue import (
    Donor,
    Tissue,
    by_all_clues,
    tissue_of_id,
    tissue_of_sample,
    tissues_of_rows,
)
from bencox.labels import is_missing, name_key

PATIENT_COLUMNS = (
    *("_patient", "patient", "patient_id", "patient id", "case_id", "case_submitter_id"),
    *("subject", "subject_id", "donor_id", "participant_id"),
)
_ONLY_IF_ANY = ("rows_not_chosen", "samples_cultured")  # of the counts, since few cohorts have any


class Sample(NamedTuple):
    label: str  # as its file of measurements spells it
    row_id: str  # of its clinical row
    owner: str
    tissue: Tissue


class Register:
    """Every clinical row of a source, to tell whose a sample of any block is."""

    def __init__(
        self, ids: list[str], owners: list[str], clinical: Columns, all_tumours: bool = True
    ) -> None:
        self._index, self._owners, self._everyone = IdIndex(ids), owners, set(owners)
        self.clinical, self._tissues = clinical, tissues_of_rows(ids, clinical)
        self.labels, self.all_tumours = list(dict.fromkeys([*ids, *owners])), all_tumours

    def find(self, label: str, donor: Donor | None = None) -> Sample | None:
        """A block's file may name samples, or their patients."""
        own = tissue_of_sample(label, donor)
        if (row := self._index.row_of_either(label, donor)) is None:
            owner = person_of(label)
            return Sample(label, "", owner, own) if owner in self._everyone else None
        of_row = tissue_of_id(row_id := self._index.ids[row])
        if own in (Tissue.UNKNOWN, of_row) or label == row_id:
            # Otherwise the row is about another of their samples.
            own = by_all_clues([own, of_row, self._tissues[row]])
        return Sample(label, row_id, self._owners[row], own)


@dataclass(frozen=True)
class Source:
    """What a source holds: its samples with expression, and whose they are."""

    samples: Patients  # under the matrix's ids
    everyone: Collection[str]  # with or without expression
    register: Register
    further_rows: dict[str, list[str]] = field(default_factory=dict)  # their ids, by reason
    every_row: Columns | None = None  # before those of one id were chosen and merged
    warnings: list[str] = field(default_factory=list)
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


def _cannot_tell(pairs: list[tuple[int, int]], samples: Patients) -> BencoxError:
    """`pairs` are two samples each of a patient, of which either may be the tumour."""
    clinical, (first, second) = samples.clinical, pairs[0]
    telling = [
        f"'{name}' ({listing(sorted(values))})"
        for name, *cells in zip(clinical.header, *clinical.rows, strict=True)
        if len(values := set(cells)) <= 6 and all(cells[a] != cells[b] for a, b in pairs)
    ]
    hint = f" It may be {' or '.join(telling[:3])}." if telling else ""
    return BencoxError(
        f"{clinical.origin}: {counted(len(pairs), 'patient')} have several samples, such as"
        f" '{samples.ids[first]}' and '{samples.ids[second]}', and nothing says which is the"
        f" tumour. If a column does, choose it with `include: {{COLUMN: [VALUE]}}`.{hint} Or add a"
        " column sample_type, with tumour or normal. If every sample is a tumour, set"
        " `all_tumours: true`."
    )


def one_sample_each(source: Source, eligibility: Eligibility) -> People:
    """Of a patient's eligible samples, a primary tumour if there is one, never normal tissue, and
    of equals the lowest id. A patient without any is here by the one that came nearest."""
    samples, register, empty = source.samples, source.register, source.samples.expression.lacking
    donors, others = samples.expression.donors, samples.expression.not_samples | source.further_rows
    found = [own for label in samples.ids if (own := register.find(label, donors.get(label)))]
    tumours = [row for row, own in enumerate(found) if own.tissue.may_be_tumour]

    def rank(row: int) -> tuple[object, ...]:
        return empty[row], -eligibility.met[row], found[row].tissue

    best, undecided, criteria = dict[str, int](), dict[int, int](), len(eligibility.columns)
    for row in sorted(tumours, key=lambda row: (rank(row), natural_order(samples.ids[row]))):
        first = best.setdefault(found[row].owner, row)
        if first != row and rank(first) == rank(row) == (False, -criteria, Tissue.UNKNOWN):
            undecided[first] = row
    if undecided and not register.all_tumours:
        raise _cannot_tell(list(undecided.items()), samples)
    kept = samples.take(rows := sorted(best.values()))
    names = [found[row].row_id if source.keeps_row_ids else found[row].owner for row in rows]
    tissues = [own.tissue for own in found]
    counts = {
        "patients_raw": len(source.everyone),
        "rows_not_chosen": len(others.get("not_chosen", [])),
        "rows_repeated": len(others.get("repeated", [])),
        "samples_annotation": len(others.get("annotation", [])),
        "samples_without_clinical_data": len(others.get("unmatched", [])),
        "samples_normal": tissues.count(Tissue.NORMAL),
        "samples_cultured": tissues.count(Tissue.CULTURE),
        "samples_extra_per_patient": len(tumours) - len(rows),
        "patients_only_normal": len({own.owner for own in found}) - len(rows),
    }
    counts = {key: n for key, n in counts.items() if n or key not in _ONLY_IF_ANY}
    patients = Patients.of_expression(replace(kept.expression, ids=names), kept.clinical)
    return People(patients, [found[row] for row in rows], eligibility.take(rows), counts)
