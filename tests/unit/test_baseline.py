"""The stored baseline: where its spans end, and how well its curve stands for Breslow's steps."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

import bencox
from bencox.arrays import DAYS_PER_YEAR, reaches
from bencox.fitting.baselines import baseline_hazards
from bencox.model.baseline import span_ends
from bencox.model.risk import predict_risks
from bencox.prepare.design import Design
from bencox.survival.outcome import Outcome
from bencox.survival.round_times import follow_up_bound, follow_up_in_words, supported_years
from helpers import CAUSES, OUTCOME, fit, simulated_table, table_cohort
from studies.simulate import simulate_outcome, true_risk


def baseline_of(eta, days, event, draws=1):
    design = Design(eta[:, None][:, :0], eta[:, None], Outcome(days, event), 0 * event)
    return baseline_hazards([design], np.ones((draws, 1)), np.ones(draws, int))[0]


@pytest.mark.parametrize("step", [1e-4, 1, 30.4375, 365.25])
def test_every_span_has_ten_events_and_ends_on_nobodys_day(step):
    random = np.random.default_rng(0)
    for _ in range(100):
        size, scale = random.integers(1, 800), 10 ** random.uniform(0, 4)
        days = np.ceil(random.exponential(scale, size) / step) * step
        times, events = np.unique(days, return_counts=True)
        ends = span_ends(times, events, follow_up_bound(days))
        assert (np.diff(ends, prepend=0) > 0).all() and ends[-1] >= days.max()
        assert np.bincount(np.searchsorted(ends, days), minlength=len(ends)).min() >= min(10, size)
        assert not np.isin(days, ends[:-1]).any()
        assert (days == ends[-1]).sum() not in range(1, 10)


def test_the_follow_up_bound_reaches_the_same_round_times():
    years = np.r_[np.arange(1, 41), 0.5, 1.5, 2.5] * DAYS_PER_YEAR
    for longest in [*np.random.default_rng(0).uniform(1, 15_000, 500), 3650, 3649, 1826.25]:
        bound = follow_up_bound(np.linspace(0, longest, 10))
        assert longest * 0.999 < bound < longest * 1.052
        assert (reaches(bound, years) == reaches(longest, years)).all()
    assert follow_up_in_words(follow_up_bound(np.full(10, 3652.5))) == "10 years"
    assert follow_up_in_words(follow_up_bound(np.linspace(0, 3500, 10))) == "under 9.8 years"


def test_a_horizon_is_supported_while_twenty_patients_are_followed():
    assert supported_years(np.linspace(0, 8.5, 200) * DAYS_PER_YEAR) == 7
    assert supported_years(np.r_[np.full(100, 300.0), 5000]) == 0.5
    assert supported_years(np.full(100, 1825.0)) == 5


def test_the_curve_meets_scikit_survivals_breslow_estimate(table, table_file):
    model, _ = fit(table_cohort(table_file), {"method": "cox", "ties": "breslow"})
    years = model.components[0].baselines[0].time[:-1] / DAYS_PER_YEAR
    x, y = table.loc[:, "<script>":], Surv.from_arrays(table["status"] == "dead", table["months"])
    curves = CoxPHSurvivalAnalysis().fit(x, y).predict_survival_function(x)
    expected = np.array([1 - curve(12 * years) for curve in curves])
    assert len(years) >= 5
    np.testing.assert_allclose(
        bencox.predict(model, table, years)["risk"], expected.ravel(), 0, 1e-4
    )


def test_events_recorded_by_the_year_count_in_that_year():
    random = np.random.default_rng(0)
    years = np.ceil(random.exponential(6, 500))
    baseline = baseline_of(np.zeros(500), years.clip(max=12) * DAYS_PER_YEAR, years <= 12)
    assert np.bincount(years.astype(int))[1:9].min() >= 13  # so each has a span of its own
    nelson_aalen = np.cumsum([(years == k).sum() / (years >= k).sum() for k in range(1, 9)])
    found = np.exp(baseline.log_cumulative(np.arange(1, 9) * DAYS_PER_YEAR))[:, 0]
    np.testing.assert_allclose(found, nelson_aalen, rtol=1e-3)


@pytest.mark.parametrize("patients", [30, 150])
def test_it_is_as_close_to_the_truth_as_the_steps_and_its_intervals_cover(patients):
    random, years = np.random.default_rng(0), np.array([0.1, 1, 2.3, 5, 7.7])
    truth = np.array([true_risk(np.zeros(1), own).item() for own in years])
    curves, steps, covered = [], [], []
    for _ in range(200):
        eta = random.standard_normal(patients)
        days, event = simulate_outcome(random, eta)
        drawn = baseline_of(eta, days, event, draws=400)
        lower, upper = np.quantile(
            -np.expm1(-np.exp(drawn.log_cumulative(years * DAYS_PER_YEAR))), [0.025, 0.975], axis=1
        )
        lower[years * DAYS_PER_YEAR < drawn.early_day] = 0
        covered.append((lower <= truth) & (truth <= upper))
        point = baseline_of(eta, days, event).log_cumulative(years * DAYS_PER_YEAR)[:, 0]
        curves.append(-np.expm1(-np.exp(point)))
        increments = event / ((days >= days[:, None]) @ np.exp(eta))
        steps.append(-np.expm1(-(days <= years[:, None] * DAYS_PER_YEAR).dot(increments)))
    assert np.mean((curves - truth) ** 2) < np.mean((steps - truth) ** 2)
    assert np.mean(covered, axis=0).min() >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 200)


def test_competing_causes_are_integrated_along_their_curves(tmp_path):
    simulated_table(300).to_csv(tmp_path / "patients.csv", index=False)
    cohort = table_cohort(tmp_path / "patients.csv", outcome=OUTCOME | {"causes": CAUSES})
    model, train = fit(cohort, {"method": "cox", "causes": {"cancer": {}, "other": {}}})
    patient, days = train.patients.take([7]), np.linspace(0, 4000, 40_001)
    found = predict_risks(model, patient, days[[8000, -1]], days[:0])
    cancer, other = (
        np.exp(part.baselines[0].log_cumulative(days)[:, 0] + found[part.cause].score)
        for part in model.components
    )
    incidence = cumulative_trapezoid(np.exp(-cancer - other), cancer, initial=0)
    np.testing.assert_allclose(found["cancer"].mean[0], incidence[[8000, -1]], atol=1e-4)
