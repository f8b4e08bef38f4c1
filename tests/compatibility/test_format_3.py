"""Models that format 3 stored, with what `predict` then gave. Never regenerate them.

All are of simulated patients. `simulated` has four blocks, robust scaling, a spline, strata, an
interaction, periods, causes, imputation, labels and risk groups, and `recalibrated` is its
recalibration. `studies` is of three studies, with large effects; `signature` is its signature, and
`platform` its copy on a reference's scale. Those three failed the gate, and must go on saying so.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox.cli import main
from bencox.files import read_tsv

HERE = Path(__file__).parent
CASES = [
    ("simulated", ""),
    ("recalibrated", ""),
    ("studies", "north"),
    ("studies", "west"),
    ("studies", ""),
    ("signature", "south"),
    ("platform", ""),
]
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(size is missing|did not converge|for one new study):bencox.BencoxWarning"
)


def stored(name):
    return bencox.load_model(HERE / f"{name}.format3.bencox")


def test_it_opens_whole():
    model = stored("simulated")
    assert (model.format, model.converged, model.training["patients"]) == (3, True, 288)
    assert list(model.blocks) == ["expression", "mutations", "cna", "protein"]
    assert {part.cause: part.period_draws.shape for part in model.components} == {
        "cancer": (2, 50, 20),
        "other": (2, 50, 20),
    }
    assert model.labels.level("grade", 2) == "Moderate"
    assert model.labels.about["population"] == "simulated patients"
    assert model.usual and model.fingerprint


def test_a_recalibrated_model_keeps_its_origin():
    model = stored("recalibrated")
    assert (model.origin["name"], model.origin["recalibrate"]) == ("simulated", "slope")
    assert model.grouped_by.training["patients"] == 288


def test_a_model_of_studies_keeps_each_and_its_large_effects():
    model = stored("studies")
    assert model.converged is False
    assert {name: own.training["patients"] for name, own in model.studies.items()} == {
        "north": 320,
        "south": 200,
        "west": 120,
    }
    assert model.components[0].details["large_effects"][0] == {
        "features": [0],
        "probability": 0.884,
    }
    assert (len(stored("signature").genes), stored("platform").platform["patients"]) == (2, 100)


@pytest.mark.parametrize("rewritten", [False, True])
@pytest.mark.parametrize(("name", "study"), CASES)
def test_it_predicts_what_it_predicted(name, study, rewritten, tmp_path):
    file = HERE / f"{name}.format3.bencox"
    if rewritten:
        old, file = str(file), tmp_path / "new.bencox"
        assert main(["export", old, "--to", "bencox", "--output", str(file)]) == 0
    expected = read_tsv(HERE / "simulated.format3.tsv").fillna({"study": "", "warnings": ""})
    expected = expected.query("model == @name and study == @study")
    found = bencox.predict(file, HERE / "simulated.patients.csv", 3, study=study or None)
    assert found["patient_id"].tolist() == expected["patient_id"].tolist()
    assert (found["warnings"] != "").tolist() == (expected["warnings"] != "").tolist()
    numbers = expected.select_dtypes("number")
    np.testing.assert_allclose(found[numbers.columns].astype(float), numbers, atol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickled_estimator_of_that_time_opens_whole(tmp_path):
    """It was stored with five patients and their risks. Short chains keep the file small."""
    kept = pickle.loads((HERE / "estimator.format3.pickle").read_bytes())
    estimator, patients = kept["estimator"], pd.DataFrame(kept["X"])
    found = estimator.predict_risk(patients, [365, 1095])
    np.testing.assert_allclose(found.loc[:, "risk_score":"risk_upper"], kept["risks"], atol=1e-6)
    assert estimator.inference_data_.posterior.sizes["chain"] == 2
    estimator.save(tmp_path / "m.bencox")
    saved = bencox.predict(tmp_path / "m.bencox", patients.assign(id=list("abcde")), [1, 3])
    np.testing.assert_allclose(saved["risk_score"], found["risk_score"], atol=1e-6)
