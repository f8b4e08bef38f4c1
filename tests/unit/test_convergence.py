import warnings

import numpy as np
import pytest

from bencox.sampling.chain import starting_point
from bencox.sampling.diagnostics import (
    chain_diagnostics,
    parameter_diagnostics,
    unbounded_penalties,
    verdict,
)
from bencox.sampling.draws import Draws, load_coefficients, save_draws
from bencox.sampling.effort import sampling_effort
from bencox.sampling.progress import describe_progress


@pytest.fixture
def draws():
    random = np.random.default_rng(0)
    statistics = {
        "energy": random.standard_normal((4, 1000)),
        "diverging": np.zeros((4, 1000), np.int8),
        **{name: np.zeros((4, 1000)) for name in ("divergences", "refusals", "jumps")},
        **dict.fromkeys(("step_size", "tree_depth"), np.ones((4, 1000))),
        **dict.fromkeys(("seconds", "gradients", "thin", "adapt_delta"), np.ones(4)),
    }
    penalties = {name: random.lognormal(size=(4, 1000)) for name in ("lambda1", "lambda2")}
    return Draws(
        ["a", "é"], random.standard_normal((4, 1000, 2)).astype(np.float32), penalties, statistics
    )


def problems(draws):
    found = verdict(parameter_diagnostics(draws), chain_diagnostics(draws, 10))
    assert found["converged"] == (not found["problems"])
    return " ".join(found["problems"])


def test_independent_draws_pass(draws):
    assert problems(draws) == ""


def test_a_chain_elsewhere_fails(draws):
    draws.penalties["lambda1"][0] *= 3
    assert "R-hat is not below 1.01 for 1 parameters (worst: lambda1" in problems(draws)


def test_an_undefined_value_fails(draws):
    draws.beta[..., 0] = 1
    assert "(worst: a, undefined)" in problems(draws)


@pytest.mark.parametrize(("divergent", "fails"), [(4, False), (5, True)])
def test_one_divergence_in_a_thousand_is_the_most(draws, divergent, fails):
    draws.statistics["divergences"][0, :divergent] = 1
    assert ("adapt_delta" in problems(draws)) == fails


def test_penalties_that_the_data_do_not_bound_get_their_own_advice(draws):
    assert "hyperprior_scale" in unbounded_penalties(
        draws, {"genes": 5000, "risk_sets": [[1] * 60]}
    )
    assert unbounded_penalties(draws, {"genes": 50, "risk_sets": [[1] * 60]}) is None


def test_the_draws_open_in_arviz_with_the_same_diagnostics(draws, tmp_path):
    save_draws(draws, tmp_path / "draws.nc")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # ArviZ announces its next version on import
        import arviz

        opened = arviz.from_netcdf(tmp_path / "draws.nc")
        theirs = arviz.summary(opened, round_to="none").loc[
            ["lambda1", "lambda2", "beta[a]", "beta[é]"]
        ]
    ours = parameter_diagnostics(draws, workers=1)
    np.testing.assert_allclose(
        ours[["rhat", "ess_bulk", "ess_tail"]], theirs[["r_hat", "ess_bulk", "ess_tail"]], rtol=1e-3
    )
    np.testing.assert_allclose(chain_diagnostics(draws, 10)["bfmi"], arviz.bfmi(opened), rtol=2e-3)
    np.testing.assert_array_equal(
        load_coefficients(tmp_path / "draws.nc"), draws.beta.reshape(-1, 2)
    )


def test_chains_start_in_both_regimes():
    data = {"genes": 440, "covariates": 0, "learned": [1, 1]}
    assert [np.sign(starting_point(data, 1, chain)[1]) for chain in (1, 2, 3, 4)] == [1, -1, 1, -1]


def test_progress_gives_the_time_left():
    line = describe_progress(600, 300, 1800, 120)
    assert line == "iteration 600 of 1,800 (sampling), about 4 min left"
    assert describe_progress(300, 300, 1800, 5).endswith("(warmup), about 25 s left")


def test_chains_lengthen_as_genes_outnumber_events():
    panel, transcriptome, few_events = (
        sampling_effort(genes, events) for genes, events in ((440, 882), (20000, 900), (4919, 63))
    )
    assert panel["thin"] == 1 < transcriptome["thin"] < few_events["thin"]
    assert few_events["adapt_delta"] > panel["adapt_delta"]
