"""A fit's merged chains, in a netCDF file that ArviZ opens."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import h5netcdf
import h5py
import numpy as np

from bencox.arrays import Array
from bencox.files import PathLike, whole

PENALTIES = ("lambda1", "lambda2")


@dataclass(frozen=True)
class Draws:
    terms: list[str]
    beta: Array  # chains x draws x terms, on the standardised scale
    penalties: dict[str, Array]  # those that were sampled
    statistics: dict[str, Array]  # chains x draws, or one value a chain


def merge_chains(
    chains: Sequence[Mapping[str, Array]], terms: list[str], learned: Iterable[int]
) -> Draws:
    beta = np.empty((len(chains), len(chains[0]["energy"]), len(terms)), np.float32)
    for number, chain in enumerate(chains):
        beta[number] = chain["beta"]
    rest = {
        name: np.stack([chain[name] for chain in chains]) for name in chains[0] if name != "beta"
    }
    rest["diverging"] = (rest["divergences"] > 0).astype(np.int8)
    both = rest.pop("penalties")
    return Draws(
        terms,
        beta,
        {PENALTIES[k]: both[..., k] for k, sampled in enumerate(learned) if sampled},
        rest,
    )


def save_draws(draws: Draws, path: PathLike) -> None:
    chains, length, terms = draws.beta.shape
    with whole(path) as partial, h5netcdf.File(partial, "w") as file:
        for name, variables in (("posterior", draws.penalties), ("sample_stats", draws.statistics)):
            group = file.create_group(name)
            group.dimensions = {"chain": chains, "draw": length}
            for dimension, size in (("chain", chains), ("draw", length)):
                group.create_variable(dimension, (dimension,), data=np.arange(size))
            for key, values in variables.items():
                if values.ndim == 2:
                    group.create_variable(key, ("chain", "draw"), data=values)
        file["sample_stats/diverging"].attrs["dtype"] = "bool"
        posterior = file["posterior"]
        posterior.dimensions["term"] = terms
        posterior.create_variable(
            "term", ("term",), h5py.string_dtype(), np.array(draws.terms, dtype=object)
        )
        posterior.create_variable("beta", ("chain", "draw", "term"), data=draws.beta)


def load_coefficients(path: PathLike) -> Array:
    """All chains' draws, as draws x terms."""
    with h5netcdf.File(path) as file:
        beta = file["posterior/beta"][...]
    return beta.reshape(-1, beta.shape[2])


def load_traces(path: PathLike, terms: Sequence[str]) -> dict[str, Array]:
    """Chains x draws, for the sampled penalties and these terms."""
    with h5netcdf.File(path) as file:
        posterior = file["posterior"]
        names = [name.decode() for name in posterior["term"][...]]
        traces = {name: posterior[name][...] for name in PENALTIES if name in posterior.variables}
        return traces | {
            term: posterior["beta"][:, :, names.index(term)] for term in terms if term in names
        }
