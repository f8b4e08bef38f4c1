"""bencox.BenCox keeps scikit-learn's and scikit-survival's contracts."""

import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.metrics import as_integrated_brier_score_scorer, concordance_index_censored
from sksurv.util import Surv

import bencox
from bencox import BenCox, BencoxError, BencoxWarning
from helpers import simulated_table

TABLE = simulated_table().set_index("patient_id")
X = TABLE.drop(columns=["months", "status", "cause", "size", "site"])
GENES = X.drop(columns=["age", "er"])
Y = Surv.from_arrays(TABLE["status"] == "dead", TABLE["months"])
QUIET = {"random_state": 1, "verbose": False, "time_unit": "months"}
SHORT = {"chains": 2, "draws": 100, "continuations": 0, **QUIET}
unconverged = pytest.mark.filterwarnings("ignore:BenCox did not converge:bencox.BencoxWarning")


@pytest.fixture(scope="module")
def model():
    return BenCox(covariates=["age", "er"], **QUIET).fit(X, Y)


def test_it_converges_and_finds_the_simulated_effects(model):
    assert model.converged_ and model.coef_.index[:2].tolist() == ["age", model.summary().index[-1]]
    assert (model.coef_[GENES.columns].idxmax(), model.coef_[GENES.columns].idxmin()) == (
        "<script>",
        "=1+1",
    )
    assert model.summary().loc["age", "lower"] < 0.03 < model.summary().loc["age", "upper"]
    assert len(model.coef_) == model.n_features_in_ and model.coef_.all()  # a panel is not filtered
    assert model.inference_data_.posterior["beta"].shape[:2] == (
        4,
        model.model_.settings["sampler"]["draws"],
    )


def test_its_predictions_agree_with_each_other_and_with_its_file(model, tmp_path):
    assert (
        model.score(X, Y)
        == concordance_index_censored(Y["event"], Y["time"], model.predict(X))[0]
        > 0.7
    )
    times = model.unique_times_[[40, 80]]
    risks = model.predict_risk(X, times=[60, 120])
    curves = np.array([curve(times) for curve in model.predict_survival_function(X)])
    np.testing.assert_allclose(1 - curves.ravel(), model.predict_risk(X, times)["risk"], atol=1e-6)
    hazards = model.predict_cumulative_hazard_function(X[:5], return_array=True)
    np.testing.assert_allclose(
        np.exp(-hazards), model.predict_survival_function(X[:5], return_array=True)
    )
    model.save(tmp_path / "m.bencox")
    stored, columns = (
        bencox.predict(tmp_path / "m.bencox", X),
        ["risk_score", "risk", "risk_lower", "risk_upper"],
    )
    np.testing.assert_array_equal(stored[columns], risks[columns])
    assert stored["patient_id"].tolist() == risks.index.tolist()
    groups = model.predict_risk_group(X)
    assert stored["risk_group"][::2].tolist() == groups.tolist()
    assert np.bincount(groups).tolist() == [0, 30, 30, 30, 30, 30]


def test_it_survives_pickle_and_clone(model):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_columns_go_by_name_and_the_order_of_rows_changes_nothing(model):
    np.testing.assert_array_equal(model.predict(X.iloc[:, ::-1]), model.predict(X))
    pd.testing.assert_series_equal(
        clone(model).fit(X[::-1], Y[::-1]).coef_, model.coef_, rtol=1e-12
    )
    with pytest.raises(ValueError, match="lacks the columns 'G5'"):
        model.predict(X.drop(columns="G5"))


@unconverged
def test_it_works_on_arrays_in_a_pipeline_and_under_scorers():
    pipeline = make_pipeline(StandardScaler(), BenCox(covariates=[0], variance_quantile=0, **SHORT))
    assert cross_val_score(pipeline, X.drop(columns="er"), Y, cv=2).mean() > 0.65
    scorer = as_integrated_brier_score_scorer(BenCox(**SHORT), times=[24, 60, 120])
    assert -0.2 < scorer.fit(GENES, Y).score(GENES, Y) < 0


@unconverged
def test_it_takes_declared_covariates_and_strata():
    spline = {"age": {"transform": "spline"}}
    months = TABLE["months"] * np.where(TABLE["er"] == "neg", 0.7, 1)
    y = Surv.from_arrays(Y["event"], months)
    model = BenCox(covariates=spline, strata=["er"], **SHORT).fit(X[["age", "er"]], y)
    assert model.coef_.index.tolist() == ["age: spline 1", "age: spline 2"]
    with pytest.warns(BencoxWarning, match="beyond the training follow-up .* in the stratum er = "):
        survival = model.predict_survival_function(X, return_array=True)
    longest = months.groupby(TABLE["er"]).transform("max").to_numpy()
    assert not np.isnan(survival[model.unique_times_ <= longest[:, None]]).any()
    assert np.isnan(survival[model.unique_times_ > 1.05 * longest[:, None]]).all()


@pytest.mark.parametrize("engine", ["native", "cmdstan"])
def test_it_shows_progress_warns_of_the_gate_and_leaves_no_file(
    engine, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.warns(BencoxWarning, match="did not converge.*raise draws or continuations"):
        model = BenCox(chains=2, draws=20, continuations=0, engine=engine, large_effects=0).fit(
            GENES, Y
        )
    assert model.converged_ is False and capsys.readouterr().err.endswith("100%\n")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("arguments", "data", "message"),
    [
        ({}, X, "columns that are not numbers: 'er'. List them under `covariates`"),
        ({"covariates": ["agee"]}, X, "no column 'agee'. Did you mean 'age'"),
        (
            {"covariates": {"age": {"transform": "square"}}},
            X,
            "BenCox, covariates.age.transform: 'square' should be",
        ),
        ({"draws": 3}, GENES, "BenCox, draws: 3 should be greater than or equal to 10"),
        ({"risk_groups": 9}, GENES, "BenCox, risk_groups: 9 should be less than or equal to 6"),
        ({"time_unit": "hours"}, GENES, "time_unit must be one of"),
        ({}, GENES[1:], "149 rows, but y has 150"),
        ({}, GENES.assign(G5=np.inf), "column 'G5': 'inf' is not a finite number"),
    ],
)
def test_a_bad_argument_is_named(arguments, data, message):
    with pytest.raises(BencoxError, match=message) as caught:
        BenCox(**arguments).fit(data, Y)
    assert isinstance(caught.value, ValueError)


@unconverged
def test_a_refused_refit_leaves_the_estimator_as_it_was(tmp_path):
    model = BenCox(**SHORT).fit(GENES, Y)
    before = model.predict_risk(GENES[:3], [60])
    with pytest.raises(ValueError, match="but y has 10"):
        model.set_params(time_unit=None, blocks={"b": {"kind": "continuous", "columns": "G*"}})
        model.fit(GENES, Y[:10])
    assert model.predict_risk(GENES[:3], [60]).equals(before)
    model.save(tmp_path / "m.bencox")  # without a warning that the unit is unknown
