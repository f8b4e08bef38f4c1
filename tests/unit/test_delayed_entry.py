"""Risk sets with delayed entry and Efron's ties, on simulated patients."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from bencox.fitting.design_warnings import design_warnings
from bencox.prepare.design import Design
from bencox.sampling.problem import make_problem
from bencox.settings.models import Ben
from bencox.survival.cox import fit_cox
from bencox.survival.outcome import Outcome
from stan_helpers import Fast, design_of, sample


def by_definition(design, eta):
    """The log partial likelihood and its gradient in eta, one event at a time."""
    time, event, entry = vars(design.outcome).values()
    value, gradient = 0.0, event.astype(float)
    for i in np.flatnonzero(event):
        at_risk = (design.stratum == design.stratum[i]) & (entry < time[i]) & (time >= time[i])
        tied = at_risk & event & (time == time[i])
        gone = tied[:i].sum() / tied.sum() if design.ties == "efron" else 0
        terms = (eta + np.log1p(-gone * tied))[at_risk]
        value += eta[i] - logsumexp(terms)
        gradient[at_risk] -= softmax(terms)
    return value, gradient


def truncated(ties, seed):
    design = design_of(120, seed, covariates=3, strata=3)
    entry = np.floor(design.outcome.time * np.random.default_rng(seed).random(120))
    outcome = replace(design.outcome, entry=entry)
    return replace(design, features=design.features[:, :0], outcome=outcome, ties=ties)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize("size", [0.3, 2, 20])
def test_python_and_the_kernel_follow_the_definition_at_any_spread(ties, size, tmp_path):
    design = truncated(ties, seed=int(size))
    points = size * np.random.default_rng(0).standard_normal((4, 3))
    values, gradients = Fast(tmp_path, design)(
        points,
        covariate_centre=[0] * 3,
        covariate_whitening=np.eye(3).tolist(),
        covariate_prior_sd=1e9,
    )
    for point, value, gradient in zip(points, values, gradients, strict=True):
        expected, residuals = by_definition(design, design.covariates @ point)
        ours = design.risk_sets.log_likelihood(design.covariates @ point)
        assert ours[0] == pytest.approx(expected)
        np.testing.assert_allclose(ours[1], residuals, atol=1e-9)
        assert value == pytest.approx(expected, rel=1e-5)
        np.testing.assert_allclose(gradient, residuals @ design.covariates, atol=2e-3)


def test_entry_before_every_event_is_the_plain_case():
    design = design_of(60, 2)
    early = replace(design, outcome=replace(design.outcome, entry=np.full(60, 0.5)))
    assert early.risk_sets.plain


def sequenced_cohort(random, patients=900):
    """Patients with a marker are biopsied later, and only those still alive then are seen. The
    marker has no effect, and the first gene has the coefficient 0.7."""
    genes, marker = random.standard_normal((patients, 5)), random.random(patients) < 0.5
    death = random.exponential(1000 * np.exp(-0.7 * genes[:, 0]))
    entry = random.uniform(0, np.where(marker, 1200, 100))
    end = entry + random.uniform(500, 3000, patients)
    seen = death > entry
    outcome = Outcome(np.minimum(death, end), death <= end, entry).take(seen)
    return Design(genes[seen], marker[seen, None] - 0.5, outcome, np.zeros(seen.sum(), int))


def test_the_posterior_covers_the_truth_and_ignoring_entry_does_not(tmp_path):
    random, truth, covered = np.random.default_rng(0), np.array([0.7, 0]), {True: [], False: []}
    for _ in range(20):
        design = sequenced_cohort(random)
        for with_entry, found in covered.items():
            outcome = design.outcome if with_entry else replace(design.outcome, entry=None)
            own, method = replace(design, outcome=outcome), Ben(hyperprior="scaled")
            problem = make_problem(own, list("abcdef"), method, tmp_path / "design.bin")
            draws = sample(problem, chains=1, warmup=100, draws=400).coefficients[:, [0, 5]]
            lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
            found.append((lower < truth) & (truth < upper))
    # A calibrated 95% interval misses more than four of twenty once in 400 tries.
    assert (np.sum(covered[True], axis=0) >= 16).all()
    assert np.sum(covered[False], axis=0)[1] <= 2


def grouped(span):
    """Times of mean 1 rounded up to multiples of `span`, with a true coefficient of 0.5."""
    random = np.random.default_rng(1)
    x = random.standard_normal((4000, 1))
    time = np.ceil(random.exponential(np.exp(-0.5 * x[:, 0])) / span)
    return Design(x[:, :0], x, Outcome(time, np.ones(4000, bool)), np.zeros(4000, int))


@pytest.mark.parametrize(("span", "warns"), [(0.01, False), (0.05, False), (0.15, True), (1, True)])
def test_ties_draw_a_warning_once_they_cost_breslow_several_percent(span, warns):
    design = grouped(span)
    efron = replace(design, ties="efron")
    first, second = (fit_cox(own.covariates, own.risk_sets)[0][0] for own in (design, efron))
    assert (first / second < 0.95) == warns
    assert any("`ties: efron`" in note for note in design_warnings(design)) == warns
    assert not design_warnings(efron)


def test_a_baseline_that_rests_on_late_or_few_entrants_draws_a_warning():
    design = sequenced_cohort(np.random.default_rng(2))
    time, event, entry = vars(design.outcome).values()

    def notes(time, entry):
        return " ".join(design_warnings(replace(design, outcome=Outcome(time, event, entry))))

    assert not notes(time, entry * (entry > 50))
    assert "entered after about 1.1 years" in notes(time + 400, entry * (entry > 50) + 400)
    early = np.arange(len(time)) < 5
    assert "rests on those few" in notes(np.where(early, 1e-3, time), np.where(early, 0, entry))
