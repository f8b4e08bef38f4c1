"""One posterior, as the files that every chain of either engine reads."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bencox.arrays import Array
from bencox.files import PathLike, atomic_write, read_json, write_text
from bencox.prepare.design import Design
from bencox.sampling.design_file import reads_once, tiling, write_matrix
from bencox.sampling.prior_parts import StanData, Tables
from bencox.sampling.prior_table import tabulate
from bencox.sampling.priors import Prior, prior_of, tables_needed
from bencox.settings.models import Ben
from bencox.survival.risk_sets import RiskSets


@dataclass(frozen=True)
class Problem:
    terms: list[str]
    prior: Prior
    data: StanData  # all but what `stan_data` adds
    centre: list[float]  # roughly, of each sampled hyperparameter
    variance: list[float]
    matrix: Path

    @property
    def covariates(self) -> int:
        return len(self.terms) - self.prior.features

    def stan_data(self, threads: int = 1) -> StanData:
        """Pointing at the matrix where it now lies, with no more threads than can run."""
        location = list(os.fsencode(self.matrix.resolve()))
        usable = min(threads, len(os.sched_getaffinity(0)))
        return self.data | {
            "path_length": len(location),
            "design_path": location,
            "threads": usable,
        }


def _kernel_rows(risk_sets: RiskSets) -> list[Array]:
    """The Stan program's `risk_sets`."""
    rows = [risk_sets.event, risk_sets.events_closed, risk_sets.starts_stratum]
    if risk_sets.plain:
        return rows
    events_before = np.r_[0, np.cumsum(risk_sets.counts)]
    return [
        *rows,
        events_before[risk_sets.first_set],
        events_before[risk_sets.end_set],
        risk_sets.events_closed * risk_sets.efron,
    ]


def make_problem(
    design: Design, terms: list[str], method: Ben, tables: Tables, matrix: PathLike
) -> Problem:
    """Write the predictors to `matrix`. `tables` are those already made; the rest are made here."""
    sizes = {name: own.stop - own.start for name, own in design.blocks.items()}
    risk_sets, prior = design.risk_sets, prior_of(method, sizes, design.outcome.events)
    used: Tables = {
        name: tables[name] if name in tables else tabulate(name)
        for name in tables_needed(method, list(sizes))
    }
    coordinates = prior.coordinates(design, used)
    with atomic_write(matrix) as partial:
        write_matrix(design, coordinates.directions, partial)
    rows = _kernel_rows(risk_sets)
    data: StanData = {
        "patients": len(design.outcome),
        "genes": design.feature_count,
        "covariates": design.covariates.shape[1],
        "rounded": 0,
        "tiling": tiling(len(terms)),
        "fused": int(risk_sets.plain and reads_once(len(design.outcome), len(terms))),
        "risk_set_rows": len(rows),
        "risk_sets": np.array(rows, dtype=int).tolist(),
    }
    return Problem(
        terms,
        prior,
        data | coordinates.data,
        coordinates.centre,
        coordinates.variance,
        Path(matrix),
    )


def save_problems(problems: Iterable[Problem], path: PathLike, matrices: PathLike) -> None:
    """One for each imputation, or the only one. Their matrices go into one file, end to end."""
    stored = []
    with atomic_write(matrices) as partial, partial.open("wb") as joined:
        for problem in problems:
            with problem.matrix.open("rb") as matrix:
                shutil.copyfileobj(matrix, joined)
            prior = {**vars(problem.prior), "settings": problem.prior.settings.plain()}
            stored.append(vars(problem) | {"prior": prior, "matrix": problem.matrix.stat().st_size})
    write_text(json.dumps(stored), path)


def load_problems(path: PathLike, matrices: PathLike) -> Iterator[Problem]:
    """Each one's matrix lasts until the next is asked for."""
    stored = read_json(path)
    with tempfile.TemporaryDirectory() as scratch, open(matrices, "rb") as joined:
        for own in stored:
            matrix, prior = Path(matrices), own["prior"]
            if len(stored) > 1:
                (matrix := Path(scratch, "design.bin")).write_bytes(joined.read(own["matrix"]))
            prior = prior_of(Ben(**prior["settings"]), prior["blocks"], prior["events"])
            yield Problem(**own | {"prior": prior, "matrix": matrix})
