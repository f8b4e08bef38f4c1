"""`missing_covariates: complete`, and a split without test patients."""

import numpy as np
import pytest

from bencox import BencoxError
from bencox.prepare.split import make_split
from bencox.report.cohort_tables import characteristics_table, cohort_table
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.labels import Labels
from bencox.settings.resolved import SplitPlan
from helpers import read
from portal_files import CLINICAL, DEAD, IDS, cohort_of

NEEDED = {
    "age": CovariateSettings(column="age", type="numeric", missing=[-99]),
    "stage": CovariateSettings(column="stage", type="categorical"),
}


@pytest.fixture
def cohort(tmp_path):
    """The first twelve patients lack something."""
    clinical = CLINICAL.assign(
        age=[-99] * 4 + ["NA"] * 4 + list(range(52)),
        stage=["I"] * 6 + [""] * 6 + ["I", "II"] * 24,
        site=["a"] * 10 + ["b"] * 25 + ["c"] * 25,
        rare=[1] * 5 + [""] * 55,
    )
    return read(cohort_of(tmp_path, None, clinical))


@pytest.mark.parametrize(
    "plan", [{"test_fraction": 0.25}, {"test_fraction": 0}, {"folds": 4, "fold": 2}]
)
def test_the_split_is_that_of_the_complete_cases_alone(cohort, plan):
    labels = make_split(cohort, SplitPlan(**plan, complete=NEEDED)).tolist()
    alone = make_split(cohort.take(np.arange(12, 60)), SplitPlan(**plan)).tolist()
    assert labels == ["incomplete"] * 12 + alone


def test_a_split_file_or_a_group_brings_no_incomplete_patient_back(cohort, tmp_path):
    (tmp_path / "s.csv").write_text(
        "patient_id,set\n"
        + "".join(f"{n},{'test' if n < IDS[20] else 'train'}\n" for n in IDS[:50])
    )
    listed = make_split(cohort, SplitPlan(file=str(tmp_path / "s.csv"), complete=NEEDED))
    assert listed.tolist() == ["incomplete"] * 12 + ["test"] * 8 + ["train"] * 30 + ["unused"] * 10
    by_site = make_split(cohort, SplitPlan(column="site", group=2, complete=NEEDED))
    assert by_site.tolist() == ["incomplete"] * 12 + ["test"] * 23 + ["train"] * 25
    with pytest.raises(BencoxError, match="everyone in the group 'a' lacks a covariate"):
        make_split(cohort, SplitPlan(column="site", group=1, complete=NEEDED))


def test_too_few_complete_cases_name_the_covariate(cohort):
    rare = {"rare": CovariateSettings(column="rare", type="numeric")}
    with pytest.raises(BencoxError, match="are 0 patients.*'rare' is missing most often, for 55"):
        make_split(cohort, SplitPlan(complete=NEEDED | rare))


def test_the_tables_describe_the_complete_cases(cohort):
    labels = make_split(cohort, SplitPlan(test_fraction=0.25, complete=NEEDED))
    assert dict(cohort_table(cohort, labels, {}, None).to_numpy()).items() >= {
        *{"patients_in_cohort": 60, "patients_incomplete": 12, "patients": 48}.items(),
        *{"events": DEAD[12:].sum(), "patients_not_in_split": 0, "train": 36, "test": 12}.items(),
    }
    table = characteristics_table(cohort, labels, NEEDED, {}, Labels()).set_index("characteristic")
    assert table.loc["Patients"].tolist() == ["48", "36", "12", "Patients"]
    assert not table.index.str.contains("imputed").any()


def test_without_test_patients_everyone_trains_and_no_table_speaks_of_a_test(cohort):
    labels = make_split(cohort, SplitPlan(test_fraction=0))
    assert labels.tolist() == ["train"] * 60
    assert not cohort_table(cohort, labels, {}, None)["item"].str.contains("test").any()
    assert list(characteristics_table(cohort, labels, NEEDED, {}, Labels())) == [
        "characteristic",
        "all",
        "label",
    ]
