"""The large effects' posterior, against an enumeration of which effects there are."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from bencox.prepare.design import Design
from bencox.prepare.modules import find_modules
from bencox.sampling.chain import last_state, run_chain
from bencox.settings.analyses import ChainSettings
from bencox.survival.cox import fit_cox
from bencox.survival.outcome import Outcome
from stan_helpers import Fast, assert_same_posterior, sample
from studies.simulate import simulate_genes, simulate_outcome, standardised

pytestmark = pytest.mark.xdist_group("stan")
OFTEN = 2.0  # prior odds of the first large effect, so that most draws have one


@pytest.fixture(autouse=True)
def often(monkeypatch):
    monkeypatch.setattr("bencox.sampling.candidates.FIRST", OFTEN)


def cohort(patients, genes, block, within):
    random = np.random.default_rng(2)
    x = standardised(simulate_genes(random, patients, genes + 1, block, within), patients)
    x = x.astype(np.float32).astype(float)
    x[:, -1] += 0.5 * x[:, 0]  # so that the covariate must give way too
    outcome = Outcome(*simulate_outcome(random, 0.7 * x[:, 0] - 0.5 * x[:, genes - 1]))
    return Design(x[:, :genes], x[:, genes:], outcome, np.arange(patients) % 2)


@pytest.fixture(scope="module")
def enumerated():
    """Six genes, five of which are a module, and two slots. Each set's evidence and mean
    coefficients are integrals over the prior, as its definition has it. Their importance sample is
    the posterior under a broad normal stand-in for the likelihood."""
    design, random, count = cohort(36, 6, 5, 0.7), np.random.default_rng(1), 20_000
    module = np.r_[np.ones(5), 0] / design.features[:, :5].sum(axis=1).std()
    candidates, chances = np.vstack([np.eye(6), module]), np.r_[np.full(6, 0.95 / 6), 0.05]
    slabs = np.minimum(0.35, 1 / np.abs(design.features @ candidates.T).max(axis=0))
    latent, shares = stats.expon.ppf((np.arange(4000) + 0.5) / 4000), np.linspace(0, 1, 201)
    mean_variance = [np.mean(latent / (own + (1 - own) * latent)) for own in shares]
    time, event, stratum = design.outcome.time, design.outcome.event, design.stratum
    at_risk = ((time >= time[:, None]) & (stratum == stratum[:, None]))[event]
    sets = [own for size in range(3) for own in itertools.combinations(range(7), size)]
    centre, covariance = fit_cox(design.predictors, design.risk_sets)
    stand_in, log_evidence, means = stats.multivariate_normal(centre, 1.3 * covariance), [], []
    for chosen in map(list, sets):
        effect_sd, share = random.exponential(0.5, (count, 1)), random.uniform(size=(count, 1))
        latent = random.exponential(size=(count, 6))
        variance = latent / (share + (1 - share) * latent) / np.interp(share, shares, mean_variance)
        own = np.c_[effect_sd**2 * variance / 6, np.full(count, 2.5**2)]
        large = np.pad((slabs[:, None] * candidates)[chosen], [(0, 0), (0, 1)])
        of_prior = own[:, :, None] * np.eye(7) + large.T @ large
        beta = np.sqrt(own) * random.standard_normal((count, 7))
        beta += random.standard_normal((count, len(chosen))) @ large
        precision = np.linalg.inv(of_prior + stand_in.cov)
        beta += np.einsum("dij,dj->di", of_prior @ precision, stand_in.rvs(count, random) - beta)
        eta = beta @ design.predictors.T
        log_weights = (eta[:, event] - np.log(np.exp(eta) @ at_risk.T)).sum(axis=1)
        log_weights += (np.linalg.slogdet(precision)[1] - precision @ centre @ centre) / 2
        log_weights -= stand_in.logpdf(beta)
        assert (special.softmax(log_weights) ** 2).sum() < 1 / 2500
        prior = [1, OFTEN, OFTEN * 0.6][len(chosen)] * math.factorial(len(chosen))
        log_evidence.append(special.logsumexp(log_weights) + np.log(prior * chances[chosen].prod()))
        means.append(special.softmax(log_weights) @ np.c_[effect_sd, beta])
    probability = special.softmax(log_evidence)
    of_genes = {}  # a draw does not say whether the module has an effect
    for chosen, own in zip(sets, probability, strict=True):
        genes = frozenset(chosen) - {6}
        of_genes[genes] = of_genes.get(genes, 0) + own
    return design, of_genes, probability @ np.array(means)


@pytest.mark.parametrize("fused", [False, True])
def test_draws_match_the_enumeration(tmp_path, monkeypatch, enumerated, fused):
    design, probabilities, means = enumerated
    if fused:
        monkeypatch.setattr("bencox.sampling.design_file.CACHED_CELLS", 0)
    problem = Fast(tmp_path, design, large_effects=2).problem
    assert problem.data["fused"] == fused and len(problem.candidates.modules) == 1
    draws = sample(problem, draws=40_000)
    pairs, counts = np.unique(np.sort(draws.large.reshape(-1, 2)), axis=0, return_counts=True)
    found = {
        frozenset(own) - {-1}: n / counts.sum()
        for own, n in zip(pairs.tolist(), counts, strict=True)
    }
    assert max(probabilities.values()) < 0.5, "many sets should matter"
    for genes, probability in probabilities.items():
        assert found[genes] == pytest.approx(probability, rel=0.06, abs=0.002)
    sampled = np.r_[draws.hyperparameters["effect_sd"].mean(), draws.coefficients.mean(axis=0)]
    assert sampled == pytest.approx(means, abs=0.012)


def test_jumps_keep_the_posterior_of_a_wide_cohort(tmp_path, monkeypatch):
    design = cohort(45, 900, 6, 0.4)
    entry = design.outcome.time * np.random.default_rng(1).uniform(0, 0.6, 45)
    design = replace(design, outcome=replace(design.outcome, entry=entry), ties="efron")
    both = []
    for cells in (10**9, 0):
        monkeypatch.setattr("bencox.sampling.design_file.CACHED_CELLS", cells)
        draws = sample(Fast(tmp_path, design, hyperprior="scaled").problem, draws=3000)
        assert bool(draws.statistics["jumps"].any()) == (not cells)
        scores = draws.beta @ design.predictors[:20].T
        both.append(np.dstack([*draws.hyperparameters.values(), (draws.large >= 0).sum(2), scores]))
    assert_same_posterior(*both)


def test_near_copies_take_turns(tmp_path):
    """Two genes correlated at 0.98 hold one effect, and the chain must pass it between them."""
    random = np.random.default_rng(0)
    x = simulate_genes(random, 300, 400)
    x[:, 1] = x[:, 0] + 0.2 * random.standard_normal(300)
    x = standardised(x, 300)
    eta = 0.4 * (x[:, 0] + x[:, 1]) + x @ random.normal(0, 0.03, 400)
    design = Design(x, np.zeros((300, 0)), Outcome(*simulate_outcome(random, eta)), np.zeros(300))
    large = sample(Fast(tmp_path, design, hyperprior="scaled").problem).large
    first, second = ((large == gene).any(axis=2) for gene in (0, 1))
    assert (first | second).mean() > 0.99
    share = first.mean()
    assert 0.02 < share < 0.98
    independent = 2 * share * (1 - share)
    assert (first[:, 1:] != first[:, :-1]).mean() > 0.4 * independent


def test_a_continued_chain_starts_with_its_large_effects(tmp_path):
    problem = Fast(tmp_path, cohort(200, 30, 5, 0.5), hyperprior="scaled").problem
    settings = ChainSettings(draws=50, seed=1)
    chain = run_chain(problem, settings, "all", 1)
    state = last_state(chain)
    assert 0 in state.large[::2] - len(problem.candidates.modules)
    more = run_chain(problem, settings, "all", 1, resume=(1, state))
    assert abs(more["lp"][:5].mean() - chain["lp"].mean()) < 3 * chain["lp"].std()


@pytest.mark.parametrize("seed", range(5))
def test_modules_are_the_simulated_ones_in_any_order_of_the_genes(seed):
    random = np.random.default_rng(seed)
    x = np.hstack([simulate_genes(random, 300, 40, 10, 0.6), random.standard_normal((300, 60))])
    x[:, 3] *= -1
    order = random.permutation(100)
    modules = find_modules(x[:, order])[:, np.argsort(order)]
    assert (
        sorted(np.flatnonzero(own).tolist() for own in modules)
        == np.arange(40).reshape(4, 10).tolist()
    )
    assert (x @ modules.T).std(axis=0) == pytest.approx(1, abs=1e-5)
    assert modules[:, 3] @ modules[:, 4] < 0
