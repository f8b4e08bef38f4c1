"""Zips, workbooks and Parquet files."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bencox
from bencox import BencoxError
from helpers import fit, read
from portal_files import CLINICAL, OUTCOME, VALUES, assert_is_the_cohort

WIDE = CLINICAL.join(VALUES.T, on="patient_id")
RIDGE = {"method": "ridge", "penalty": 10}


def wide(path, **changes):
    genes = {"first": "G0", "last": "G11"}
    return {"table": str(path), "genes": genes, "outcome": OUTCOME, **changes}


def test_a_zip_holds_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("folder/a.csv", WIDE.to_csv(index=False))
        archive.writestr("__MACOSX/folder/._a.csv", "")
    assert_is_the_cohort(wide(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "")
    with pytest.raises(BencoxError, match="holds 'folder/a.csv', 'b.csv'.*Unzip it"):
        read(wide(path))


def test_the_other_sheets_are_named_and_a_model_remembers_its_own(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as writer:
        CLINICAL[["days"]].to_excel(writer, sheet_name="Legend", index=False)
        WIDE.to_excel(writer, sheet_name="Data", index=False)
    with pytest.raises(
        BencoxError, match="sheet 'Legend' has no column.*'Data', name it with `sheet`"
    ):
        read(wide(path))
    assert_is_the_cohort(wide(path, sheet="data"))
    assert len(bencox.predict(fit(wide(path, sheet="Data"), RIDGE)[0], path, 5)) == 60
    book = openpyxl.load_workbook(path)
    book["Legend"].sheet_state, book.active = "hidden", 1
    book.save(path)
    assert_is_the_cohort(wide(path))


def test_a_formula_without_a_result_is_no_missing_value(tmp_path):
    WIDE.assign(days=["=1+1", *WIDE["days"][1:]]).to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(BencoxError, match="cell B2: the formula has no stored result"):
        read(wide(tmp_path / "a.xlsx"))


def test_parquet_ids_held_as_a_range(tmp_path):
    index = pd.RangeIndex(101, 161, name="patient_id")
    WIDE.drop(columns="patient_id").set_axis(index).to_parquet(path := tmp_path / "a.parquet")
    assert assert_is_the_cohort(wide(path)).patients.ids == list(map(str, index))


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_declared_decimal_mark_serves_every_format_and_predict(tmp_path, ending):
    text = WIDE.assign(
        **{g: WIDE[g].map("{:.3f}".format).str.replace(".", ",") for g in VALUES.index}
    )
    writer = {"csv": text.to_csv, "xlsx": text.to_excel, "parquet": text.to_parquet}[ending]
    writer(path := tmp_path / f"a.{ending}", index=False)
    with pytest.raises(BencoxError, match="declare it with `decimal`"):
        read(wide(path))
    assert_is_the_cohort(settings := wide(path, decimal=","))
    model = fit(settings, RIDGE)[0]
    pd.testing.assert_frame_equal(bencox.predict(model, path, 5), bencox.predict(model, WIDE, 5))


def test_a_covariate_may_stand_anywhere_in_a_wide_table(tmp_path):
    others = pd.DataFrame(np.arange(60 * 1200).reshape(60, -1)).add_prefix("c")
    pd.concat([WIDE, others], axis=1).to_csv(path := tmp_path / "a.csv", index=False)
    cohort = read(wide(path, covariates={"c600": {"type": "numeric"}}))
    np.testing.assert_array_equal(cohort.patients.clinical.numbers("c600"), others["c600"])


def test_a_misspelt_column_gets_its_nearest_names(tmp_path):
    WIDE.rename(columns={"days": "diagnoses.days"}).to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(
        BencoxError, match=r"no column 'days'. The nearest: 'diagnoses.days'\. Corr"
    ):
        read(wide(path))
    with pytest.raises(BencoxError, match=r"The nearest: 'patient_id'\."):
        read(wide(path, id="pateint_id"))
