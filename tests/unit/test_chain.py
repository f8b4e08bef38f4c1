"""A chain's draws, against a posterior that is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from bencox.errors import BencoxError
from bencox.sampling.chain import run_chain
from bencox.sampling.design_file import tiling
from bencox.sampling.progress import ChainProgress
from bencox.settings.analyses import ChainSettings
from stan_helpers import Fast, assert_same_posterior, design_of, sample

pytestmark = pytest.mark.xdist_group("stan")


PRIOR = {"prior": "exact", "lambda1": 4, "lambda2": 9}


ENGINES = pytest.mark.parametrize("engine", ["native", "cmdstan"])


def posterior_on_a_grid(design):
    """The mean and SD of one gene's coefficient under PRIOR."""
    grid, risk_sets = np.linspace(-1.5, 1.5, 601), design.risk_sets
    weights = special.softmax(
        [
            risk_sets.log_likelihood(design.features[:, 0] * b)[0] - 4 * abs(b) - 9 * b**2 / 2
            for b in grid
        ]
    )
    return weights @ grid, np.sqrt(weights @ grid**2 - (weights @ grid) ** 2)


@ENGINES
def test_draws_match_a_posterior_integrated_on_a_grid(tmp_path, engine):
    mean, sd = posterior_on_a_grid(design := design_of(60, 1))
    draws = sample(Fast(tmp_path, design, **PRIOR).problem, draws=5000, engine=engine)
    assert draws.beta.mean() == pytest.approx(mean, abs=0.008)
    assert draws.beta.std() == pytest.approx(sd, rel=0.05)
    assert not draws.statistics["diverging"].any()
    assert draws.statistics["refusals"].mean() < 0.001
    assert not np.array_equal(*draws.beta)


@pytest.mark.parametrize("factor", [0.5, -1])
def test_draws_are_right_even_if_the_rounded_copy_is_wrong(tmp_path, factor):
    mean, sd = posterior_on_a_grid(design := design_of(60, 1))
    wrong_mean, wrong_sd = posterior_on_a_grid(replace(design, features=factor * design.features))
    assert abs(wrong_mean - mean) > 0.03 or wrong_sd > 1.2 * sd

    fast, (_, width, rows) = Fast(tmp_path, design, **PRIOR), tiling(1)
    file = np.fromfile(fast.problem.matrix, np.uint8)
    file.view(np.float32)[rows * width] *= factor  # the gene's unit, after one block of cells
    file.tofile(fast.problem.matrix)
    draws = sample(fast.problem, chains=1, draws=40_000)
    assert draws.statistics["refusals"].mean() > 0.05
    assert draws.beta.mean() == pytest.approx(mean, abs=0.008)
    assert draws.beta.std() == pytest.approx(sd, rel=0.05)


def test_jumps_between_the_regimes_keep_the_posterior(tmp_path):
    """A wide hyperprior puts one gene at the precisions that otherwise take thousands."""
    design, scale = design_of(60, 1, size=30), 100
    risk_sets, grid = design.risk_sets, np.linspace(-0.04, 0.04, 801)
    fit = np.array([risk_sets.log_likelihood(design.features[:, 0] * b)[0] for b in grid])
    nodes = stats.halfcauchy.ppf((np.arange(300) + 0.5) / 300, scale=scale)
    lambda1, lambda2 = np.meshgrid(nodes, nodes, indexing="ij")
    constant = np.sqrt(2 * np.pi / lambda2) * special.erfcx(lambda1 / np.sqrt(2 * lambda2))
    lasso, ridge = np.exp(-np.outer(nodes, abs(grid))), np.exp(-np.outer(nodes, grid**2 / 2))
    weights = (lasso * special.softmax(fit)) @ ridge.T / constant

    def precise_ridge(lambda1, lambda2):
        return (lambda2 > lambda1**2 / 2) & (lambda2 > np.exp(8))

    settings = {"prior": "exact", "hyperprior_scale": scale}
    draws = sample(Fast(tmp_path, design, **settings).problem, draws=30_000)
    assert draws.statistics["jumps"].sum() > 500
    assert precise_ridge(*draws.hyperparameters.values()).mean() == pytest.approx(
        np.average(precise_ridge(lambda1, lambda2), weights=weights), rel=0.15
    )


@ENGINES
def test_thinning_keeps_every_third_draw_and_every_divergence(tmp_path, engine):
    problem = Fast(tmp_path, design_of(60, 5, covariates=1)).problem
    every, thinned = (
        sample(problem, chains=1, draws=300 // thin, thin=thin, adapt_delta=0.1, engine=engine)
        for thin in (1, 3)
    )
    np.testing.assert_array_equal(thinned.beta, every.beta[:, 2::3])
    assert every.statistics["gradients"] > every.statistics["n_steps"].sum()
    assert thinned.statistics["divergences"].sum() == every.statistics["diverging"].sum()
    assert every.statistics["diverging"].sum() > every.statistics["diverging"][:, 2::3].sum()


@ENGINES
def test_a_cut_design_file_is_named(tmp_path, engine):
    problem = Fast(tmp_path, design_of(60, 1)).problem
    problem.matrix.write_bytes(problem.matrix.read_bytes()[:-4])
    with pytest.raises(
        BencoxError, match="(?s)Stan stopped in chain 1: .*design.bin .* wrong size"
    ):
        sample(problem, engine=engine)


def test_a_running_chain_reports_its_progress(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("bencox.sampling.progress.SECONDS_BETWEEN_REPORTS", 0)
    problem = Fast(tmp_path, design_of(60, 5)).problem
    run_chain(problem, ChainSettings(draws=400), "all", 1, on_progress=ChainProgress("chain"))
    printed = capsys.readouterr()
    assert "chain: iteration 10 of 700, about" in printed.err and printed.out == ""


def test_the_engines_agree_on_a_wide_cohort_where_jumps_occur(tmp_path):
    problem = Fast(tmp_path, design_of(150, 500, size=3), hyperprior_scale=50).problem
    native, cmdstan = (sample(problem, draws=2000, engine=own) for own in ("native", "cmdstan"))
    assert native.statistics["jumps"].sum() >= 20

    def quantities(draws):
        lambda1, lambda2 = draws.hyperparameters.values()
        # In units of the prior's scale, or every gene would repeat that scale's Monte Carlo error.
        precision = lambda1**2 / 2 + lambda2
        scaled = draws.beta * np.sqrt(precision)[..., None]
        return np.dstack([np.log(precision), np.log(lambda1**2 / lambda2), scaled])

    assert_same_posterior(quantities(native), quantities(cmdstan))
