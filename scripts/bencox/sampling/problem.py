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
from bencox.sampling.priors import COVARIATE_PRIOR_SD, Prior, StanData, prior_of
from bencox.settings.models import Ben
from bencox.survival.cox import fit_cox


@dataclass(frozen=True)
class Problem:
    terms: list[str]
    prior: Prior
    data: StanData  # all but what `stan_data` adds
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
    with atomic_write(matrix) as partial:
        write_matrix(design, partial)
    risk_sets, prior = (
        design.risk_sets,
        prior_of(method, design.feature_count, design.outcome.events),
    )
    centre, covariance = fit_cox(design.covariates, risk_sets, COVARIATE_PRIOR_SD**-2)
    rows = [risk_sets.event, risk_sets.events_closed, risk_sets.starts_stratum]
    data: StanData = {
        "patients": len(design.outcome),
        "genes": design.feature_count,
        "covariates": design.covariates.shape[1],
        "rounded": 0,
        "tiling": tiling(len(terms)),
        "fused": int(reads_once(len(design.outcome), len(terms))),
        "risk_sets": np.array(rows, dtype=int).tolist(),
        "covariate_centre": centre.tolist(),
        "covariate_whitening": np.linalg.cholesky(covariance).tolist(),
        "covariate_prior_sd": COVARIATE_PRIOR_SD,
    }
    return Problem(terms, prior, data | prior.stan_data(table), Path(matrix))


def save_problem(problem: Problem, path: PathLike) -> None:
    prior = problem.prior
    stored = {
        "terms": problem.terms,
        "method": prior.settings.plain(),
        "features": prior.features,
        "events": prior.events,
        "data": problem.data,
    }
    write_text(json.dumps(stored), path)


def load_problem(path: PathLike, matrix: PathLike) -> Problem:
    stored = read_json(path)
    prior = prior_of(Ben(**stored["method"]), stored["features"], stored["events"])
    return Problem(stored["terms"], prior, stored["data"], Path(matrix))
