"""Follow-up and statuses as they are recorded. Each message's advice is followed."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

from bencox import BencoxError
from bencox.inputs.columns import Columns
from bencox.prepare.covariates import Covariate, learn_covariate
from bencox.settings.cohorts import CovariateSettings
from helpers import read
from portal_files import CLINICAL, DAYS, DEAD, assert_is_the_cohort, cohort_of, warnings_of

START = pd.Series(pd.date_range("2005-01-03", periods=60, freq="17D"))
END = START + pd.to_timedelta(DAYS, "D")
DATES = {"time": {"start": "diagnosed", "end": "last_seen"}}


def advised(settings):
    """The settings, with the outcome's `time` as the refusal words it."""
    with pytest.raises(BencoxError) as refusal:
        read(settings)
    advice = yaml.safe_load(re.search(r"`(time: \{.*\})`", str(refusal.value))[1])
    return settings | {"outcome": settings["outcome"] | advice}


def dated(form):
    return CLINICAL.assign(diagnosed=START.dt.strftime(form), last_seen=END.dt.strftime(form))


@pytest.mark.parametrize("column", ["demographic.days_to_death", "days_to_last_follow_up"])
@pytest.mark.parametrize("follow_up_of_the_dead", ["'--", 10])
def test_either_of_gdcs_times_alone_is_refused(tmp_path, column, follow_up_of_the_dead):
    clinical = CLINICAL.assign(
        **{"demographic.days_to_death": np.where(DEAD, DAYS.astype(str), "'--")},
        days_to_last_follow_up=np.where(DEAD, str(follow_up_of_the_dead), DAYS.astype(str)),
    )
    assert_is_the_cohort(advised(cohort_of(tmp_path, None, clinical, {"time": column})))


def test_a_one_sided_loss_can_be_accepted_and_an_even_one_passes(tmp_path):
    one_sided = CLINICAL.assign(days=np.where(DEAD, DAYS, np.nan))
    assert "are left out" in warnings_of(
        cohort_of(tmp_path, None, one_sided, {"missing_times": "drop"})
    )
    even = CLINICAL.assign(days=np.where(np.arange(60) % 3, DAYS, np.nan))
    assert len(read(cohort_of(tmp_path, None, even))) == 40


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y",
        "%m/%d/%Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y%m%d",
        "%d%b%Y",
    ],
)
def test_two_dates(tmp_path, form):
    assert_is_the_cohort(cohort_of(tmp_path, None, dated(form), DATES))


def test_a_spreadsheets_dates_with_and_without_their_format(tmp_path):
    serial = (END - pd.Timestamp("1899-12-30")).dt.days
    CLINICAL.assign(diagnosed=START, last_seen=serial).to_excel(tmp_path / "a.xlsx", index=False)
    assert_is_the_cohort(cohort_of(tmp_path, outcome=DATES, table=str(tmp_path / "a.xlsx")))


def test_a_date_as_the_time_is_answered_with_the_form_for_dates(tmp_path):
    settings = advised(cohort_of(tmp_path, None, dated("%Y-%m-%d"), {"time": "last_seen"}))
    settings["outcome"]["time"]["start"] = "diagnosed"
    assert_is_the_cohort(settings)


@pytest.mark.parametrize(("order", "days"), [("dmy", 365 + 31), ("mdy", 365 + 1)])
def test_an_ambiguous_day_and_month_is_refused_by_name(tmp_path, order, days):
    clinical = CLINICAL.assign(diagnosed="01/01/2010", last_seen="01/02/2011")
    with pytest.raises(BencoxError, match="line 2.*'diagnosed': '01/01/2010' is ambiguous.*`order"):
        read(cohort_of(tmp_path, None, clinical, DATES))
    settings = cohort_of(tmp_path, None, clinical, {"time": DATES["time"] | {"order": order}})
    assert set(read(settings).outcome.time) == {days}


def test_a_year_of_two_digits_needs_the_order(tmp_path):
    with pytest.raises(BencoxError, match="is ambiguous"):
        read(cohort_of(tmp_path, None, dated("%y/%m/%d"), DATES))
    ordered = {"time": DATES["time"] | {"order": "ymd"}}
    assert_is_the_cohort(cohort_of(tmp_path, None, dated("%y/%m/%d"), ordered))


def test_a_status_can_be_declared_missing(tmp_path):
    clinical = CLINICAL.assign(status=["lost", "Not Reported", *CLINICAL["status"][2:]])
    with pytest.raises(BencoxError, match="'lost' is in neither.*unknown, to `missing`"):
        read(cohort_of(tmp_path, None, clinical))
    cohort = read(cohort_of(tmp_path, None, clinical, {"missing": "lost"}))
    assert cohort.outcome.event.tolist() == DEAD[2:].tolist()
    assert cohort.record["counts"]["patients_missing_outcome"] == 2


def test_a_column_of_censoring_whose_one_is_the_event_draws_a_warning(tmp_path):
    settings = cohort_of(
        tmp_path, None, CLINICAL.assign(censorship=1 - DEAD), {"status": "censorship"}
    )
    assert "swap `event` and `censored`" in warnings_of(settings)
    settings["outcome"] |= {"event": [0], "censored": [1]}
    assert assert_is_the_cohort(settings).record["warnings"] == []


def test_the_portals_words_for_missing_are_no_levels_unless_a_stored_model_has_them():
    cells = ["white", "asian", "[Unknown]", "[Not Evaluated]", "not reported", "'--"]
    clinical = Columns("table", ["race"], [[cell] for cell in cells], cells)
    declared = CovariateSettings(column="race", type="categorical")
    assert learn_covariate("race", declared, clinical).gaps(clinical).sum() == 4
    stored = Covariate("race", declared, "white", ["white", "asian", "[Unknown]"])
    assert stored.codes(clinical).tolist() == [0, 1, 2, -1, -1, -1]
