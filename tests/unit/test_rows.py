"""Tables with a row for each endpoint, diagnosis or visit; and outcomes that look wrong."""

import numpy as np
import pandas as pd
import pytest

import bencox
from helpers import fit, read
from portal_files import (
    CLINICAL,
    DAYS,
    DEAD,
    IDS,
    OUTCOME,
    VALUES,
    advice_in,
    assert_is_the_cohort,
    cohort_of,
    refusal,
    warnings_of,
)

ENDPOINTS = pd.concat(
    [CLINICAL.assign(PARAMCD="OS"), CLINICAL.assign(PARAMCD="PFS", days=DAYS // 2, status=1)]
)
VISITS = pd.concat([CLINICAL.assign(days=DAYS // 2, status=0, age=range(60)), CLINICAL])
FLAG, STAGE = "diagnoses.diagnosis_is_primary_disease", "diagnoses.stage"
STAGES = ["", "II", "III"] * 20
DIAGNOSES = pd.concat(
    [
        CLINICAL.assign(**{FLAG: "false", STAGE: "IV"}),
        CLINICAL.assign(**{FLAG: "true", STAGE: STAGES}),
    ]
)
AGE = {"age": {"type": "numeric"}}


def wide(folder, table, **settings):
    table.join(VALUES.T, on="patient_id").to_csv(folder / "wide.csv", index=False)
    return {
        "table": str(folder / "wide.csv"),
        "genes": {"columns": "G*"},
        "outcome": OUTCOME,
    } | settings


def two_files(folder, table, **settings):
    return cohort_of(folder, None, table, **settings)


each_layout = pytest.mark.parametrize("layout", [wide, two_files])


@each_layout
@pytest.mark.parametrize("longest", [{}, {"repeated_rows": "longest"}])
def test_one_endpoint_is_chosen_as_the_refusal_advises(tmp_path, layout, longest):
    settings = layout(tmp_path, ENDPOINTS, **longest)
    message = refusal(settings, "several endpoints")
    assert "repeated_rows" not in message
    counts = assert_is_the_cohort(settings | advice_in(message, "include")).record["counts"]
    assert (counts["rows_not_chosen"], counts["patients_raw"]) == (60, 60)


@each_layout
def test_a_row_that_was_not_chosen_fills_no_gap(tmp_path, layout):
    table = ENDPOINTS.assign(age=np.where(ENDPOINTS.PARAMCD == "OS", "", "50"))
    cohort = read(layout(tmp_path, table, include={"PARAMCD": ["OS"]}))
    assert set(cohort.patients.clinical.text("age")) == {""}


def test_all_criteria_must_hold_in_one_row_and_several_rows_may_meet_them(tmp_path):
    rows = [CLINICAL.assign(arm="a", dose=1), CLINICAL.assign(arm="b", dose=2)]
    table = pd.concat([*rows, *(CLINICAL[:30].assign(arm="a", dose=dose) for dose in (2, 3))])
    cohort = read(two_files(tmp_path, table, include={"arm": ["a"], "dose": {"min": 2}}))
    assert cohort.patients.ids == IDS[:30]
    assert cohort.record["counts"]["patients_ineligible_by_dose"] == 30


@each_layout
@pytest.mark.parametrize("include", [{}, {FLAG: [True]}])
def test_another_cancers_stage_is_never_taken(tmp_path, layout, include):
    cohort = assert_is_the_cohort(layout(tmp_path, DIAGNOSES, include=include))
    assert cohort.patients.clinical.text(STAGE) == STAGES


def test_nor_does_it_make_a_patient_eligible_or_give_a_new_patient_a_risk(tmp_path):
    table = DIAGNOSES.assign(**{STAGE: ["III"] * 60 + ["II", "III"] * 30})
    assert read(two_files(tmp_path, table, include={STAGE: ["III"]})).patients.ids == IDS[1::2]
    settings = two_files(
        tmp_path, table, covariates={"stage": {"type": "categorical", "column": STAGE}}
    )
    model, _ = fit(settings, {"method": "cox", "genes": False, "covariates": True})
    scores = bencox.predict(model, settings["table"], 2).risk_score
    assert scores[::2].nunique() == scores[1::2].nunique() == 1 and scores[0] != scores[1]


@each_layout
@pytest.mark.parametrize("seed", range(3))
def test_the_longest_follow_up_is_kept_as_the_refusal_advises(tmp_path, layout, seed):
    settings = layout(tmp_path, VISITS.sample(frac=1, random_state=seed), covariates=AGE)
    cohort = assert_is_the_cohort(
        settings | advice_in(refusal(settings, "disagree"), "repeated_rows")
    )
    np.testing.assert_array_equal(cohort.patients.clinical.numbers("age"), range(60))


def test_a_covariate_is_not_taken_from_the_last_visit(tmp_path):
    cohort = read(two_files(tmp_path, VISITS.fillna({"age": 99}), repeated_rows="longest"))
    with pytest.raises(bencox.BencoxError, match="only its value at the start"):
        cohort.patients.clinical.numbers("age")


def test_an_event_before_the_last_visit_is_refused(tmp_path):
    table = pd.concat([VISITS, CLINICAL[DEAD][:1].assign(days=9000, status=0)])
    refusal(two_files(tmp_path, table, repeated_rows="longest"), "event is not in the longest")


def test_a_criterion_that_only_the_first_visit_has_is_warned_of(tmp_path):
    table = pd.concat([VISITS[:20], CLINICAL[:20], CLINICAL[20:].assign(age=50)])
    settings = two_files(tmp_path, table, repeated_rows="longest", include={"age": {"min": 0}})
    assert "For 20 patients, `include` leaves out a row with another" in warnings_of(settings)


def dated(last_contact_of_the_dead=None):
    start = pd.Timestamp("2005-01-20")
    end = pd.Series(start + pd.to_timedelta(DAYS, "D"))
    contact = end.mask(DEAD, last_contact_of_the_dead)
    return CLINICAL.drop(columns="days").assign(
        diagnosed=start, date_of_death=end.where(DEAD), last_contact=contact
    )


@pytest.mark.parametrize("of_the_dead", [None, pd.Timestamp("2005-02-01")])
def test_death_and_last_contact_as_two_dates_as_the_refusal_advises(tmp_path, of_the_dead):
    time = {"start": "diagnosed", "end": "last_contact"}
    settings = cohort_of(tmp_path, None, dated(of_the_dead), {"time": time})
    settings["outcome"] |= advice_in(refusal(settings, "date_of_death"), "time")
    assert_is_the_cohort(settings)


def test_visits_by_date_need_the_start_only_once(tmp_path):
    first = dated().assign(status=0, date_of_death=None, last_contact=pd.Timestamp("2005-01-25"))
    table = (
        pd.concat([first, dated().assign(diagnosed=None)]).astype(str).replace(["NaT", "None"], "")
    )
    time = {"start": "diagnosed", "end": {"event": "date_of_death", "censored": "last_contact"}}
    assert_is_the_cohort(cohort_of(tmp_path, None, table, {"time": time}, repeated_rows="longest"))


@pytest.mark.parametrize(
    ("heading", "inverted"),
    [
        *(("CNSR", 1), ("os_censored", 1), ("censored (1=yes, 0=no)", 1), ("death", 0)),
        *(("censor (0=alive, 1=dead)", 0), ("Censor (dead=1; alive=0)", 0), ("cens: 1 = death", 0)),
        *(("status (1=alive, 0=dead)", 1), ("status (1=censored)", 1), ("OS (0: dead)", 1)),
        *(("relapse (1=no relapse, 0=relapse)", 1), ("status", None), ("OS", None)),
    ],
)
@pytest.mark.parametrize("event", [0, 1])
def test_an_inverted_event_is_warned_of_and_the_right_one_is_not(
    tmp_path, heading, inverted, event
):
    table = CLINICAL.rename(columns={"status": heading})
    outcome = {"status": heading, "event": [event], "censored": [1 - event]}
    assert ("swap" in warnings_of(cohort_of(tmp_path, None, table, outcome))) == (event == inverted)


def test_days_to_death_among_the_censored_show_an_inverted_event(tmp_path):
    table = CLINICAL.assign(days_to_death=np.where(DEAD, DAYS, np.nan))
    assert not warnings_of(cohort_of(tmp_path, None, table))
    assert "swap" in warnings_of(cohort_of(tmp_path, None, table, {"event": [0], "censored": [1]}))


@pytest.mark.parametrize(
    ("time", "status", "differ"),
    [
        *(("PFS_MONTHS", "OS_STATUS", True), ("OS.time", "PFI", True), ("rfsTime", "os", True)),
        ("Disease Free (days)", "vital_status", True),
        *(("OS.time", "DSS", False), ("DFS_days", "rfs_event", False), ("dose_days", "PFS", False)),
    ],
)
def test_a_time_and_a_status_of_two_endpoints(tmp_path, time, status, differ):
    table = CLINICAL.rename(columns={"days": time, "status": status})
    found = warnings_of(cohort_of(tmp_path, None, table, {"time": time, "status": status}))
    assert ("different endpoints" in found) == differ
