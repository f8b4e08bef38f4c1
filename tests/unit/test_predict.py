"""Model files, `bencox predict` and the Python interface."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox import BencoxError, BencoxWarning
from bencox.cli import main
from bencox.files import read_tsv
from bencox.model.file import save_model
from helpers import COVARIATES, HOSTILE, HOSTILE_IDS, fit, table_cohort


@pytest.fixture
def model(table_file):
    return fit(table_cohort(table_file), {"method": "ridge", "penalty": 10})[0]


@pytest.fixture
def model_file(model, tmp_path):
    save_model(model, tmp_path / "m.bencox")
    return tmp_path / "m.bencox"


def on_another_scale(table):
    return table.assign(**{gene: 3 * table[gene] - 24 for gene in table.columns[8:]})


def test_a_saved_model_predicts_the_same_and_holds_no_patient(model, model_file, table):
    pd.testing.assert_frame_equal(bencox.predict(model_file, table), bencox.predict(model, table))
    with zipfile.ZipFile(model_file) as archive:
        assert '"007"' not in archive.read("model.json").decode()
        assert all(
            len(table) not in np.load(archive.open(name)).shape
            for name in archive.namelist()
            if name.endswith(".npy")
        )


def test_a_damaged_or_newer_file_is_refused(model_file):
    model_file.write_bytes(model_file.read_bytes()[:-100])
    with pytest.raises(BencoxError, match="not a whole .bencox model file"):
        bencox.load_model(model_file)
    with zipfile.ZipFile(model_file, "w") as archive:
        archive.writestr("model.json", json.dumps({"format": 99}))
    with pytest.raises(BencoxError, match="format 99.*Upgrade"):
        bencox.load_model(model_file)


def test_layout_case_and_company_do_not_change_a_patients_risk(model, table):
    expected = bencox.predict(model, table, 5)
    for data in (
        table.iloc[:, ::-1].rename(columns=str.lower),
        table.set_index("patient_id").loc[:, HOSTILE[0] :].T,
        table.rename(columns={"patient_id": "Case"}),
    ):
        pd.testing.assert_frame_equal(bencox.predict(model, data, 5), expected)
    alone = pd.concat(
        [bencox.predict(model, table[row : row + 1], 5) for row in range(len(table))],
        ignore_index=True,
    )
    pd.testing.assert_frame_equal(alone, expected)


def test_a_matrix_whose_header_has_no_known_name(model, table):
    matrix = table.set_index("patient_id").loc[:, HOSTILE[0] :].T
    pd.testing.assert_frame_equal(bencox.predict(model, matrix), bencox.predict(model, table))


def test_missing_genes_are_named_or_flagged(model, table):
    with pytest.raises(BencoxError, match="2 of the model's 12 genes: 'G3', 'G4'"):
        bencox.predict(model, table.drop(columns=["G3", "G4"]))
    with pytest.warns(BencoxWarning, match="lacks 2 of the 12 genes"):
        found = bencox.predict(model, table.drop(columns=["G3", "G4"]), allow_missing_genes=True)
    weights = np.abs(model.components[0].mean)
    assert (found["missing_genes"] == 2).all()
    np.testing.assert_allclose(found["missing_weight"], weights[3:5].sum() / weights.sum())


@pytest.mark.parametrize("patients", [1, 5, 150])
def test_another_scale_is_refused(model, table, patients):
    with pytest.raises(BencoxError, match="another scale.*`standardise`"):
        bencox.predict(model, on_another_scale(table)[:patients])


def test_standardising_within_the_cohort_undoes_another_scale(model, table):
    pd.testing.assert_frame_equal(
        bencox.predict(model, on_another_scale(table), standardise="cohort"),
        bencox.predict(model, table),
        atol=1e-5,
    )
    with pytest.raises(BencoxError, match="5 patients, too few to standardise within"):
        bencox.predict(model, table[:5], standardise="cohort")


def test_warnings_of_convergence_and_follow_up(model, table):
    with pytest.warns(BencoxWarning, match="did not converge"):
        bencox.predict(replace(model, converged=False), table)
    with pytest.warns(BencoxWarning, match="40 years is beyond the training follow-up"):
        late = bencox.predict(model, table[:1], [model.training["follow_up_years"], 40])
    assert late["risk"].isna().tolist() == [False, True]


def test_covariates_come_from_either_table_and_unknown_levels_are_refused(table_file, table):
    table = table.fillna({"size": 20})
    model, _ = fit(
        table_cohort(table_file, covariates=COVARIATES),
        {"method": "ridge", "penalty": 10, "covariates": True, "strata": ["er"]},
    )
    apart = bencox.predict(
        model, table.drop(columns=list(COVARIATES)), clinical=table.loc[::-1, :"site"]
    )
    pd.testing.assert_frame_equal(apart, bencox.predict(model, table))
    with pytest.raises(
        BencoxError, match="column 'er': the model knows no level 'positive'. Use one of"
    ):
        bencox.predict(model, table.replace("pos", "positive"))
    with pytest.raises(BencoxError, match="no column 'age'"):
        bencox.predict(model, table.drop(columns="age"))
    with pytest.raises(BencoxError, match="age.* far outside the training"):
        bencox.predict(model, table.assign(age=365 * table["age"]))


def test_the_command_writes_text_that_stays_text(model_file, table, tmp_path):
    table[:3].to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    output, plot = tmp_path / "out.tsv", tmp_path / "curves.svg"
    assert (
        main(
            [
                "predict",
                str(model_file),
                str(tmp_path / "new.csv"),
                "--years",
                "5",
                "10",
                "--output",
                str(output),
                "--plot",
                str(plot),
            ]
        )
        == 0
    )
    assert "\n'=2+2\t" in output.read_text()
    assert "<script" not in plot.read_text() and "$y_$" in plot.read_text()
    found = read_tsv(output)
    assert found["patient_id"].tolist() == np.repeat(HOSTILE_IDS, 2).tolist()
    assert found["risk_lower"].isna().all() and (found["risk"].diff()[1::2] > 0).all()


def test_the_command_never_overwrites_its_input(model_file, table_file, capsys):
    before = table_file.read_bytes()
    assert main(["predict", str(model_file), str(table_file), "--output", str(table_file)]) == 1
    assert "Choose another name" in capsys.readouterr().err
    assert table_file.read_bytes() == before


def test_init_writes_a_starter_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [main(["init"]), main(["init"])] == [0, 1]
    assert "outcome:" in (tmp_path / "bencox.yaml").read_text()
