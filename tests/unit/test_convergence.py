from dataclasses import replace

import numpy as np
import pytest

from bencox.sampling.diagnostics import chain_diagnostics, judge, parameter_diagnostics, verdict
from bencox.sampling.draws import (
    Draws,
    import_arviz,
    load_draws,
    load_traces,
    save_draws,
)
from bencox.sampling.effort import sampling_effort
from bencox.sampling.priors import prior_of
from bencox.sampling.progress import describe_progress
from bencox.settings.models import Ben


@pytest.fixture
def draws():
    random = np.random.default_rng(0)
    statistics = {
        "energy": random.standard_normal((4, 1000)),
        "diverging": np.zeros((4, 1000), bool),
        **{name: np.zeros((4, 1000)) for name in ("divergences", "refusals", "jumps")},
        **dict.fromkeys(("step_size", "tree_depth"), np.ones((4, 1000))),
        **dict.fromkeys(
            ("seconds", "gradients", "thin", "adapt_delta", "max_treedepth"), np.ones(4)
        ),
        **dict.fromkeys(("warmup", "continuations"), np.zeros(4)),
    }
    penalties = {name: random.lognormal(size=(4, 1000)) for name in ("lambda1", "lambda2")}
    return Draws(
        ["a", "é"], random.standard_normal((4, 1000, 2)).astype(np.float32), penalties, statistics
    )


def test_chains_that_disagree_on_a_large_effect_name_it(draws):
    large, prior = np.full((4, 1000, 2), -1), prior_of(Ben(hyperprior="scaled"), {"expression": 2})
    large[:, :900, 1] = 1
    draws.beta[3] += 1
    assert judge(replace(draws, large=large), prior).verdict.problems[0].startswith("R-hat")
    large[3] = -1
    cause = judge(replace(draws, large=large), prior).verdict.problems[0]
    assert "whether é has a large effect: set `large_effects: 0`" in cause


def problems(draws):
    found = verdict(parameter_diagnostics(draws), chain_diagnostics(draws))
    assert found.converged == (not found.problems)
    return " ".join(found.problems)


def test_independent_draws_pass(draws):
    assert problems(draws) == ""


def test_a_chain_elsewhere_fails(draws):
    draws.hyperparameters["lambda1"][0] *= 3
    assert "R-hat is not below 1.01 for 1 parameters (worst: lambda1" in problems(draws)


def test_an_undefined_value_fails(draws):
    draws.beta[..., 0] = 1
    assert "(worst: a, undefined)" in problems(draws)


@pytest.mark.parametrize(("divergent", "fails"), [(4, False), (5, True)])
def test_one_divergence_in_a_thousand_is_the_most(draws, divergent, fails):
    draws.statistics["divergences"][0, :divergent] = 1
    assert ("adapt_delta" in problems(draws)) == fails


def test_penalties_that_the_data_do_not_bound_get_their_own_advice(draws):
    assert "ben_auto" in prior_of(Ben(), 5000, 60).why_hard_to_sample(draws.hyperparameters)
    assert prior_of(Ben(), 50, 60).why_hard_to_sample(draws.hyperparameters) is None


def test_the_draws_open_in_arviz_with_the_same_diagnostics(draws, tmp_path):
    save_draws(draws, tmp_path / "draws.nc")
    arviz, ours = import_arviz(), parameter_diagnostics(draws)
    opened = arviz.from_netcdf(tmp_path / "draws.nc")
    assert opened.posterior["term"].to_numpy().tolist() == ["a", "é"]
    assert opened.sample_stats["diverging"].dtype == bool
    for column, theirs in (("rhat", arviz.rhat(opened)), ("ess_bulk", arviz.ess(opened))):
        expected = np.hstack([theirs[name] for name in ("lambda1", "lambda2", "beta")])
        np.testing.assert_allclose(ours[column], expected, rtol=1e-3)
    np.testing.assert_array_equal(
        load_draws(tmp_path / "draws.nc").coefficients, draws.coefficients
    )
    assert list(load_traces(tmp_path / "draws.nc", ["é"])) == ["lambda1", "lambda2", "é"]


def test_the_worst_figures_are_arvizs_own(draws, monkeypatch):
    monkeypatch.setattr(import_arviz(), "rhat", lambda *_, **__: 1.5)
    assert "R-hat is not below 1.01" in problems(draws) and "1.5)" in problems(draws)


def test_chains_start_in_both_regimes():
    prior, random = prior_of(Ben(), 440), np.random.default_rng(0)
    assert [np.sign(prior.starting_values(random, k)[1]) for k in (1, 2, 3, 4)] == [1, -1, 1, -1]


def test_progress_gives_the_time_left():
    assert describe_progress(600, 1800, 120) == "iteration 600 of 1,800, about 4 min left"
    assert describe_progress(300, 1800, 5).endswith("about 25 s left")


def test_chains_lengthen_as_genes_outnumber_events():
    panel, transcriptome, few_events = (
        sampling_effort(genes, events) for genes, events in ((440, 882), (20000, 900), (4919, 63))
    )
    assert panel.thin == 1 < transcriptome.thin < few_events.thin
    assert few_events.adapt_delta > panel.adapt_delta
