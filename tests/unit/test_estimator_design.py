"""BenCox takes a study's design: entry, ties, periods, interactions and missing covariates."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import KFold, cross_validate
from sksurv.util import Surv

from bencox import BenCox, BencoxError, BencoxWarning
from helpers import simulated_table

pytestmark = pytest.mark.filterwarnings("ignore:BenCox did not converge:bencox.BencoxWarning")
TABLE = simulated_table().set_index("patient_id")
X = TABLE.drop(columns=["months", "status", "cause", "size", "site"])
Y = Surv.from_arrays(TABLE["status"] == "dead", TABLE["months"])
ENTRY = TABLE["months"] * np.random.default_rng(0).uniform(-0.4, 0.6, len(X)).clip(0)
SHORT = {
    "covariates": ["age", "er"],
    **{"chains": 2, "draws": 100, "continuations": 0},
    **{"random_state": 1, "verbose": False, "time_unit": "months"},
}


@pytest.fixture(scope="module")
def model():
    design = {"ties": "efron", "periods": [60], "interactions": [["age", "er"]]}
    return BenCox(**SHORT, **design).fit(X, Y, entry=ENTRY)


def test_the_design_reaches_the_model_and_its_tables(model):
    (component,) = model.model_.fit_settings.components
    assert (component.ties, component.periods) == ("efron", [5])
    assert len(model.coef_) == X.shape[1] + 1 and model.coef_.iloc[-1] != 0
    summary = model.summary()
    by_period = summary.loc[["age, years 0 to 5", "age, after year 5"], "mean"]
    assert by_period.min() <= model.coef_["age"] <= by_period.max()
    assert model.effect_sd_.loc["expression by period", "features"] >= 10


def test_with_periods_the_curves_are_the_risks(model):
    times = model.unique_times_[[10, 70, 130]]
    curves = np.array([curve(times) for curve in model.predict_survival_function(X[:5])])
    np.testing.assert_allclose(
        1 - curves.ravel(), model.predict_risk(X[:5], times)["risk"], atol=1e-6
    )


def test_the_score_pairs_an_event_only_with_those_at_risk(model):
    time, score = Y["time"], model.predict(X)
    outlives = (time > time[:, None]) | ((time == time[:, None]) & ~Y["event"])
    pairs = Y["event"][:, None] & outlives & (ENTRY.to_numpy() < time[:, None])
    assert model.score(X, Y, entry=ENTRY) == pytest.approx((score[:, None] > score)[pairs].mean())
    with pytest.warns(BencoxWarning, match="fitted with delayed entry, but score got no `entry`"):
        model.score(X, Y)


def test_entry_removes_the_bias_of_simulated_truncation():
    """Times are exponential, and only those who outlive their entry are seen."""
    random = np.random.default_rng(0)
    x, entry = random.standard_normal(1500), random.uniform(0, 2, 1500)
    time = random.exponential(np.exp(-x))
    seen = time > entry
    frame, y = pd.DataFrame({"x": x[seen]}), Surv.from_arrays(seen[seen], time[seen])
    arguments = SHORT | {"covariates": ["x"]}
    average, truth = pd.DataFrame({"x": [0.0]}), 1 - np.exp(-1)
    right = BenCox(**arguments).fit(frame, y, entry[seen]).predict_risk(average, 1).iloc[0]
    wrong = BenCox(**arguments).fit(frame, y).predict_risk(average, 1).iloc[0]
    assert wrong["risk_upper"] < right["risk_lower"] < truth < right["risk_upper"]


def test_cross_validation_routes_entry_to_the_fit_and_the_score():
    with sklearn.config_context(enable_metadata_routing=True):
        folds = cross_validate(
            BenCox(**SHORT), X, Y, params={"entry": ENTRY}, cv=KFold(2), return_estimator=True
        )
    first = BenCox(**SHORT).fit(X[75:], Y[75:], ENTRY[75:])
    pd.testing.assert_series_equal(folds["estimator"][0].coef_, first.coef_)
    assert folds["test_score"][0] == first.score(X[:75], Y[:75], ENTRY[:75])


def test_those_left_out_are_counted_and_change_nothing():
    gaps, entry = X.assign(age=X["age"].mask(np.arange(150) < 5)), ENTRY.copy()
    entry.iloc[5] = Y["time"][5]
    with pytest.warns(BencoxWarning) as caught:
        complete = BenCox(**SHORT, missing_covariates="complete").fit(gaps, Y, entry)
    assert {str(warning.message) for warning in caught} >= {
        "Left out: 1 patient who entered at or after their last time.",
        "5 patients left out, for a missing covariate.",
    }
    alone = BenCox(**SHORT).fit(X[6:], Y[6:], ENTRY[6:])
    pd.testing.assert_series_equal(complete.coef_, alone.coef_)


def test_a_variable_may_have_any_name_that_a_column_may():
    frame = X.rename(columns={"age": "age (years)", "er": "ER.status"})
    design = {"covariates": ["age (years)"], "interactions": [["age (years)", "ER.status"]]}
    model = BenCox(**SHORT | design, strata=["ER.status"], missing_covariates="complete")
    assert model.fit(frame, Y).coef_.index[0] == "age (years)"


def test_multiple_imputation_pools_a_posterior_for_each():
    gaps = X.assign(age=X["age"].mask(np.arange(150) % 5 == 0))
    model = BenCox(**SHORT, missing_covariates="multiple", imputations=2).fit(gaps, Y)
    assert model.model_.fit_settings.imputations == 2
    of_draws = model.inference_data_.sample_stats["imputation"].to_numpy()
    assert np.bincount(of_draws.ravel()).tolist() == [0, 100, 100]
    assert model.summary().index.is_unique and model.summary()["rhat"].notna().all()
    with pytest.warns(BencoxWarning, match="age is missing for 30 patients.*other covariates"):
        assert np.isfinite(model.predict(gaps)).all()


@pytest.mark.parametrize(
    ("arguments", "entry", "message"),
    [
        ({"ties": "exact"}, None, "ties: 'exact' should be 'breslow' or 'efron'"),
        ({"periods": [60, 24]}, None, "periods must list up to 4 positive times"),
        ({"periods": "five"}, None, "periods must list"),
        ({"periods": 60, "hyperprior": "half_cauchy"}, None, "need `hyperprior: scaled`"),
        ({"interactions": [["age", "G5"]]}, None, "names 'G5'. Add that to its `covariates`"),
        ({"interactions": ["age", "err"]}, None, "no column 'err'. Did you mean 'er'"),
        ({"interactions": [["age", "er"], ["age"]]}, None, "interactions must be pairs"),
        ({"interactions": [["age", "er"], ["er", "age"]]}, None, "each pair once"),
        ({"missing_covariates": "mice"}, None, "missing_covariates: 'mice' should be"),
        ({"imputations": 1}, None, "imputations: 1 should be greater than or equal to 2"),
        ({}, ENTRY[1:], "one time for each of the 150 patients"),
        ({}, ENTRY[::-1], "X's index in another order"),
        ({}, ENTRY * 30, "enter after their follow-up has ended.*must be in months"),
        ({}, np.r_[np.nan, ENTRY[1:]], "entry is nan at position 0"),
        ({}, -ENTRY, "at position 0. Write 0"),
        ({}, pd.to_datetime(ENTRY, unit="D"), "entry must list numbers or durations.*datetime"),
    ],
)
def test_a_bad_design_is_named(arguments, entry, message):
    with pytest.raises(BencoxError, match=message) as caught:
        BenCox(**SHORT, **arguments).fit(X, Y, entry)
    assert isinstance(caught.value, ValueError)
