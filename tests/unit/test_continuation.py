"""Chains that miss the gate go on by themselves."""

import numpy as np
import pytest

from bencox.sampling.chain import no_progress, run_chain
from bencox.sampling.continuation import converge
from bencox.settings.analyses import DEFAULT_LENGTHS, ConvergenceSettings, Lengths
from stan_helpers import Fast, design_of

pytestmark = pytest.mark.xdist_group("stan")


def posterior(problem, workers=1, **changes):
    settings = ConvergenceSettings(**{"warmup": 100, "draws": 60, "seed": 1, **changes})
    chains = [run_chain(problem, settings, "all", number) for number in (1, 2, 3, 4)]
    return converge(chains, problem, settings, "all", [no_progress] * 4, workers)


@pytest.mark.parametrize(
    ("engine", "hyperprior"),
    [("native", "scaled"), ("native", "half_cauchy"), ("cmdstan", "scaled")],
)
def test_short_chains_go_on_until_they_pass_and_do_so_reproducibly(tmp_path, engine, hyperprior):
    prior = {"hyperprior": hyperprior} | ({"large_effects": 0} if engine == "cmdstan" else {})
    problem = Fast(tmp_path, design_of(90, 6, covariates=1), **prior).problem
    stopped = posterior(problem, engine=engine, continuations=0)
    first, second = (posterior(problem, n, engine=engine, continuations=8) for n in (1, 2))
    assert not stopped.verdict.converged and first.verdict.converged
    assert "sampler.continuations" in " ".join(stopped.verdict.problems)
    assert first.chains["continuations"].between(1, 7).all()
    assert (first.chains["gradients"] > stopped.chains["gradients"]).all()
    np.testing.assert_array_equal(first.draws.beta, second.draws.beta)
    assert len(np.unique(first.draws.beta[0, :, 0])) > first.draws.beta.shape[1] / 2


def test_the_limit_holds_and_earlier_draws_are_kept(tmp_path):
    problem = Fast(tmp_path, design_of(90, 6), hyperprior="scaled").problem
    stopped, limited = (posterior(problem, draws=10, continuations=n) for n in (0, 2))
    assert not limited.verdict.converged and (limited.chains["draws"] == 40).all()
    np.testing.assert_array_equal(limited.draws.beta[:, :10], stopped.draws.beta)


def test_long_chains_are_thinned_as_they_go_on(tmp_path, monkeypatch):
    problem = Fast(tmp_path, design_of(90, 6), hyperprior="scaled").problem
    whole = posterior(problem, draws=20, continuations=1)
    monkeypatch.setitem(DEFAULT_LENGTHS, ("scaled", "native"), Lengths(100, 30))
    thinned = posterior(problem, draws=20, continuations=1)
    np.testing.assert_array_equal(thinned.draws.beta, whole.draws.beta[:, 1::2])
    np.testing.assert_array_equal(thinned.draws.large, whole.draws.large[:, 1::2])
    assert thinned.chains["refusals"].tolist() == whole.chains["refusals"].tolist()
    assert (thinned.chains["thin"] == 2).all()


def test_chains_that_diverge_go_on_with_smaller_steps(tmp_path):
    problem = Fast(tmp_path, design_of(60, 5, covariates=1)).problem
    stopped, continued = (posterior(problem, adapt_delta=0.1, continuations=n) for n in (0, 1))
    assert stopped.chains["divergences"].sum() > continued.chains["divergences"].sum()
    np.testing.assert_allclose(continued.chains["step_size"], stopped.chains["step_size"] / 2, 1e-5)
