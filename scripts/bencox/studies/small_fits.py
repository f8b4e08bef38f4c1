"""Many small fits in one process, through the code that the workflow's rules use."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.fitting.fit import assemble, component_from_draws, fit_point_estimate
from bencox.fitting.likelihood import Design
from bencox.model.fitted import Model
from bencox.prepare.gene_filter import GeneScaling
from bencox.prepare.predictors import prepare
from bencox.sampling.chain import run_chain
from bencox.sampling.design_file import write_matrix
from bencox.sampling.draws import Draws, merge_chains
from bencox.sampling.prior import tabulate
from bencox.sampling.stan_data import stan_data

GENES_ONLY = {"cause": "all", "genes": True, "covariates": {}, "strata": {}}
SAMPLER = {
    "chains": 2,
    "warmup": 200,
    "draws": 500,
    "thin": 1,
    "adapt_delta": 0.8,
    "max_treedepth": 10,
}
spline_of = cache(tabulate)


def sample(
    binary: Path, design: Design, seed: int, prior: dict[str, Any] | None = None, **sampler: Any
) -> Draws:
    settings, sampler = (
        {"prior": "mixture", "hyperprior_scale": 5, **(prior or {})},
        {
            **SAMPLER,
            **sampler,
            "seed": seed,
        },
    )
    data = stan_data(design, settings, spline_of(settings["prior"]))
    with tempfile.TemporaryDirectory() as scratch:
        write_matrix(design, matrix := Path(scratch, "design.bin"))
        chains = [
            run_chain(binary, data, matrix, sampler, number + 1)
            for number in range(sampler["chains"])
        ]
    return merge_chains(
        chains, [str(k) for k in range(data["genes"] + data["covariates"])], data["learned"]
    )


def fit_simulated(binary: Path, train: Cohort, method: str, seed: int) -> tuple[Model, float]:
    """A model of genes that are standardised already, and its share of divergent draws."""
    genes = train.patients.expression.genes
    predictors, design = prepare(
        train, GeneScaling(genes, np.zeros(len(genes)), np.ones(len(genes))), GENES_ONLY
    )
    settings = {"method": method, "seed": seed, "l1_ratio": 0.5}
    if method != "ben":
        return (
            assemble(
                method,
                [fit_point_estimate("all", predictors, design, settings)],
                train,
                settings,
                None,
            ),
            np.nan,
        )
    draws = sample(binary, design, seed)
    beta = draws.beta.reshape(-1, len(genes))
    part = component_from_draws("all", predictors, design, beta, len(beta))
    return assemble(method, [part], train, settings, True), float(
        draws.statistics["diverging"].mean()
    )


def standardised(x: Array, training_rows: int) -> Array:
    return (x - x[:training_rows].mean(axis=0)) / x[:training_rows].std(axis=0, ddof=1)
