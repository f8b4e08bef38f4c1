"""Blocks' own penalties and the horseshoe, against their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, special, stats

from bencox.errors import CannotFit
from bencox.sampling import prior_table
from bencox.sampling.priors import prior_of, symbol_of
from bencox.settings.models import Ben, BenModel
from bencox.survival.outcome import Outcome
from stan_helpers import Fast, design_of, quantiles, sample
from studies.simulate import simulate_genes, simulate_outcome

pytestmark = pytest.mark.xdist_group("stan")
MIXED = {"prior": {"mutations": "horseshoe"}, "large_effects": 0}


def two_blocks(patients, genes, mutated, covariates=0, effect=0.8):
    """The first mutation has the effect, and the genes have none."""
    random = np.random.default_rng(0)
    mutations = random.random((patients, mutated)) < 0.3
    x = np.c_[simulate_genes(random, patients, genes), mutations - mutations.mean(axis=0)]
    return replace(
        design_of(patients, 1, covariates),
        features=x.astype(np.float32),
        outcome=Outcome(*simulate_outcome(random, effect * x[:, genes])),
        block_sizes={"expression": genes, "mutations": mutated},
    )


@pytest.mark.parametrize("share", [1e-4, 0.02, 0.7])
def test_the_horseshoes_quantiles_are_those_of_its_definition(share):
    ratio = share / (1 - share)  # tau over c
    table, shape = prior_table.tabulate("horseshoe"), 2 * np.log(ratio)
    scores = np.array([0.1, 1, 2, 3, 4, 6])
    for score, size in zip(scores, quantiles(table, scores, shape), strict=True):

        def beyond(log_scale, size=size):
            precision = 1 + (ratio * np.exp(log_scale)) ** -2
            return special.ndtr(-size * np.sqrt(precision)) / np.cosh(log_scale) / np.pi

        tail = integrate.quad(beyond, -25, 45, points=range(-5, 20), epsabs=0, limit=200)[0]
        assert stats.norm.isf(tail) == pytest.approx(score, abs=1e-3)
    # Its variance is c^2 times the share of large effects.
    unit = quantiles(prior_table.with_unit_variance(table), scores, shape)
    np.testing.assert_allclose(unit, quantiles(table, scores, shape) / np.sqrt(share), rtol=1e-3)


@pytest.fixture(scope="module")
def importance_sample():
    """An elastic net on 12 genes and a horseshoe on 4 mutations, for ten patients."""
    design, random, count = two_blocks(10, 12, 4, 1), np.random.default_rng(1), 400_000
    gene_sd, mutation_sd = random.exponential(0.5, (2, count, 1))
    share, large = random.uniform(size=(count, 1)), 0.5 * 8 ** random.uniform(size=(count, 1))
    latent, shares = stats.expon.ppf((np.arange(4000) + 0.5) / 4000), np.linspace(0, 1, 201)
    mean_variance = [np.mean(latent / (own + (1 - own) * latent)) for own in shares]
    latent = random.exponential(size=(count, 12))
    of_genes = latent / (share + (1 - share) * latent) / np.interp(share, shares, mean_variance)
    local = large / (4 - large) * random.standard_cauchy((count, 4))
    of_mutations = local**2 / (1 + local**2) / (large / 4)
    spread = design.features.var(axis=0, ddof=1)
    sd = np.c_[
        gene_sd * np.sqrt(of_genes / spread[:12].sum()),
        mutation_sd * np.sqrt(of_mutations / spread[12:].sum()),
        np.full(count, 2.5),
    ]
    beta = sd * random.standard_normal(sd.shape)
    time, event = design.outcome.time, design.outcome.event
    eta, at_risk = beta @ design.predictors.T, (time >= time[:, None])[event]
    weights = special.softmax((eta[:, event] - np.log(np.exp(eta) @ at_risk.T)).sum(axis=1))
    assert 1 / (weights @ weights) > 20_000
    return design, np.c_[gene_sd, share, mutation_sd, large, beta], weights


@pytest.mark.parametrize("engine", ["native", "cmdstan"])
def test_two_blocks_match_importance_sampling_from_the_prior(tmp_path, importance_sample, engine):
    design, proposals, weights = importance_sample
    found = sample(Fast(tmp_path, design, **MIXED).problem, draws=3000, engine=engine)
    assert list(found.hyperparameters)[2:] == ["mutations:effect_sd", "mutations:large_effects"]
    draws = np.dstack([*found.hyperparameters.values(), found.beta]).reshape(-1, 21)
    mean = weights @ proposals
    sd = np.sqrt(weights @ (proposals - mean) ** 2)
    error = np.sqrt(weights**2 @ (proposals - mean) ** 2 + sd**2 / 2000)
    assert (np.abs(draws.mean(axis=0) - mean) < 4.5 * error).all()
    assert np.mean(draws.std(axis=0) / sd) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("settings", [MIXED, {"hyperprior": "scaled"}])
def test_the_gradient_with_blocks_is_that_of_the_density(tmp_path, settings):
    fast = Fast(tmp_path, two_blocks(40, 30, 6, 2), **settings)
    point, steps = np.random.default_rng(2).standard_normal(42), 0.01 * np.eye(42)
    values, gradients = fast(np.vstack([point, point + steps, point - steps]))
    np.testing.assert_allclose(gradients[0], (values[1:43] - values[43:]) / 0.02, atol=5e-3)


def test_a_useless_block_shrinks_away_and_a_useful_one_does_not(tmp_path):
    design = two_blocks(600, 200, 10, 2, effect=1.2)
    draws = sample(Fast(tmp_path, design, hyperprior="scaled", large_effects=0).problem)
    assert np.median(draws.hyperparameters["effect_sd"]) < 0.2
    lower, upper = np.quantile(draws.hyperparameters["mutations:effect_sd"], [0.025, 0.975])
    true_sd = 1.2 * design.features[:, 200].std()
    assert np.median(draws.hyperparameters["effect_sd"]) < lower < true_sd < upper
    # A wrong force would still give the right posterior, but only with tiny steps.
    assert draws.statistics["n_steps"].mean() < 12


def test_blocks_and_the_horseshoe_take_the_scaled_hyperprior():
    assert BenModel().hyperprior == BenModel(blocks="expression").hyperprior == "half_cauchy"
    for given in ({"prior": "horseshoe"}, {"blocks": ["expression", "cna"]}, {"blocks": True}):
        assert (BenModel(**given).hyperprior, BenModel(**given).hyperprior_scale) == ("scaled", 0.5)
    with pytest.raises(ValueError, match="need `hyperprior: scaled`"):
        Ben(prior="horseshoe", hyperprior="half_cauchy")
    with pytest.raises(CannotFit, match="only under the scaled hyperprior"):
        prior_of(Ben(), {"expression": 5, "cna": 5})
    assert symbol_of("cna:effect_sd") == "Effect SD, cna"
    assert symbol_of("cna:TP53") is None
