"""A chain's draws, against a posterior that is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from bencox.errors import BencoxError
from bencox.fitting.likelihood import RiskSets
from bencox.sampling.chain import run_chain
from bencox.sampling.design_file import tiling
from bencox.studies.small_fits import SAMPLER, sample
from stan_helpers import Fast, design_of

pytestmark = pytest.mark.xdist_group("stan")


PRIOR = {"prior": "exact", "lambda1": 4, "lambda2": 9}


def posterior_on_a_grid(design):
    """The mean and SD of one gene's coefficient under PRIOR."""
    grid, risk_sets = np.linspace(-1.5, 1.5, 601), RiskSets(design.time, design.event)
    weights = special.softmax(
        [
            risk_sets.log_likelihood(design.genes[:, 0] * b)[0] - 4 * abs(b) - 9 * b**2 / 2
            for b in grid
        ]
    )
    return weights @ grid, np.sqrt(weights @ grid**2 - (weights @ grid) ** 2)


def test_draws_match_a_posterior_integrated_on_a_grid(binary):
    mean, sd = posterior_on_a_grid(design := design_of(60, 1))
    draws = sample(binary, design, 1, PRIOR, draws=5000)
    assert draws.beta.mean() == pytest.approx(mean, abs=0.008)
    assert draws.beta.std() == pytest.approx(sd, rel=0.05)
    assert not draws.statistics["diverging"].any()
    assert draws.statistics["refusals"].mean() < 0.001
    assert not np.array_equal(*draws.beta)


@pytest.mark.parametrize("factor", [0.5, -1])
def test_draws_are_right_even_if_the_rounded_copy_is_wrong(binary, tmp_path, factor):
    mean, sd = posterior_on_a_grid(design := design_of(60, 1))
    wrong_mean, wrong_sd = posterior_on_a_grid(replace(design, genes=factor * design.genes))
    assert abs(wrong_mean - mean) > 0.03 or wrong_sd > 1.2 * sd

    fast, (_, width, rows) = Fast(binary, tmp_path, design, **PRIOR), tiling(1)
    file = np.fromfile(fast.matrix, np.uint8)
    file.view(np.float32)[rows * width] *= factor  # the gene's unit, after one block of cells
    file.tofile(fast.matrix)
    draws = run_chain(binary, fast.data, fast.matrix, SAMPLER | {"seed": 1, "draws": 40_000}, 1)
    assert draws["refusals"].mean() > 0.05
    assert draws["beta"].mean() == pytest.approx(mean, abs=0.008)
    assert draws["beta"].std() == pytest.approx(sd, rel=0.05)


def test_jumps_between_the_regimes_keep_the_posterior(binary):
    """A wide hyperprior puts one gene at the precisions that otherwise take thousands."""
    design, scale = design_of(60, 1, size=30), 100
    risk_sets, grid = RiskSets(design.time, design.event), np.linspace(-0.04, 0.04, 801)
    fit = np.array([risk_sets.log_likelihood(design.genes[:, 0] * b)[0] for b in grid])
    nodes = stats.halfcauchy.ppf((np.arange(300) + 0.5) / 300, scale=scale)
    lambda1, lambda2 = np.meshgrid(nodes, nodes, indexing="ij")
    constant = np.sqrt(2 * np.pi / lambda2) * special.erfcx(lambda1 / np.sqrt(2 * lambda2))
    lasso, ridge = np.exp(-np.outer(nodes, abs(grid))), np.exp(-np.outer(nodes, grid**2 / 2))
    weights = (lasso * special.softmax(fit)) @ ridge.T / constant

    def precise_ridge(lambda1, lambda2):
        return (lambda2 > lambda1**2 / 2) & (lambda2 > np.exp(8))

    settings = {"prior": "exact", "hyperprior_scale": scale}
    draws = sample(binary, design, 1, settings, draws=30_000)
    assert draws.statistics["jumps"].sum() > 500
    assert precise_ridge(*draws.penalties.values()).mean() == pytest.approx(
        np.average(precise_ridge(lambda1, lambda2), weights=weights), rel=0.15
    )


def test_thinning_keeps_every_third_draw_of_the_same_chain(binary):
    every, thinned = (
        sample(binary, design_of(60, 5, covariates=1), 1, chains=1, draws=90 // thin, thin=thin)
        for thin in (1, 3)
    )
    np.testing.assert_array_equal(thinned.beta, every.beta[:, 2::3])
    assert every.statistics["gradients"] > every.statistics["n_steps"].sum()


def test_divergences_of_thinned_out_iterations_count(binary):
    every, thinned = (
        sample(
            binary, design_of(60, 5), 1, chains=1, draws=300 // thin, thin=thin, adapt_delta=0.02
        )
        for thin in (1, 3)
    )
    assert thinned.statistics["divergences"].sum() == every.statistics["diverging"].sum()
    assert every.statistics["diverging"].sum() > every.statistics["diverging"][:, 2::3].sum()


def test_a_cut_design_file_is_named(binary, tmp_path):
    fast = Fast(binary, tmp_path, design_of(60, 1))
    fast.matrix.write_bytes(fast.matrix.read_bytes()[:-4])
    with pytest.raises(BencoxError, match="Stan stopped in chain: .*design.bin .* wrong size"):
        run_chain(binary, fast.data, fast.matrix, SAMPLER | {"seed": 1}, 1)


def test_a_running_chain_reports_its_progress(binary, monkeypatch, capsys):
    monkeypatch.setattr("bencox.sampling.progress.SECONDS_BETWEEN_REPORTS", 0)
    sample(binary, design_of(60, 5), 1, chains=1)
    printed = capsys.readouterr()
    assert " of 700 (" in printed.err and printed.err.endswith(" left\n")
    assert printed.out == ""
