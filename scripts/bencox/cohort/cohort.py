"""The one cohort type, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from typing_extensions import TypedDict  # the one that pydantic can check

from bencox.arrays import Array
from bencox.files import PathLike, atomic_write
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients
from bencox.settings.cohorts import BlockKind
from bencox.survival.outcome import Outcome
from bencox.survival.round_times import supported_years

FEWEST_PATIENTS = 10
_STORED_OF_A_BLOCK = ("origin", "genes", "left_out", "kind", "min_patients", "absent_is_zero")


class BlockReading(TypedDict, total=False):
    kind: BlockKind
    columns: list[str]  # the patterns, of a block that is columns of the table
    id: str  # the heading of its file's samples
    sheet: str
    all_sequenced: bool  # a patient without a row in its list of mutations is wild type


class Reading(TypedDict, total=False):
    """What it took to read the training files, and so may take to read new ones."""

    decimal: str | None
    sheet: str | None  # of the measurements
    clinical_sheet: str | None
    annotation: list[str]  # the labels that stood among the samples, and were none
    counted_genes: int  # how many made up a sample's total, for log_cpm
    counted_columns: dict[str, str]  # and which, in a wide table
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
    checksums: dict[str, str]
    supported_years: float  # the longest round time at which a model can be judged


@dataclass(frozen=True)
class Cohort:
    patients: Patients
    outcome: Outcome
    record: CohortRecord

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Sequence[int] | Array) -> "Cohort":
        return replace(self, patients=self.patients.take(rows), outcome=self.outcome.take(rows))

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


def save_cohort(cohort: Cohort, path: PathLike) -> None:
    """One row per patient. A block is one binary column: Parquet is slow with 20,000 columns."""
    blocks, clinical = cohort.patients.blocks, cohort.patients.clinical
    about = {
        "record": cohort.record,
        "blocks": {
            name: {key: getattr(own, key) for key in _STORED_OF_A_BLOCK}
            for name, own in blocks.items()
        },
        "clinical": {
            "origin": clinical.origin,
            "header": clinical.header,
            "decimal": clinical.decimal,
        },
    }
    columns = {
        "patient_id": cohort.patients.ids,
        "time_days": cohort.outcome.time,
        "event": cohort.outcome.event,
        "clinical": pa.array(clinical.rows, pa.list_(pa.string())),
        "place": clinical.places,
    }
    if cohort.outcome.entry is not None:
        columns["entry_days"] = cohort.outcome.entry
    for name, block in blocks.items():
        columns[f"block:{name}"] = [row.astype("<f4").tobytes() for row in block.values]
    with atomic_write(path) as partial:
        table = pa.table(columns, metadata={"bencox": json.dumps(about)})
        pq.write_table(
            table, partial, use_dictionary=False, write_statistics=False, row_group_size=256
        )


def _read_values(file: pq.ParquetFile, block: str, features: int) -> Array:
    values = np.empty((file.metadata.num_rows, features), np.float32)
    if features:
        batches = file.iter_batches(256, columns=[f"block:{block}"], use_threads=False)
        for row, packed in enumerate(row for batch in batches for row in batch[0].to_pylist()):
            values[row] = np.frombuffer(packed, "<f4")
    return values


def load_cohort(path: PathLike, with_features: bool = True) -> Cohort:
    with pq.ParquetFile(path) as file:
        about = json.loads(file.schema_arrow.metadata[b"bencox"])
        names = ["patient_id", "time_days", "event", "clinical", "place"]
        names += ["entry_days"] if "entry_days" in file.schema_arrow.names else []
        table, blocks = file.read(names, use_threads=False).to_pydict(), {}
        for name, stored in about["blocks"].items():
            genes = [Gene(*gene) for gene in stored["genes"]] if with_features else []
            values = _read_values(file, name, len(genes))
            blocks[name] = Block(
                **stored | {"genes": genes}, ids=table["patient_id"], values=values
            )
    clinical = Columns(rows=table["clinical"], places=table["place"], **about["clinical"])
    entry = np.array(table["entry_days"]) if "entry_days" in table else None
    outcome = Outcome(np.array(table["time_days"]), np.array(table["event"]), entry)
    return Cohort(Patients(blocks, clinical), outcome, about["record"])
