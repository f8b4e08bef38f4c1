"""demo.format1.bencox is the demo's ben_clinical, stored by format 1. Never regenerate it."""

from pathlib import Path

import pandas as pd
import pytest
from sksurv.datasets import load_breast_cancer

import bencox
from bencox.files import read_tsv

HERE = Path(__file__).parent


def test_it_opens_whole():
    model = bencox.load_model(HERE / "demo.format1.bencox")
    assert (model.name, model.converged, len(model.genes), model.training["patients"]) == (
        "ben_clinical",
        True,
        68,
        158,
    )
    assert model.components[0].draws.shape == (200, 73)
    assert model.components[0].baseline.events.sum() == model.training["events"] == 41


@pytest.mark.filterwarnings("ignore:.*grade is missing:bencox.BencoxWarning")
def test_it_predicts_what_the_workflow_predicted():
    patients = (
        load_breast_cancer()[0]
        .rename(columns=lambda name: name.removeprefix("X"))
        .astype({"grade": str})
        .replace("unkown", "")
    )
    patients.index = [f"GSE7390-{row + 1:03}" for row in patients.index]
    expected = read_tsv(HERE / "demo.format1.tsv").set_index("patient_id")
    found = bencox.predict(HERE / "demo.format1.bencox", patients.loc[expected.index], 5).set_index(
        "patient_id"
    )
    pd.testing.assert_frame_equal(
        found[expected.columns], expected, atol=1e-6, check_index_type=False
    )
