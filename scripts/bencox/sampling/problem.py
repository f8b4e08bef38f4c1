"""One posterior, as the files that every chain of either engine reads."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bencox.arrays import Array
from bencox.files import PathLike, atomic_write
from bencox.machine import usable_cores
from bencox.prepare.design import Design
from bencox.prepare.hierarchy import Coexpression, StudyDeviations, is_hierarchical
from bencox.sampling.build import quantile_table
from bencox.sampling.candidates import Candidates
from bencox.sampling.design_file import patient_columns, reads_once, tiling, write_matrix
from bencox.sampling.prior_parts import StanData
from bencox.sampling.priors import Prior, prior_of, tables_needed
from bencox.sampling.scaled_prior import LARGE_VARIANCE
from bencox.settings.cohorts import EXPRESSION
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
    coexpression: Coexpression | None = None  # of several studies
    candidates: Candidates | None = None  # for large effects

    def coefficients(self, dense: Array, slots: Array) -> dict[str, Array]:
        """From an engine's output: a chain's `beta`, and what `Candidates.add_to` gives."""
        beta = self.coexpression.applied_to(dense) if self.coexpression else dense
        large, variance = self.candidates.add_to(beta, slots) if self.candidates else (slots, slots)
        return {"beta": beta, "large": large, LARGE_VARIANCE: variance}

    @property
    def covariates(self) -> int:
        return len(self.terms) - self.prior.features

    @property
    def jumps(self) -> bool:
        """Whether the native engine moves the effect SD in the patients' space."""
        return bool(self.data["patient_columns"])

    def stan_data(self, threads: int = 1) -> StanData:
        """Pointing at the matrix where it now lies, with no more threads than can run."""
        location = list(os.fsencode(self.matrix.resolve()))
        usable = min(threads, usable_cores())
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


def make_problem(design: Design, terms: list[str], method: Ben, matrix: PathLike) -> Problem:
    """Write the predictors to `matrix`, and what large effects need beside it."""
    coexpression = candidates = None
    if method.large_effects and design.feature_count:
        candidates = Candidates.of(design, method.large_effects)
    if is_hierarchical(design, method):
        deviations, features = StudyDeviations(design), design.feature_count
        design, terms = deviations.design(), terms[:features] + deviations.terms + terms[features:]
        if EXPRESSION in design.blocks and method.prior_of(EXPRESSION) != "horseshoe":
            coexpression = Coexpression.of(design.features, design.blocks[EXPRESSION])
            design = replace(design, features=coexpression.applied_to(design.features))
    sizes = {name: own.stop - own.start for name, own in design.blocks.items()}
    risk_sets, prior = design.risk_sets, prior_of(method, sizes, design.outcome.events)
    used: dict[str, Array] = {
        name: quantile_table(name) for name in tables_needed(method, list(sizes))
    }
    coordinates = prior.coordinates(design, used, candidates, coexpression)
    if coordinates.of_large_effects:
        with atomic_write(f"{matrix}.large") as partial, partial.open("wb") as file:
            for part in coordinates.of_large_effects:
                part.tofile(file)
    with atomic_write(matrix) as partial:
        write_matrix(design, coordinates.directions, coordinates.by_patient, partial)
    rows = _kernel_rows(risk_sets)
    fused = risk_sets.plain and reads_once(len(design.outcome), len(terms))
    data: StanData = {
        "patients": len(design.outcome),
        "genes": design.feature_count,
        "covariates": design.covariates.shape[1],
        "rounded": 0,
        "tiling": tiling(len(terms)),
        "fused": int(fused and not coordinates.by_patient),  # whose forces need two passes
        "patient_columns": patient_columns(coordinates.by_patient),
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
        coexpression,
        candidates,
    )
