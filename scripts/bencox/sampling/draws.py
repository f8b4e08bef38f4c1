"""A fit's merged chains. ArviZ builds their file, in its 0.23 form or its 1.x one."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import h5netcdf
import numpy as np

from bencox.arrays import Array
from bencox.files import PathLike, atomic_write
from bencox.inputs.expression import term_name
from bencox.sampling.problem import Problem
from bencox.sampling.request import STATE
from bencox.sampling.scaled_prior import LARGE_VARIANCE

IMPUTATION = "imputation"  # a column of the chains' table, and a statistic of each draw; from 1
LARGE = "large_terms"


@dataclass(frozen=True)
class Draws:
    terms: list[str]
    beta: Array  # chains x draws x terms, on the standardised scale
    hyperparameters: dict[str, Array]  # chains x draws
    statistics: dict[str, Array]  # chains x draws, or one value per chain
    large: Array | None = None  # chains x draws x slots: the terms with a large effect, or -1

    @property
    def coefficients(self) -> Array:
        """All chains' draws, as draws x terms."""
        return self.beta.reshape(-1, len(self.terms))

    @property
    def imputation(self) -> Array | None:
        """For each row of `coefficients`, if several were pooled."""
        numbers = self.statistics.get(IMPUTATION)
        return None if numbers is None else numbers.ravel()


def import_arviz() -> ModuleType:
    """On first use, since that takes seconds, and without 0.23's notice of its successor."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz
    return arviz


def merge_chains(chains: Sequence[dict[str, Array]], problem: Problem) -> Draws:
    """Each chain's `beta` becomes a view of the merged one, so that memory holds it once."""
    beta = np.empty((len(chains), len(chains[0]["energy"]), len(problem.terms)), np.float32)
    for number, chain in enumerate(chains):
        beta[number] = chain["beta"]
        chain["beta"] = beta[number]
    rest = {
        name: np.stack([chain[name] for chain in chains])
        for name in chains[0]
        if name != "beta" and not name.startswith(STATE)
    }
    rest["diverging"] = rest["divergences"] > 0
    by_block = zip(problem.prior.blocks, np.moveaxis(rest.pop(LARGE_VARIANCE), -1, 0), strict=False)
    rest |= {term_name(block, LARGE_VARIANCE): own for block, own in by_block}
    named, large = problem.prior.named_draws(rest.pop("hyperparameters")), rest.pop("large")
    return Draws(problem.terms, beta, named, rest, large if large.size else None)


def inference_data(draws: Draws) -> Any:
    """An InferenceData under ArviZ 0.23, and a DataTree under 1.x."""
    arviz = import_arviz()
    large = {} if draws.large is None else {LARGE: draws.large}
    groups = {
        "posterior": {**draws.hyperparameters, "beta": draws.beta, **large},
        "sample_stats": {name: own for name, own in draws.statistics.items() if own.ndim == 2},
    }
    labels = {"coords": {"term": draws.terms}, "dims": {"beta": ["term"], LARGE: ["slot"]}}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "More chains|Found chain dimension")  # than draws
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, **labels)
        return arviz.from_dict(groups, **labels)


def save_draws(draws: Draws, path: PathLike) -> None:
    # Compression, which only 0.23 has on by default, gains little on random numbers.
    options = {"compress": False} if import_arviz().__version__.startswith("0.") else {}
    with atomic_write(path) as partial:
        inference_data(draws).to_netcdf(str(partial), engine="h5netcdf", **options)


def load_draws(path: PathLike) -> Draws:
    with h5netcdf.File(path) as file:
        posterior, statistics = (
            {name: own[...] for name, own in file[group].variables.items()}
            for group in ("posterior", "sample_stats")
        )
    terms = [name.decode() for name in posterior["term"]]
    hyperparameters = {name: own for name, own in posterior.items() if own.ndim == 2}
    return Draws(terms, posterior["beta"], hyperparameters, statistics, posterior.get(LARGE))


def load_traces(path: PathLike, terms: Sequence[str]) -> dict[str, Array]:
    """Chains x draws, for the hyperparameters and these terms."""
    with h5netcdf.File(path) as file:
        posterior = file["posterior"]
        names = [name.decode() for name in posterior["term"][...]]
        traces = {name: own[...] for name, own in posterior.variables.items() if own.ndim == 2}
        return traces | {
            term: posterior["beta"][:, :, names.index(term)] for term in terms if term in names
        }
