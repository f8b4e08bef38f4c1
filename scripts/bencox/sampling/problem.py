"""One posterior, as the files that every chain of either engine reads."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bencox.arrays import Array
from bencox.files import PathLike, atomic_write, read_json, write_text
from bencox.prepare.design import Design
from bencox.sampling.design_file import reads_once, tiling, write_matrix
from bencox.sampling.prior_parts import StanData
from bencox.sampling.priors import Prior, prior_of
from bencox.settings.models import Ben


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


def make_problem(
    design: Design, terms: list[str], method: Ben, table: Array, matrix: PathLike
) -> Problem:
    """Write the predictors to `matrix`. `table` is the prior's, from `prior_table.tabulate`."""
    risk_sets, prior = (
        design.risk_sets,
        prior_of(method, design.feature_count, design.outcome.events),
    )
    coordinates = prior.coordinates(design, table)
    with atomic_write(matrix) as partial:
        write_matrix(design, coordinates.directions, partial)
    rows = [risk_sets.event, risk_sets.events_closed, risk_sets.starts_stratum]
    data: StanData = {
        "patients": len(design.outcome),
        "genes": design.feature_count,
        "covariates": design.covariates.shape[1],
        "rounded": 0,
        "tiling": tiling(len(terms)),
        "fused": int(reads_once(len(design.outcome), len(terms))),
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


def save_problem(problem: Problem, path: PathLike) -> None:
    prior = {**vars(problem.prior), "settings": problem.prior.settings.plain()}
    stored = {key: value for key, value in vars(problem).items() if key != "matrix"}
    write_text(json.dumps(stored | {"prior": prior}), path)


def load_problem(path: PathLike, matrix: PathLike) -> Problem:
    stored = read_json(path)
    own = stored.pop("prior")
    prior = prior_of(Ben(**own["settings"]), own["features"], own["events"])
    return Problem(**stored, prior=prior, matrix=Path(matrix))
