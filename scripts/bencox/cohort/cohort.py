"""The one cohort type, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bencox.arrays import Array
from bencox.files import PathLike, whole
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Expression
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients


@dataclass(frozen=True)
class Cohort:
    patients: Patients
    time: Array  # days
    event: Array
    record: dict[str, Any]  # counts, warnings, checksums, and the outcome in words

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Sequence[int] | Array) -> "Cohort":
        return replace(
            self, patients=self.patients.take(rows), time=self.time[rows], event=self.event[rows]
        )


def save_cohort(cohort: Cohort, path: PathLike) -> None:
    """One row a patient. Expression is one binary column: Parquet is slow with 20,000 columns."""
    expression, clinical = cohort.patients.expression, cohort.patients.clinical
    about = {
        "record": cohort.record,
        "genes": expression.genes,
        "origins": [expression.origin, clinical.origin],
        "header": clinical.header,
        "decimal": clinical.decimal,
    }
    columns = {
        "patient_id": expression.ids,
        "time_days": cohort.time,
        "event": cohort.event,
        "expression": [row.astype("<f4").tobytes() for row in expression.values],
        "clinical": pa.array(clinical.rows, pa.list_(pa.string())),
        "place": clinical.places,
    }
    with whole(path) as partial:
        table = pa.table(columns, metadata={"bencox": json.dumps(about)})
        pq.write_table(
            table, partial, use_dictionary=False, write_statistics=False, row_group_size=256
        )


def load_cohort(path: PathLike, with_expression: bool = True) -> Cohort:
    with pq.ParquetFile(path) as file:
        about = json.loads(file.schema_arrow.metadata[b"bencox"])
        names = ["patient_id", "time_days", "event", "clinical", "place"]
        table = file.read(names, use_threads=False).to_pydict()
        genes = [Gene(*gene) for gene in about["genes"]] if with_expression else []
        values = np.empty((file.metadata.num_rows, len(genes)), np.float32)
        if with_expression:
            batches = file.iter_batches(256, columns=["expression"], use_threads=False)
            for row, packed in enumerate(row for batch in batches for row in batch[0].to_pylist()):
                values[row] = np.frombuffer(packed, "<f4")
    patients = Patients(
        Expression(about["origins"][0], table["patient_id"], genes, values),
        Columns(
            about["origins"][1],
            about["header"],
            table["clinical"],
            table["place"],
            about["decimal"],
        ),
    )
    return Cohort(patients, np.array(table["time_days"]), np.array(table["event"]), about["record"])
