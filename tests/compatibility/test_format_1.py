"""demo.format1.bencox is the demo's ben_clinical, stored by format 1. Never regenerate it."""

from pathlib import Path

import pandas as pd
import pytest
from sksurv.datasets import load_breast_cancer

import bencox
from bencox.cli import main
from bencox.files import read_tsv
from export_models import new_patients

HERE = Path(__file__).parent
pytestmark = pytest.mark.filterwarnings("ignore:.*grade is missing:bencox.BencoxWarning")


def test_it_opens_whole():
    model = bencox.load_model(HERE / "demo.format1.bencox")
    assert (model.name, model.converged, len(model.genes), model.training["patients"]) == (
        "ben_clinical",
        True,
        68,
        158,
    )
    assert model.components[0].draws.shape == (200, 73)
    assert model.components[0].format_1.exact[0].events.sum() == model.training["events"] == 41


def predictions_of(file):
    """The file's, and those that the workflow stored."""
    patients = (
        load_breast_cancer()[0]
        .rename(columns=lambda name: name.removeprefix("X"))
        .astype({"grade": str})
        .replace("unkown", "")
    )
    patients.index = [f"GSE7390-{row + 1:03}" for row in patients.index]
    expected = read_tsv(HERE / "demo.format1.tsv").set_index("patient_id")
    found = bencox.predict(file, patients.loc[expected.index], 5).set_index("patient_id")
    return found[expected.columns], expected


def test_it_predicts_what_the_workflow_predicted():
    pd.testing.assert_frame_equal(
        *predictions_of(HERE / "demo.format1.bencox"), atol=1e-6, check_index_type=False
    )


def test_it_is_rewritten_whole(tmp_path):
    old, new = HERE / "demo.format1.bencox", tmp_path / "new.bencox"
    assert main(["export", str(old), "--to", "bencox", "--output", str(new)]) == 0
    before, after = bencox.load_model(old), bencox.load_model(new)
    assert (before.format, after.format) == (1, 3)
    bound = after.training["follow_up_years"]
    assert 1 < bound / before.training["follow_up_years"] < 1.05
    assert (after.training, after.settings, after.genes) == (
        before.training | {"follow_up_years": bound},
        before.settings,
        before.genes,
    )
    assert after.components[0].summary == before.components[0].summary
    found, expected = predictions_of(new)
    # With 41 events and 200 draws, the baseline's noise moves a mean by about 0.005.
    assert (found["risk"] - expected["risk"]).abs().max() < 0.02
    assert (found["risk_score"] - expected["risk_score"]).abs().max() < 1e-6


def test_before_its_first_event_there_is_no_interval():
    patient = new_patients("format_1", 1)
    with pytest.warns(bencox.BencoxWarning, match="a risk of zero then only means a low one"):
        found = bencox.predict(HERE / "demo.format1.bencox", patient, [0, 0.001])
    assert found["risk"].tolist() == [0, 0] and found["risk_upper"].isna().tolist() == [False, True]
