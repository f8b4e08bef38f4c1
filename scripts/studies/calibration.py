"""Simulation-based calibration: a truth from the prior has a uniform rank among the draws."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np

from bencox.arrays import Array, stream, stream_seed
from bencox.fitting.fit import Fit
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.sampling import candidates
from bencox.settings.analyses import PosteriorSettings
from bencox.settings.cohorts import ALL
from bencox.settings.models import Ben
from bencox.survival.risk_sets import RiskSets
from studies.short_fits import SHORT_CHAINS, Rows, divergent_share, fit_simulated
from studies.simulate import (
    as_cohort,
    draw_from_horseshoe,
    draw_from_prior,
    draw_from_scaled_prior,
    draw_large_effects,
    simulate_genes,
    standardised,
)

RANKED_DRAWS = 99
# The prior that makes the truth, and the one that is fitted.
CALIBRATED_MODELS = {
    "mixture": ("mixture", Ben()),
    "exact": ("exact", Ben(prior="exact")),
    "wrong": ("mixture", Ben(hyperprior_scale=15)),
}
RANKED_CHAIN = SHORT_CHAINS.only(PosteriorSettings, chains=1, draws=RANKED_DRAWS, thin=10)
SCALED, WITH_LARGE = Ben(hyperprior="scaled", large_effects=0), Ben(hyperprior="scaled")
WIDE_CHAIN = RANKED_CHAIN.only(PosteriorSettings, warmup=None, adapt_delta=None, thin=5)
WIDE_MODELS = {
    "scaled": (SCALED, WIDE_CHAIN),
    "wrong": (SCALED.only(Ben, hyperprior_scale=1.5), WIDE_CHAIN),
    # Two tiny steps to a trajectory, so the chain explores only the neighbourhood of its start.
    "stuck": (
        SCALED,
        WIDE_CHAIN.only(PosteriorSettings, adapt_delta=0.999, max_treedepth=1, thin=1),
    ),
}
HORSESHOE_MODELS = {
    "horseshoe": Ben(prior="horseshoe"),
    "wrong": Ben(prior="horseshoe", hyperprior_scale=1.5),
}
# Most truths from the prior have no large effect, so a prior that gives most of them some is
# tried too. These are the odds of the first in the truth, and in the fit.
OFTEN = 3.0
LARGE_MODELS = {"large_effects": (0.1, 0.1), "often": (OFTEN, OFTEN), "wrong": (OFTEN, 0.1)}
BLOCK_MODELS = {"two_blocks": SCALED, "wrong": WIDE_MODELS["wrong"][0]}


def rank_rows(fitted: Fit, hyperparameters: Array, quantities: dict[str, Array]) -> Rows:
    """Each of the further `quantities` is its true value, and then its draws."""
    draws = fitted.posteriors[ALL].draws.hyperparameters.items()
    pairs = zip(hyperparameters, draws, strict=True)
    quantities = {name: np.r_[true, chains[0]] for true, (name, chains) in pairs} | quantities
    for quantity, values in quantities.items():
        yield {
            "quantity": quantity,
            "rank": int((values[1:] < values[0]).sum()),
            "divergent": divergent_share(fitted),
        }


def _ranks(
    random: np.random.Generator,
    x: Array,
    truth: tuple[Array, Array],
    method: Ben,
    seed: int,
    sampler: PosteriorSettings,
    mutations: Array | None = None,
) -> Rows:
    """The truth's rank among the draws. Without ties or censoring, the likelihood is exact."""
    hyperparameters, beta = truth
    genes, x = x, x if mutations is None else np.hstack([x, mutations])
    order = np.argsort(np.argsort(np.log(random.exponential(size=len(x))) - x @ beta))
    cohort = as_cohort(genes, order + 1.0, np.ones(len(x), bool))
    if mutations is not None:
        names = [Gene(f"M{j + 1}") for j in range(mutations.shape[1])]
        block = Block("simulated", cohort.patients.ids, names, mutations, kind="mutation")
        blocks = cohort.patients.blocks | {"mutations": block}
        cohort = replace(cohort, patients=replace(cohort.patients, blocks=blocks))
    fitted = fit_simulated(cohort, method, seed, sampler)
    draws = fitted.posteriors[ALL].draws
    risk_sets, betas = RiskSets(cohort.outcome), np.vstack([beta, draws.beta[0]])
    quantities = {
        "first coefficient": betas[:, 0],
        "coefficients' norm": np.linalg.norm(betas, axis=1),
        "log likelihood": np.array([risk_sets.log_likelihood(x @ row)[0] for row in betas]),
    }
    if method.large_effects:
        quantities["largest coefficient"] = np.abs(betas).max(axis=1)
    return rank_rows(fitted, hyperparameters, quantities)


def calibration(seed: int, number: int) -> Rows:
    """Simulation-based calibration of the paper's hyperprior."""
    patients, genes = 60, 12
    x = standardised(
        simulate_genes(stream(seed, "fixed genes"), patients, genes, block=4), patients
    )
    for model, (truth_prior, method) in CALIBRATED_MODELS.items():
        random = stream(seed, "calibration", model, number)
        truth = draw_from_prior(random, genes, truth_prior)
        for row in _ranks(random, x, truth, method, stream_seed(seed, model, number), RANKED_CHAIN):
            yield {"model": model, **row}


def _wide_genes(seed: int, patients: int = 100, genes: int = 1000) -> Array:
    x = simulate_genes(stream(seed, "fixed genes"), patients, genes, 20, 0.4, 0.2)
    return standardised(x, patients)


def wide_calibration(seed: int, number: int) -> Rows:
    """The same for the scaled hyperprior, with ten times as many genes as patients."""
    x = _wide_genes(seed)
    genes = x.shape[1]
    for model, (method, sampler) in WIDE_MODELS.items():
        random = stream(seed, "wide calibration", model, number)
        truth = draw_from_scaled_prior(random, genes)
        for row in _ranks(random, x, truth, method, stream_seed(seed, model, number), sampler):
            yield {"model": model, **row}


def large_calibration(seed: int, number: int) -> Rows:
    """The same with large effects."""
    x = _wide_genes(seed)
    genes = x.shape[1]
    for model, (true_odds, fitted_odds) in LARGE_MODELS.items():
        random = stream(seed, "large calibration", model, number)
        hyperparameters, dense = draw_from_scaled_prior(random, genes)
        truth = hyperparameters, dense + draw_large_effects(random, x, true_odds)
        with patch.object(candidates, "FIRST", fitted_odds):
            rows = _ranks(
                random, x, truth, WITH_LARGE, stream_seed(seed, model, number), WIDE_CHAIN
            )
        yield from ({"model": model, **row} for row in rows)


def block_calibration(seed: int, number: int) -> Rows:
    """The same for expression and mutations, each with its own effect SD and share."""
    patients, genes, mutated_genes, fixed = 100, 300, 20, stream(seed, "fixed blocks")
    x = standardised(simulate_genes(fixed, patients, genes, 20, 0.4, 0.2), patients)
    # Each mutation goes with one gene's expression, so that the blocks compete.
    liability = x[:, :: genes // mutated_genes] + fixed.standard_normal((patients, mutated_genes))
    mutations = (liability > fixed.uniform(0.3, 1.5, mutated_genes)).astype(np.float32)
    per_mutation = np.sqrt(mutated_genes / mutations.var(axis=0, ddof=1).sum())
    for model, method in BLOCK_MODELS.items():
        random = stream(seed, "block calibration", model, number)
        first, second = (draw_from_scaled_prior(random, size) for size in (genes, mutated_genes))
        truth = np.r_[first[0], second[0]], np.r_[first[1], per_mutation * second[1]]
        chain_seed = stream_seed(seed, model, number)
        for row in _ranks(random, x, truth, method, chain_seed, WIDE_CHAIN, mutations):
            yield {"model": model, **row}


def horseshoe_calibration(seed: int, number: int) -> Rows:
    """The same for the horseshoe, with twice as many genes as patients."""
    patients, genes = 100, 200
    x = standardised(simulate_genes(stream(seed, "fixed genes"), patients, genes), patients)
    for model, method in HORSESHOE_MODELS.items():
        random = stream(seed, "horseshoe calibration", model, number)
        truth = draw_from_horseshoe(random, genes)
        for row in _ranks(random, x, truth, method, stream_seed(seed, model, number), WIDE_CHAIN):
            yield {"model": model, **row}
