"""A patient is one person, with one sample and one outcome."""

import pandas as pd
import pytest

import bencox
from bencox import BencoxError, BencoxWarning
from bencox.prepare.split import make_split
from bencox.settings.resolved import SplitPlan
from helpers import fit, read
from portal_files import (
    CLINICAL,
    IDS,
    OUTCOME,
    VALUES,
    assert_is_the_cohort,
    cohort_of,
    tabs,
    warnings_of,
)

SPELLINGS = {
    "patient": lambda name: name,
    "sample": lambda name: f"{name}-01",
    "vial, in lower case": lambda name: f"{name}-01A".lower(),
    "aliquot, with R's dots": lambda name: f"{name}-01A-11R-Z001-07".replace("-", "."),
}


@pytest.mark.parametrize("in_table", SPELLINGS)
@pytest.mark.parametrize("in_matrix", SPELLINGS)
def test_barcodes_join_at_any_length_and_in_any_spelling(tmp_path, in_table, in_matrix):
    clinical = CLINICAL.assign(patient_id=list(map(SPELLINGS[in_table], IDS)))
    matrix = tabs(VALUES.rename(columns=SPELLINGS[in_matrix]).iloc[:, ::-1])
    cohort = assert_is_the_cohort(cohort_of(tmp_path, matrix, clinical))
    assert cohort.patients.ids == clinical["patient_id"].tolist()


@pytest.mark.parametrize("project", ["TCGA-ZZ-", "TARGET-20-PA"])
def test_a_primary_is_chosen_and_a_later_tumour_stands_in_with_a_warning(tmp_path, project):
    ids = [name.replace("TCGA-ZZ-", project) for name in IDS]
    values = VALUES.set_axis(ids, axis=1)
    chosen = values.set_axis(
        [f"{a}-{b}" for a, b in zip(ids, ["06A", "04A"] + ["09A"] * 58, strict=True)], axis=1
    )
    others = [(values + 1).add_suffix("-11A"), (values + 2).iloc[:, 2:].add_suffix("-04A")]
    only_normal = pd.DataFrame({f"{project}0000-11A": range(12)}, VALUES.index)
    clinical = pd.concat(
        [CLINICAL.assign(patient_id=ids), CLINICAL[:1].assign(patient_id=f"{project}0000")]
    )
    matrix = tabs(pd.concat([*others, chosen, only_normal], axis=1))
    record = assert_is_the_cohort(cohort_of(tmp_path, matrix, clinical)).record
    expected = {
        "samples_normal": 61,
        "samples_extra_per_patient": 58,
        "patients_only_normal": 1,
        "patients_without_expression": 0,
        "patients_by_primary": 58,
        "patients_by_metastasis": 1,
        "patients_by_relapse": 1,
    }
    assert expected.items() <= record["counts"].items()
    assert "For 1 patient without a primary sample, a relapse stands in" in str(record["warnings"])


def test_samples_that_are_no_barcodes_need_their_patient_named(tmp_path):
    people = [f"P{k}" for k in range(60)]
    clinical = pd.concat(
        CLINICAL.assign(
            patient_id=people, sample=[f"{mark}{k}" for k in range(60)], sample_type=kind
        )
        for mark, kind in (("A", "Adjacent normal"), ("B", "Recurrence"), ("C", "Primary tumour"))
    )
    matrix = pd.concat([VALUES + 2, VALUES + 1, VALUES], axis=1).set_axis(
        clinical["sample"], axis=1
    )
    settings = cohort_of(tmp_path, tabs(matrix), clinical, id="sample")
    with pytest.raises(BencoxError, match="patients repeat.*Set `patient: patient_id`"):
        read(settings)
    assert assert_is_the_cohort(settings | {"patient": "patient_id"}).patients.ids == people


def test_repeated_rows_must_agree_only_in_the_columns_that_are_used(tmp_path):
    second = CLINICAL.assign(treatment="surgery", days="'--")
    settings = cohort_of(tmp_path, clinical=pd.concat([second, CLINICAL.assign(treatment="drug")]))
    assert assert_is_the_cohort(settings).record["counts"]["rows_repeated"] == 60
    with pytest.raises(BencoxError, match="line 2 and 62.*'treatment'.*'surgery', 'drug'"):
        fit(
            settings | {"covariates": {"treatment": {"type": "categorical"}}},
            {"method": "cox", "genes": False, "covariates": True},
        )
    with pytest.raises(BencoxError, match="'days': the rows of this id disagree"):
        read(cohort_of(tmp_path, clinical=pd.concat([CLINICAL, CLINICAL[:1].assign(days=1)])))


def test_a_wide_table_with_a_row_per_slide_trains_and_is_scored(tmp_path):
    wide = CLINICAL.join(VALUES.T.add_suffix("_rna"), on="patient_id")
    pd.concat([wide.assign(slide=1), wide.assign(slide=2)]).to_csv(file := tmp_path / "a.csv.zip")
    settings = {"table": str(file), "genes": {"columns": "*_RNA"}, "outcome": OUTCOME}
    assert_is_the_cohort(settings)
    model = fit(settings, {"method": "ridge", "penalty": 10})[0]
    assert bencox.predict(model, file, 5)["patient_id"].tolist() == IDS


def test_normal_tissue_is_flagged_when_it_is_scored(tmp_path):
    model = fit(cohort_of(tmp_path), {"method": "ridge", "penalty": 10})[0]
    with pytest.warns(BencoxWarning, match="normal tissue"):
        found = bencox.predict(model, VALUES.rename(columns={IDS[0]: f"{IDS[0]}-11A"}), 5)
    assert found["warnings"].astype(bool).tolist() == [True] + [False] * 59


def test_a_shared_profile_is_named_on_the_terminal_alone(tmp_path):
    record = read(cohort_of(tmp_path, tabs(VALUES.assign(**{IDS[1]: VALUES[IDS[0]]})))).record
    assert "2 patients share their whole profile" in str(record["warnings"])
    assert IDS[0] not in str(record["warnings"]) and IDS[1] in str(record["named_patients"])


def test_the_wrong_column_of_ids_is_answered_with_the_right_one(tmp_path):
    clinical = CLINICAL.assign(barcode=IDS, patient_id=[f"uuid{k}" for k in range(60)])
    settings = cohort_of(tmp_path, tabs(VALUES.add_suffix("-01A")), clinical)
    with pytest.raises(BencoxError, match="set `id: barcode`"):
        read(settings)
    assert_is_the_cohort(settings | {"id": "barcode"})


def test_a_split_file_may_list_the_patients_samples(tmp_path):
    sets = ["train", "test", "train"] * 20
    split = pd.DataFrame({"patient_id": [f"{name}-01A" for name in IDS], "set": sets})
    split.to_csv(file := tmp_path / "split.csv", index=False)
    assert make_split(read(cohort_of(tmp_path)), SplitPlan(file=str(file))).tolist() == sets


def test_a_heavy_loss_of_patients_is_a_warning(tmp_path):
    assert warnings_of(cohort_of(tmp_path, tabs(VALUES.iloc[:, 5:]))) == ""
    assert "15 of 60 patients (25%) are left out: 15 without expression" in warnings_of(
        cohort_of(tmp_path, tabs(VALUES.iloc[:, 15:]))
    )
