"""Delayed entry and administrative censoring, as they are read from a file."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

from bencox import BencoxError
from bencox.cohort.outcome import events_by_cause
from bencox.files import store, stored
from bencox.pipeline.cohort_version import _same_cohort
from bencox.settings.cohorts import Causes, CohortSettings
from helpers import CAUSES, read
from portal_files import CLINICAL, DAYS, DEAD, VALUES, cohort_of, tabs, warnings_of

ENTRY = DAYS // 3
START = pd.Series(pd.date_range("2005-01-03", periods=60, freq="17D"))
DATES = {"time": {"start": "diagnosed", "end": "last_seen"}}


def entering(folder, entry, clinical=CLINICAL, **outcome):
    return cohort_of(folder, None, clinical.assign(biopsy=entry), {"entry": "biopsy", **outcome})


def dates(days):
    return (START + pd.to_timedelta(days, "D")).dt.strftime("%d.%m.%Y")


def test_entry_is_in_the_outcomes_unit_and_survives_the_file(tmp_path):
    cohort = read(entering(tmp_path, ENTRY / 7, CLINICAL.assign(days=DAYS / 7), unit="weeks"))
    store(cohort, tmp_path / "c.pickle")
    np.testing.assert_allclose(stored(tmp_path / "c.pickle").outcome.entry, ENTRY)


def test_entry_as_a_date_and_before_the_origin(tmp_path):
    clinical = CLINICAL.assign(diagnosed=dates(0 * DAYS), last_seen=dates(DAYS))
    cohort = read(entering(tmp_path, dates(np.r_[-5, ENTRY[1:]]), clinical, **DATES))
    np.testing.assert_array_equal(cohort.outcome.entry, np.r_[0, ENTRY[1:]])
    assert cohort.record["counts"]["patients_entered_before_origin"] == 1
    assert "For 1 patient, the date in 'biopsy' is before" in cohort.record["warnings"][0]


def test_those_who_are_never_at_risk_are_counted(tmp_path):
    clinical = CLINICAL.assign(days=[100, 100, 100, 3000, *DAYS[4:]])
    entry = [np.nan, 100, 101, 1461, *ENTRY[4:]]
    cohort = read(entering(tmp_path, entry, clinical, censor_years=4))
    assert cohort.record["counts"].items() >= {
        ("patients_missing_entry", 1),
        ("patients_entry_not_before_exit", 2),
        ("patients_entry_after_censoring", 1),
        ("patients", 56),
    }
    np.testing.assert_array_equal(cohort.outcome.entry, ENTRY[4:])


@pytest.mark.parametrize(
    ("entry", "outcome", "message"),
    [
        (ENTRY * 30, {}, "60 of 60 patients enter after.*must be in days"),
        (dates(ENTRY), {}, "line 2.*is a date, but the outcome's `time` is a duration"),
        (np.nan, {}, "0 patients can be analysed.*60 without a time of entry"),
        (ENTRY, {"entry": "Days"}, "`entry` is 'Days', a column of the time"),
        (ENTRY, {"entry": "biopsie"}, "no column 'biopsie'. The nearest: 'biopsy'"),
        (0, {"censor_years": 0.01}, "no event falls within `censor_years`"),
    ],
)
def test_a_window_that_cannot_be_meant_is_refused(tmp_path, entry, outcome, message):
    settings = entering(tmp_path, entry)
    with pytest.raises(BencoxError, match=message):
        read(settings | {"outcome": settings["outcome"] | outcome})


def test_a_negative_entry_is_refused_with_advice_that_works(tmp_path):
    settings = entering(tmp_path, np.r_[-99, ENTRY[1:]])
    with pytest.raises(BencoxError, match="line 2.*the entry -99 is negative") as refusal:
        read(settings)
    advice = yaml.safe_load(re.search("`(include: .*)`", str(refusal.value))[1])
    assert len(read(settings | advice)) == 59


def test_entry_at_the_origin_is_no_delay_and_entry_may_be_a_covariate(tmp_path):
    settings = entering(tmp_path, 0) | {"covariates": {"biopsy": {"type": "numeric"}}}
    assert read(settings).outcome.entry is None and "no entry is delayed" in warnings_of(settings)


def test_a_changed_entry_is_another_cohort(tmp_path):
    settings, file = entering(tmp_path, ENTRY), tmp_path / "c.pickle"
    store(read(settings), file)
    assert _same_cohort(CohortSettings(**settings), file, [])
    assert not _same_cohort(CohortSettings(**entering(tmp_path, ENTRY + 1)), file, [])


@pytest.mark.parametrize(("unit", "years", "end"), [("months", 10, 120), ("months", 0.7, 8.4)])
def test_later_events_of_every_cause_are_censored(tmp_path, unit, years, end):
    times = np.tile([end / 2, end, end + 0.01, 2 * end], 15)
    clinical = CLINICAL.assign(days=times, status=1, cause=["cancer"] * 32 + ["other"] * 28)
    cohort = read(cohort_of(tmp_path, None, clinical, {"unit": unit, "censor_years": years}))
    np.testing.assert_allclose(cohort.outcome.time, np.minimum(times, end) * 30.4375)
    assert cohort.outcome.time.max() == years * 365.25
    np.testing.assert_array_equal(cohort.outcome.event, times <= end)
    by_cause = events_by_cause(cohort.patients.clinical, cohort.outcome.event, Causes(**CAUSES))
    assert (by_cause["cancer"].sum(), by_cause["other"].sum()) == (16, 14)
    assert cohort.record["counts"]["events_after_censoring"] == 30


def test_censoring_hides_no_copy_of_the_outcome_and_draws_no_doubt_of_the_unit(tmp_path):
    matrix = tabs(VALUES.T.assign(X1=DAYS / 365, X2=1.0 * DEAD).T)
    cohort = read(cohort_of(tmp_path, matrix, outcome={"censor_years": 0.9}))
    assert [gene.name for gene in cohort.patients.expression.genes] == list(VALUES.index)
    assert "`unit`" not in " ".join(cohort.record["warnings"])
