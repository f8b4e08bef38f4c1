"""Two models that format 2 stored, with the workflow's predictions. Never regenerate them.

Both are of simulated patients. The first has four blocks, robust scaling, a spline, strata, an
interaction, periods, causes, imputation, labels and risk groups. The second is its recalibration.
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
FILES = {name: HERE / f"{name}.format2.bencox" for name in ("simulated", "recalibrated")}
pytestmark = pytest.mark.filterwarnings("ignore:.*size is missing:bencox.BencoxWarning")


def test_it_opens_whole():
    model = bencox.load_model(FILES["simulated"])
    assert (model.name, model.format, model.training["patients"]) == ("simulated", 2, 198)
    assert model.blocks == {
        "expression": "continuous",
        "mutations": "mutation",
        "cna": "copy_number",
        "protein": "continuous",
    }
    assert {part.cause: part.draws.shape for part in model.components} == {
        "cancer": (50, 20),
        "other": (50, 20),
    }
    assert model.labels.level("grade", 2) == "Moderate"


def test_a_recalibrated_model_keeps_its_origin():
    origin = bencox.load_model(FILES["recalibrated"]).origin
    assert (origin["name"], origin["recalibrate"]) == ("simulated", "slope")


@pytest.mark.parametrize("name", FILES)
def test_it_predicts_what_the_workflow_predicted(name):
    file = FILES[name]
    expected = read_tsv(HERE / "simulated.format2.tsv").query("model == @name")
    expected = expected.drop(columns="model").set_index(["patient_id", "cause"])
    found = bencox.predict(file, HERE / "simulated.patients.csv", 3)
    found = found.set_index(["patient_id", "cause"]).loc[expected.index, expected.columns]
    assert len(found) == 22 * 3
    pd.testing.assert_frame_equal(
        found.astype(float), expected.astype(float), atol=1e-6, check_index_type=False
    )


@pytest.mark.parametrize("name", FILES)
def test_it_is_rewritten_whole(name, tmp_path):
    new = tmp_path / "new.bencox"
    assert main(["export", str(FILES[name]), "--to", "bencox", "--output", str(new)]) == 0
    before, after = bencox.load_model(FILES[name]), bencox.load_model(new)
    assert after.format == (after.grouped_by or after).format == 3
    for key in ("name", "settings", "labels", "origin", "risk_groups", "covariates", "genes"):
        assert getattr(after, key) == getattr(before, key)
    for old, part in zip(before.components, after.components, strict=True):
        assert part.summary == old.summary and (part.period_draws == old.period_draws).all()
        assert part.baselines.keys() == old.baselines.keys()
        for stratum, curve in part.baselines.items():
            steps = old.baselines[stratum].log_cumulative(curve.time)
            np.testing.assert_allclose(curve.log_cumulative(curve.time), steps, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore:.*did not converge")  # short chains keep the file small
def test_a_pickled_estimator_of_that_time_opens_whole(tmp_path):
    """It is of simulated patients too, and was stored with five of them and their risks."""
    stored = pickle.loads((HERE / "estimator.format2.pickle").read_bytes())
    estimator, patients = stored["estimator"], pd.DataFrame(stored["X"])
    assert estimator.model_.format == 2
    found = estimator.predict_risk(patients, [12, 36])
    np.testing.assert_allclose(found.loc[:, "risk_score":"risk_upper"], stored["risks"], atol=1e-6)
    assert estimator.inference_data_.posterior.sizes["draw"] == 100
    estimator.save(tmp_path / "m.bencox")
    saved = bencox.predict(tmp_path / "m.bencox", patients.assign(id=list("abcde")), [1, 3])
    np.testing.assert_allclose(saved["risk_score"], found["risk_score"], atol=1e-6)
