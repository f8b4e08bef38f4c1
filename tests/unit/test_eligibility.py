"""`include`: values as users type them, and a count for everyone who is left out."""

import numpy as np
import pandas as pd
import pytest
import yaml

from bencox import BencoxError
from bencox.cli.check import check
from bencox.cohort.sources import source_of
from bencox.report.cohort_tables import cohort_table
from bencox.settings.cohorts import CohortSettings
from bencox.settings.files import check_config_file
from bencox.settings.plan import Plan
from helpers import OFFLINE, needs_shared, read, simulated_table, table_cohort
from portal_files import CLINICAL, IDS, VALUES, cohort_of, tabs, warnings_of

ROW = np.arange(60)


def including(folder, text, **columns):
    return cohort_of(folder, None, CLINICAL.assign(**columns), include=yaml.safe_load(text))


@pytest.mark.parametrize(
    ("typed", "eligible", "other"),
    [
        ("[positive]", "Positive", "Negative"),
        ("POSITIVE", "positive ", "Negative"),
        ("[1]", "1.0", "10"),
        ("[1.0]", "1", "1.5"),
        ("['1']", "1.00", "2"),
        ("[1.5]", "1.50", "1"),
        ("['010']", "010", "008"),
        ("[NO]", "NO", "YES"),
        ("[yes]", "TRUE", "FALSE"),
        ("[true]", "1", "0"),
        ("[no]", "N", "Y"),
        ("[off]", "Off", "paused"),
        ("[Recurred]", "1:Recurred", "0:Not Recurred"),
        ("['']", "", "something"),
        ("[Not Reported]", "not reported", "white"),
        ("{min: 18}", "18", "17.9"),
        ("{min: '1e1', max: 70}", "70.0", "70.1"),
        ("{max: 0}", "-1", "1"),
        ("{min: 2005-01-01}", "2005-01-01", "2004-12-31"),
        ("{max: '2005-01-01'}", "31/12/2004", "02/01/2005"),
    ],
)
def test_values_match_as_they_are_typed(tmp_path, typed, eligible, other):
    settings = including(tmp_path, f"Group: {typed}", group=np.where(ROW % 2, other, eligible))
    cohort = read(settings)
    assert cohort.patients.ids == IDS[::2]
    assert cohort.record["counts"]["patients_ineligible_by_Group"] == 30
    declared = CohortSettings(**settings)
    assert CohortSettings(**declared.plain()) == declared  # as a job gets it


@pytest.mark.parametrize(
    ("include", "message"),
    [
        ("err: [pos]", "no column 'err'. The nearest: 'er'"),
        ("er: [neg, poss]", "'er': nobody has 'poss'.*holds 'pos', 'neg'. Did you mean 'pos'"),
        ("sex: [true]", "nobody has 'True'.*holds '1', '2'"),
        ("code: [010]", "nobody has '8'.*holds '008', '010'.*in quotes"),
        ("age: '>= 18'", r"A range is written \{min: 18"),
        ("age: {min: 100}", "a value that is 100 or more. Theirs run from 20 to 79"),
        ("er: {min: 1}", "line 2.*'pos' is not a finite number"),
        ("age: {min: 75}", "5 patients can be analysed.*55 ineligible by age"),
        ("age: {min: 70, max: 18}", "include.age: `min` is above `max`"),
        ("age: {minimum: 18}", "include.age: unknown key 'minimum'"),
        ("age: {min: old}", "include.age.min: 'old' should be a valid number"),
        ("age: {min: 1, max: 2005-01-01}", "both be numbers, or both be dates"),
        ("age: {}", "give `min`, `max` or both"),
        ("er: []", "include.er: list the values"),
        ("er: [pos, null]", "quotes around a date or the word null"),
        ("{er: [pos], ER: [neg]}", "names one column twice"),
    ],
)
def test_a_criterion_that_cannot_be_meant_is_refused(tmp_path, include, message):
    columns = {"er": ["pos", "neg"] * 30, "sex": [1, 2] * 30, "code": ["008", "010"] * 30}
    with pytest.raises(BencoxError, match=message):
        read(including(tmp_path, include, age=ROW + 20, **columns))


@pytest.mark.parametrize(
    ("typed", "message"),
    [("", "no values"), ("null", "no values"), ("[1, 010]", "010"), ("{min: 021}", "021")],
)
def test_a_criterion_that_yaml_would_change_is_refused(tmp_path, typed, message):
    (tmp_path / "c.yaml").write_text(f"cohorts:\n  mine:\n    include:\n      site: {typed}\n")
    with pytest.raises(BencoxError, match=f"line 4: under `include`, 'site' has {message}"):
        check_config_file(tmp_path / "c.yaml")


def test_each_patient_is_counted_once_and_the_unknown_apart(tmp_path):
    settings = including(
        tmp_path,
        "{'er: ihc': [pos], age: {max: 70}, sex: [F]}",
        **{"er: ihc": ["", "[Not Available]", "neg", "neg", "neg"] + ["pos"] * 55},
        age=["old", 80, 80, 50, 50, "NA", -99, -99, 80] + [50] * 51,
        sex="F",
        status=["what?", *CLINICAL["status"][1:-1], ""],
    )
    cohort = read(settings | {"covariates": {"age": {"type": "numeric", "missing": -99}}})
    flow = list(map(tuple, cohort_table(cohort, np.full(50, "train"), {}, None).to_numpy()))
    start = flow.index(("patients_without_expression", 0)) + 1
    assert flow[start : start + 9] == [
        ("patients_with_unknown_er: ihc", 2),
        ("patients_ineligible_by_er: ihc", 3),
        ("patients_with_unknown_age", 3),
        ("patients_ineligible_by_age", 1),
        ("patients_with_unknown_sex", 0),
        ("patients_ineligible_by_sex", 0),
        ("patients_missing_outcome", 1),
        ("patients_nonpositive_time", 0),
        ("patients", 50),
    ]
    assert "6 of 56 patients who may be eligible" in cohort.record["warnings"][0]


def test_the_ineligible_draw_no_warning_but_doubtful_criteria_do(tmp_path):
    assert not warnings_of(including(tmp_path, "age: {max: 30}", age=ROW))
    assert "which is the outcome" in warnings_of(including(tmp_path, "days: {min: 300}"))
    ends = including(tmp_path, "age: [70, 18]", age=[18, 70] * 10 + list(range(20, 60)))
    assert "write {min: 18, max: 70}" in warnings_of(ends)


def test_a_patient_is_here_by_an_eligible_sample(tmp_path):
    samples = [f"S{row}" for row in ROW]
    clinical = CLINICAL.assign(patient_id=samples, case=ROW // 2, assay=["old", "new"] * 30)
    matrix = tabs(VALUES.set_axis(samples, axis=1))
    cohort = read(cohort_of(tmp_path, matrix, clinical, patient="case", include={"assay": "new"}))
    np.testing.assert_allclose(cohort.patients.expression.values.T, VALUES.iloc[:, 1::2], 1e-6)


def test_any_column_of_a_wide_table_can_be_a_criterion(tmp_path):
    table = simulated_table()
    others = pd.DataFrame({f"c{k}": table["site"] for k in range(1100)})
    pd.concat([table, others], axis=1).to_csv(tmp_path / "wide.csv", index=False)
    include = {"c600": ["north"], "G5": {"min": 8}}
    cohort = read(table_cohort(tmp_path / "wide.csv", include=include))
    assert set(cohort.patients.ids) == set(table.query("site == 'north' and G5 >= 8")["patient_id"])


def test_the_design_is_among_the_settings_that_the_cohorts_job_tracks(tmp_path):
    plain = cohort_of(tmp_path)
    changes = [
        {},
        {"include": {"age": {"min": 18}}},
        {"include": {"age": {"min": 19}}},
        {
            "include": {"age": {"min": 19}},
            "covariates": {"age": {"type": "numeric", "missing": 99}},
        },
        {"outcome": plain["outcome"] | {"censor_years": 5}},
        {"outcome": plain["outcome"] | {"entry": "biopsy"}},
    ]
    tracked = {repr(source_of("c", CohortSettings(**plain | own))[0].plain()) for own in changes}
    assert len(tracked) == len(changes)


def test_check_shows_the_design(tmp_path, capsys):
    clinical = CLINICAL.assign(sex="F", age=[np.nan, *ROW[1:]], biopsy=10)
    cohort = cohort_of(
        tmp_path,
        None,
        clinical,
        {"entry": "biopsy", "censor_years": 5},
        include={"sex": ["F"], "age": {"max": 49}},
    )
    analysis = {"cohort": "mine", "models": ["null_cox"], "split": {"test_fraction": 0}}
    config = {"cohorts": {"mine": cohort}, "analyses": {"mine": analysis}}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    check(["mine"], [str(tmp_path / "c.yaml")], str(tmp_path))
    shown = capsys.readouterr().out
    for line in (
        "Eligible: sex is F; age is 49 or less.",
        "Everyone is censored at 5 years",
        "Delayed entry, by 'biopsy': 49 patients",
        " 0  Left out: ineligible by sex",
        " 1  Left out: age unknown",
        "10  Left out: ineligible by age",
        "49  Training patients",
    ):
        assert line in shown


@needs_shared
def test_metabrics_er_positive_her2_negative_patients_within_ten_years():
    design = {
        "like": "metabric",
        "include": {"ER_STATUS": ["Positive"], "HER2_STATUS": ["Negative"], "SEX": ["Female"]},
        "outcome": {"censor_years": 10},
    }
    settings = Plan({"cohorts": OFFLINE["cohorts"] | {"mine": design}}).config.cohorts["mine"]
    cohort = read(settings.plain())
    table = cohort_table(cohort, np.full(len(cohort), "train"), {}, settings.outcome.causes)
    flow = dict(table.to_numpy())
    assert (flow["patients"], flow["events_of_cancer"], flow["events_of_other"]) == (1355, 285, 192)
