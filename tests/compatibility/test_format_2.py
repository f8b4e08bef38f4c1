"""Two models that format 2 stored, with the workflow's predictions. Never regenerate them.

Both are of simulated patients. The first has four blocks, robust scaling, a spline, strata, an
interaction, periods, causes, imputation, labels and risk groups. The second is its recalibration.
"""

from pathlib import Path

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
@pytest.mark.parametrize("rewritten", [False, True])
def test_it_predicts_what_the_workflow_predicted(name, rewritten, tmp_path):
    file = FILES[name]
    if rewritten:
        file = tmp_path / "new.bencox"
        assert main(["export", str(FILES[name]), "--to", "bencox", "--output", str(file)]) == 0
    expected = read_tsv(HERE / "simulated.format2.tsv").query("model == @name")
    expected = expected.drop(columns="model").set_index(["patient_id", "cause"])
    found = bencox.predict(file, HERE / "simulated.patients.csv", 3)
    found = found.set_index(["patient_id", "cause"]).loc[expected.index, expected.columns]
    assert len(found) == 22 * 3
    pd.testing.assert_frame_equal(
        found.astype(float), expected.astype(float), atol=1e-6, check_index_type=False
    )
