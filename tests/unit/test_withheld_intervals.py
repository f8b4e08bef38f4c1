"""An interval that would leave out part of a patient's risk is not given."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import bencox
from bencox.model.limits import FOR_GAPS, FOR_OMISSIONS, why_no_intervals
from bencox.model.old_formats import migrated
from bencox.model.risk import LinearPredictors, predict_risks
from bencox.model.scoring import load_patients
from export_models import new_patients, stored, with_few_gaps

pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
LIMITS = ["risk_lower", "risk_upper"]


@pytest.mark.parametrize("name", ["splines", "imputation", "blocks", "causes"])
def test_a_missing_covariate_stratum_or_block_leaves_a_risk_and_a_reason(name):
    risks = bencox.predict(stored(name), new_patients(name), 5).dropna(subset="risk")
    gaps = risks["imputed_covariates"] + risks["missing_genes"] > 0
    assert 0 < gaps.sum() < len(gaps)
    assert risks[LIMITS].isna().eq(gaps, axis=0).all(axis=None)
    assert risks["warnings"].str.contains(FOR_GAPS).eq(gaps).all()


def test_one_gene_of_many_may_be_missing_unless_it_weighs_much():
    risks = bencox.predict(
        migrated(stored("format_1")), with_few_gaps(), 5, allow_missing_genes=True
    )
    assert risks["risk_lower"].isna().tolist() == [False, True]


def test_a_point_estimate_needs_no_reason():
    risks = bencox.predict(stored("clinical"), new_patients("clinical"), 5)
    assert (
        risks["imputed_covariates"].any() and not risks["warnings"].str.contains("interval").any()
    )


def test_a_signature_keeps_its_risks_and_has_no_intervals():
    full, short = (
        bencox.predict(stored(name), new_patients(name), 5) for name in ("strata", "signature")
    )
    assert short["risk"].equals(full["risk"]) and short[LIMITS].isna().all(axis=None)
    assert short["warnings"].str.contains(FOR_OMISSIONS).all()


def test_a_saved_model_that_lost_genes_on_its_way_has_none_either():
    whole = {"absent": [], "absent_weight": 0.0, "features": 11}
    cut = whole | {"absent": ["A"], "absent_weight": 0.2}
    for origin, reason in (
        (whole, ""),
        (cut, FOR_OMISSIONS),
        (whole | {"earlier": cut}, FOR_OMISSIONS),
    ):
        assert why_no_intervals(replace(stored("strata"), origin=origin)) == reason


def test_linear_predictors_remember_who_gets_none():
    model, aligned = load_patients(stored("causes"), new_patients("causes"))
    seen = pickle.loads(pickle.dumps(LinearPredictors.of(model, aligned.patients)))
    parts = [replace(part, draws=part.draws[:, :0]) for part in model.components]
    rows, days = list(range(len(seen.ids)))[::-1], np.array([1500.0])
    expected = predict_risks(model, aligned.patients.take(rows), days, days)
    found = predict_risks(replace(model, components=parts), seen.take(rows), days, days)
    assert 0 < seen.withheld.sum() < len(rows)
    for cause, own in expected.items():
        np.testing.assert_allclose(found[cause].upper, own.upper, atol=1e-6)
