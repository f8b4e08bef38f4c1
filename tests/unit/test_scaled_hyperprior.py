"""The scaled hyperprior's posterior, against importance sampling from its definition."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from bencox.prepare.design import Design
from bencox.sampling import prior_table
from bencox.sampling.directions import leading_directions
from bencox.sampling.laplace import LaplaceFit
from bencox.survival.outcome import Outcome
from stan_helpers import Fast, assert_same_posterior, design_of, quantiles, sample
from studies.simulate import simulate_genes, simulate_outcome

pytestmark = pytest.mark.xdist_group("stan")


def correlated_design(patients, genes, covariates=0):
    random = np.random.default_rng(0)
    x = simulate_genes(random, patients, genes + covariates, block=6, within=0.4, shared=0.3)
    x = x.astype(np.float32).astype(float)
    outcome = Outcome(*simulate_outcome(random, 0.8 * x[:, 0] + 0.5 * x[:, -1]))
    return Design(x[:, :genes], x[:, genes:], outcome, np.arange(patients) % 2)


def quantities(draws):
    return np.dstack([*draws.hyperparameters.values(), draws.beta])


@pytest.mark.parametrize("prior", ["mixture", "exact"])
def test_the_coefficients_have_unit_variance_at_every_share(prior):
    spline = prior_table.with_unit_variance(prior_table.tabulate(prior))
    scores, weights = np.polynomial.hermite_e.hermegauss(150)
    for shape in (-20, -2.1, 0, 1.3, 20):
        variance = np.average(quantiles(spline, scores, shape) ** 2, weights=weights)
        assert variance == pytest.approx(1, abs=1e-3)


@pytest.fixture(scope="module")
def importance_sample():
    """Ten patients, since with more the weights are too uneven to trust."""
    design, random, count = correlated_design(10, 30, 1), np.random.default_rng(1), 400_000
    effect_sd, share = random.exponential(0.5, (count, 1)), random.uniform(size=(count, 1))
    latent, shares = stats.expon.ppf((np.arange(4000) + 0.5) / 4000), np.linspace(0, 1, 201)
    mean_variance = [np.mean(latent / (own + (1 - own) * latent)) for own in shares]
    latent = random.exponential(size=(count, 30))
    variance = latent / (share + (1 - share) * latent) / np.interp(share, shares, mean_variance)
    total_variance = design.predictors[:, :30].var(axis=0, ddof=1).sum()
    beta = effect_sd * np.sqrt(variance / total_variance) * random.standard_normal((count, 30))
    proposals = np.c_[effect_sd, share, beta, 2.5 * random.standard_normal(count)]
    time, event, stratum = design.outcome.time, design.outcome.event, design.stratum
    at_risk = ((time >= time[:, None]) & (stratum == stratum[:, None]))[event]
    eta = proposals[:, 2:] @ design.predictors.T
    weights = special.softmax((eta[:, event] - np.log(np.exp(eta) @ at_risk.T)).sum(axis=1))
    assert 1 / (weights @ weights) > 20_000
    return design, proposals, weights


@pytest.mark.parametrize("engine", ["native", "cmdstan"])
def test_draws_match_importance_sampling_from_the_prior(tmp_path, importance_sample, engine):
    """There are more genes than directions, so the rotated bulk takes part."""
    design, proposals, weights = importance_sample
    problem = Fast(tmp_path, design, hyperprior="scaled", large_effects=0).problem
    assert 0 < problem.data["directions"] < 30
    draws = quantities(sample(problem, draws=30_000, engine=engine)).reshape(-1, 33)
    mean = weights @ proposals
    sd = np.sqrt(weights @ (proposals - mean) ** 2)
    error = np.sqrt(weights**2 @ (proposals - mean) ** 2 + sd**2 / 2000)
    assert (np.abs(draws.mean(axis=0) - mean) < 4.5 * error).all()
    assert np.mean(draws.std(axis=0) / sd) == pytest.approx(1, abs=0.04)


def test_the_engines_agree_on_a_wide_cohort_with_covariates(tmp_path):
    problem = Fast(
        tmp_path, correlated_design(120, 600, 2), hyperprior="scaled", large_effects=0
    ).problem
    native, cmdstan = (sample(problem, draws=1500, engine=own) for own in ("native", "cmdstan"))
    both = [quantities(native), quantities(cmdstan)]
    for own in both:  # or every gene would repeat the effect SD's own Monte Carlo error
        own[..., 2:-2] /= own[..., :1]
    assert_same_posterior(*both)
    # A wrong force would still give the right posterior, but only with tiny steps.
    assert native.statistics["n_steps"].mean() < 8
    assert native.statistics["refusals"].mean() < 0.25


def test_jumps_in_the_patients_space_keep_the_posterior(tmp_path, monkeypatch):
    """CmdStan makes none. So few genes make the stand-in poor, and leave much to put right."""
    monkeypatch.setattr("bencox.sampling.design_file.CACHED_CELLS", 0)
    design = correlated_design(45, 900, 2)
    entry = design.outcome.time * np.random.default_rng(1).uniform(0, 0.6, 45)
    design = replace(design, outcome=replace(design.outcome, entry=entry))
    problem = Fast(tmp_path, design, hyperprior="scaled", large_effects=0).problem
    native, cmdstan = (sample(problem, draws=3000, engine=own) for own in ("native", "cmdstan"))
    assert 0.5 < native.statistics["jumps"].mean() < 0.99
    both = [quantities(native), quantities(cmdstan)]
    for own in both:
        own[..., 2:-2] /= own[..., :1]
    # The patients' scores lie in the very directions that a jump moves.
    scores = [own.beta[..., :900] @ design.features.T for own in (native, cmdstan)]
    assert_same_posterior(*both)
    assert_same_posterior(*(own[..., :20] for own in scores))


def test_the_stan_gradient_is_that_of_its_density(tmp_path):
    fast = Fast(tmp_path, correlated_design(40, 50, 2), hyperprior="scaled", large_effects=0)
    point = np.random.default_rng(2).standard_normal(54)
    steps = 0.01 * np.eye(54)
    values, gradients = fast(np.vstack([point, point + steps, point - steps]))
    np.testing.assert_allclose(gradients[0], (values[1:55] - values[55:]) / 0.02, atol=5e-3)


def test_genes_that_say_nothing_give_back_the_hyperprior_whatever_their_number(tmp_path):
    for genes in (50, 2000):
        design = replace(design_of(30, genes), stratum=np.arange(30))  # nobody to compare with
        draws = sample(
            Fast(tmp_path, design, hyperprior="scaled", large_effects=0).problem, draws=2000
        )
        effect_sd, share = draws.hyperparameters.values()
        assert np.median(effect_sd) == pytest.approx(0.5 * np.log(2), rel=0.1)
        assert (share.mean(), share.var()) == pytest.approx((1 / 2, 1 / 12), rel=0.08)
        joint = np.linalg.norm(draws.beta * design.features.std(axis=0, ddof=1), axis=2) / effect_sd
        assert (joint**2).mean() == pytest.approx(1, abs=0.03)


def test_the_directions_are_orthonormal_and_the_first_is_the_most_informed():
    found = leading_directions(LaplaceFit(correlated_design(80, 300), 0.5))
    np.testing.assert_allclose(found.vectors @ found.vectors.T, np.eye(len(found.slope)), atol=1e-5)
    assert found.curvature.argmax() == 0
