"""The one cohort type."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NotRequired

import numpy as np
from typing_extensions import TypedDict  # the one that pydantic can check

from bencox.arrays import Array
from bencox.inputs.patients import Patients
from bencox.settings.cohorts import BlockKind
from bencox.survival.outcome import Outcome
from bencox.survival.round_times import supported_years

FEWEST_PATIENTS = 10


class BlockReading(TypedDict, total=False):
    kind: BlockKind
    columns: list[str]  # the patterns, of a block that is columns of the table
    id: str  # the heading of its file's samples
    sheet: str
    all_sequenced: bool  # a patient without a row in its list of mutations is wild type
    counted: list[str]  # the classes of variant that count beside the usual ones
    classes_left_out: list[str]  # or else the only ones that do not


class Probes(TypedDict):
    rule: Literal["mean"]  # of the probes that have this gene and no other
    genes: dict[str, list[str]]  # each probe's, by its symbol and its Entrez id


class Reading(TypedDict, total=False):
    """What it took to read the training files, and so may take to read new ones."""

    decimal: str | None
    sheet: str | None  # of the measurements
    clinical_sheet: str | None
    annotation: list[str]  # the labels that stood among the samples, and were none
    counted_genes: int  # how many made up a sample's total, for log_cpm
    counted_columns: dict[str, str]  # and which, in a wide table
    expression_column: str  # of each sample's file
    expression_samples: str  # the pattern of the samples' headings, or of their files
    probes: Probes
    blocks: dict[str, BlockReading]  # beside the expression


class CohortRecord(TypedDict):
    """How a cohort was read."""

    counts: dict[str, int]
    counted: str  # the events, in words
    event: str  # the statuses that are events
    status: str  # their column
    transform: str
    id: str
    reading: Reading
    warnings: list[str]
    named_patients: list[str]  # warnings for the terminal alone, since a report is shared
    columns_kept: list[str] | None  # of a table that has too many to keep them all
    columns_among_genes: NotRequired[list[str]]  # that would be genes, if nothing used them
    checksums: dict[str, str]
    supported_years: float  # the longest round time at which a model can be judged
    studies: NotRequired[dict[str, "CohortRecord"]]  # in a cohort of studies: each one's own


@dataclass(frozen=True)
class Cohort:
    patients: Patients
    outcome: Outcome
    record: CohortRecord

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Sequence[int] | Array) -> "Cohort":
        return replace(self, patients=self.patients.take(rows), outcome=self.outcome.take(rows))

    def studies(self) -> Iterator[tuple[str, "Cohort"]]:
        """Each as an ordinary cohort. There are none unless the cohort is of several."""
        rows = self.patients.expression.studies
        for name, record in self.record.get("studies", {}).items():
            if name in rows:
                patients = self.patients.take(rows[name]).of_studies(None)
                yield name, Cohort(patients, self.outcome.take(rows[name]), record)

    def in_fixed_order(self) -> "Cohort":
        """Sorted by the patients' data, and not by their ids. A sampler's draws depend on the
        last digit of sums over patients, and so on their order."""
        blocks = self.patients.blocks.values()
        first_genes = next((own.values[:, :8].T for own in blocks if own.genes), ())
        entry = [] if self.outcome.entry is None else [self.outcome.entry]
        return self.take(np.lexsort([*first_genes, *entry, self.outcome.event, self.outcome.time]))


def cohort_in_memory(patients: Patients, outcome: Outcome, event: str) -> Cohort:
    """A cohort that comes from no file. `event` names the event, for the model's record."""
    record = CohortRecord(
        counts={"patients": len(outcome), "events": outcome.events},
        counted=f"{outcome.events:,} events: {event}",
        event="true",
        status=event,
        transform="none",
        id="patient_id",
        reading={},
        warnings=[],
        named_patients=[],
        columns_kept=None,
        checksums={},
        supported_years=supported_years(outcome.time),
    )
    return Cohort(patients, outcome, record)
