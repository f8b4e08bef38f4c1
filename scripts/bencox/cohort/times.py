"""Follow-up as it is recorded: one column, a column for each status, or two dates."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import hypergeom

from bencox.arrays import DAYS_PER_MONTH, DAYS_PER_YEAR, Array
from bencox.cohort.outcome import classify
from bencox.errors import BencoxError, listing
from bencox.inputs.annotation import mostly_text
from bencox.inputs.columns import Columns
from bencox.inputs.dates import is_date, order_shown, read_dates
from bencox.labels import is_missing, name_key
from bencox.settings.cohorts import OutcomeSettings

DAYS_PER = {"days": 1.0, "weeks": 7.0, "months": DAYS_PER_MONTH, "years": DAYS_PER_YEAR}
# The names of columns that hold the time of one status only: for the censored, and for deaths.
OF_LAST_CONTACT = re.compile(r"last.?(follow|contact|seen|visit|known|alive|fu)")
OF_DEATH = re.compile(r"(days|months|years).to.death|death.?(days|date)|date.?(of.)?death|^dod$")
# As pandas, Python and R print one.
_DURATION = re.compile(r"-?\d+(\.\d+)? days?(,? \+?\d+:\d\d:\d\d(\.\d+)?)?")
# No study lasts so many days, and any of a fortnight lasts more seconds.
TOO_MANY_FOR_A_TIME = 1e6


def _plausible(times: Array, place: str) -> Array:
    """A duration that was cast to a number, as `Surv.from_arrays` does, has lost its unit."""
    if (times > 0).any() and (median := np.median(times[times > 0])) > TOO_MANY_FOR_A_TIME:
        raise BencoxError(
            f"{place}: the typical time is {median:.3g}, which looks like a duration in seconds or"
            " less. Give days, as in (end - start).dt.days."
        )
    return times


def in_unit(times: ArrayLike, days_per_unit: float | None, name: str) -> Array:
    """The argument `name` as numbers in that unit, if it is known. Durations are converted."""
    given = np.atleast_1d(times)
    if given.dtype.kind == "O" and given.ndim == 1:
        given = pd.Series(given).fillna(np.nan).infer_objects().to_numpy()
    if given.dtype.kind == "m" and days_per_unit:
        return given.astype("timedelta64[us]") / np.timedelta64(1, "D") / days_per_unit
    if given.dtype.kind == "m":
        raise BencoxError(f"{name} holds durations, so set `time_unit` and fit again.")
    if given.dtype.kind not in "iuf" or given.ndim > 1:
        raise BencoxError(
            f"{name} must list numbers or durations, and is {given.dtype} of shape {given.shape}."
        )
    return _plausible(given.astype(float), name)


def risk_times(times: ArrayLike, days_per_unit: float | None, name: str) -> Array:
    at = in_unit(times, days_per_unit, name)
    if not at.size or not (np.isfinite(at) & (at >= 0)).all():
        raise BencoxError(f"{name} must be zero or more, not {listing(at)}.")
    return at


def column_in_days(clinical: Columns, column: str, unit: str | None) -> Array:
    """Numbers are in `unit`. Durations, such as `365 days`, bring their own."""
    cells = ["" if is_missing(cell) else cell for cell in clinical.text(column)]
    if all(map(_DURATION.fullmatch, filter(None, cells))):
        return in_unit(pd.to_timedelta(cells), 1, column)
    place = f"{clinical.origin}, column '{column}'"
    return _plausible(clinical.numbers(column), place) * DAYS_PER[str(unit)]


def _durations(clinical: Columns, column: str, outcome: OutcomeSettings) -> Array:
    for row, cell in enumerate(clinical.text(column)[:50]):
        if is_date(cell):
            others = [
                name
                for index, name in enumerate(clinical.header)
                if name_key(name) != name_key(column) and is_date(clinical.rows[row][index])
            ]
            raise BencoxError(
                f"{clinical.place(row, column)}: '{cell}' is a date, and no duration. Write"
                f" `time: {{start: COLUMN, end: {_as_written(*outcome.ends)}}}`, with the"
                f" column of the dates on which follow-up starts. Other dates:"
                f" {listing(others)}."
            )
    return column_in_days(clinical, column, outcome.unit)


def _as_written(censored: str, event: str) -> str:
    return event if event == censored else f"{{event: {event}, censored: {censored}}}"


def date_order(clinical: Columns, outcome: OutcomeSettings) -> str | None:
    """All the outcome's dates together may show it, where one column does not."""
    columns = [name for name in outcome.columns if name != outcome.status]
    return outcome.date_order or order_shown(clinical, columns)


def read_ends(clinical: Columns, status: Array, outcome: OutcomeSettings) -> Array:
    """In days or as dates, with NaN where missing. `status` is 1, 0 for censored, or -1."""
    ends, order = np.full(len(status), np.nan), outcome.dates and date_order(clinical, outcome)
    of_row = np.array(outcome.ends)[np.maximum(status, 0)]
    for column in dict.fromkeys(outcome.ends):
        own = clinical.take(rows := np.flatnonzero((of_row == column) & (status >= 0)))
        if outcome.dates:
            ends[rows] = read_dates(own, [column], order or None)[0]
        else:
            ends[rows] = _durations(own, column, outcome)
    return ends


def _partner(clinical: Columns, outcome: OutcomeSettings, code: int) -> str | None:
    """Another column that, by its name, has the times of these patients, whose status is `code`."""
    form = OF_DEATH if code else OF_LAST_CONTACT
    for name in clinical.header:
        named = form.search(key := name_key(name)) or outcome.dates and code and key == "died"
        if named and key not in map(name_key, outcome.columns):
            cells = [cell for cell in clinical.undisputed(name) if not is_missing(cell)]
            if cells and (all(map(is_date, cells)) if outcome.dates else not mostly_text(cells)):
                return name
    return None


def _both_columns(outcome: OutcomeSettings, partner: str | None, code: int) -> str:
    both = _as_written(*(outcome.ends[0], partner or "COLUMN")[:: 1 if code else -1])
    return (
        f"`time: {{start: {outcome.start}, end: {both}}}`" if outcome.dates else f"`time: {both}`"
    )


def _check_deaths_are_not_cut_short(deaths: Columns, outcome: OutcomeSettings) -> None:
    """The last follow-up, as in GDC, is often earlier than the death."""
    column = outcome.ends[1]
    if OF_LAST_CONTACT.search(name_key(column)) and (partner := _partner(deaths, outcome, 1)):
        rows = list(map(list, zip(deaths.undisputed(partner), deaths.text(column), strict=True)))
        own = replace(deaths, header=[partner, column], rows=rows)
        if outcome.dates:
            death, last = read_dates(own, own.header, date_order(deaths, outcome))
        else:
            death, last = (column_in_days(own, name, outcome.unit) for name in own.header)
        if later := int((death > last).sum()):
            raise BencoxError(
                f"{deaths.origin}: for {later:,} patients with the event, '{partner}' is later than"
                f" '{column}'. Write {_both_columns(outcome, partner, 1)}."
            )


def check_times_suit_statuses(
    clinical: Columns, days: Array, status: Array, outcome: OutcomeSettings
) -> None:
    """Leaving out the patients of one status makes every risk wrong."""
    if outcome.missing_times == "drop":
        return
    lost, one_column = np.isnan(days), len(set(outcome.ends)) == 1
    for code, who in enumerate(["are censored", "had the event"]):
        theirs, all_of_status = int((lost & (status == code)).sum()), int((status == code).sum())
        by_chance = hypergeom.sf(theirs - 1, len(days), all_of_status, lost.sum())
        if theirs < max(0.9 * lost.sum(), 0.1 * all_of_status, 1) or by_chance > 0.001:
            continue
        fix = "Check that `event` and `censored` are not swapped, and then fill in their times"
        if one_column:
            partner = _partner(clinical.take(np.flatnonzero(lost)), outcome, code)
            both = _both_columns(outcome, partner, code)
            fix = f"If their times are in another column, write {both}"
        raise BencoxError(
            f"{clinical.origin}: {theirs:,} of the {all_of_status:,} patients who {who} have no"
            f" time, and only {lost.sum() - theirs:,} others. Without them every risk would be too"
            f" {'low' if code else 'high'}. {fix}."
        )
    if one_column:
        _check_deaths_are_not_cut_short(clinical.take(np.flatnonzero(status == 1)), outcome)


def read_status(clinical: Columns, outcome: OutcomeSettings) -> Array:
    """1 for an event, 0 if censored, and -1 if missing."""
    fix = (
        "neither `event` nor `censored` of the cohort's outcome. Add it to the one that it means"
        " or, if it leaves the outcome unknown, to `missing`"
    )
    classes = [outcome.censored, outcome.event, outcome.missing]
    status = classify(clinical, outcome.status, classes, fix)
    return np.where(status > 1, -1, status)


def read_outcome(clinical: Columns, outcome: OutcomeSettings) -> tuple[Array, Array]:
    """Days of follow-up, with NaN where missing, and the status."""
    days = read_ends(clinical, status := read_status(clinical, outcome), outcome)
    if outcome.start:
        days -= read_dates(clinical, [outcome.start], date_order(clinical, outcome))[0]
    return days, status
