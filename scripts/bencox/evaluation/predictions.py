"""One model's predictions for one set of patients, with what happened to them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.files import PathLike, atomic_write

GRID_POINTS = 101


class About(TypedDict):
    model: str
    dataset: str
    cause: str
    horizon_years: float
    ibs_years: float
    converged: bool | None
    ranked_by: Literal["risk_score", "risk"]


class PredictionRecord(TypedDict):
    warnings: list[str]
    named_patients: list[str]  # warnings for the terminal alone
    external: NotRequired[dict[str, object]]  # a row of tables/external.tsv


@dataclass(frozen=True)
class Predictions:
    about: About
    columns: dict[str, Array]  # patient_id, time_days, status, risk_score, risk, its limits, curve

    @property
    def key(self) -> dict[str, str]:
        return {
            "model": self.about["model"],
            "dataset": self.about["dataset"],
            "cause": self.about["cause"],
        }

    @property
    def horizon(self) -> float:
        return self.about["horizon_years"] * DAYS_PER_YEAR

    @property
    def grid(self) -> Array:
        """The days of `curve`."""
        return time_grid(self.about["ibs_years"])

    @property
    def ranking_point(self) -> int:
        """The last point of `curve` at which every patient has a risk; else its very last."""
        complete = np.flatnonzero(~np.isnan(self["curve"][:, 1:]).any(axis=0))
        return int(complete[-1]) + 1 if len(complete) else GRID_POINTS - 1

    @property
    def ranking(self) -> Array:
        if self.about["ranked_by"] == "risk_score":
            return self["risk_score"]
        return self["curve"][:, self.ranking_point]

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]


def time_grid(years: float) -> Array:
    return np.linspace(0, years * DAYS_PER_YEAR, GRID_POINTS)


def save_predictions(
    parts: Sequence[Predictions], record: PredictionRecord, path: PathLike
) -> None:
    """One block of rows per cause."""
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].columns}
    columns["curve"] = pa.FixedSizeListArray.from_arrays(columns["curve"].ravel(), GRID_POINTS)
    about = json.dumps({"parts": [part.about for part in parts], "record": record})
    with atomic_write(path) as partial:
        pq.write_table(pa.table(columns, metadata={"bencox": about}), partial)


def prediction_record(path: PathLike) -> PredictionRecord:
    with pq.ParquetFile(path) as file:
        return json.loads(file.schema_arrow.metadata[b"bencox"])["record"]


def load_predictions(paths: Sequence[PathLike]) -> list[Predictions]:
    found = []
    for path in paths:
        with pq.ParquetFile(path) as file:
            table = file.read(use_threads=False)
        abouts = json.loads(table.schema.metadata[b"bencox"])["parts"]
        columns = {name: table[name].to_numpy() for name in table.column_names}
        columns["curve"] = np.stack(columns["curve"])
        size = len(table) // len(abouts)
        for k, about in enumerate(abouts):
            found.append(
                Predictions(
                    about,
                    {name: values[k * size : (k + 1) * size] for name, values in columns.items()},
                )
            )
    return found
