"""When a patient is under observation: from their entry, and until the study's censoring."""

from collections.abc import Iterator, Mapping

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.cohort.times import column_in_days, date_order
from bencox.errors import BencoxError, counted
from bencox.inputs.columns import Columns
from bencox.inputs.dates import is_date, read_dates
from bencox.labels import is_missing
from bencox.settings.cohorts import OutcomeSettings
from bencox.survival.outcome import Outcome

ROUNDING = 1e-9  # of a time, by the change of its unit


def read_entry(clinical: Columns, outcome: OutcomeSettings) -> Array:
    """Days from the origin to entry, with NaN where missing. Only dates give negative ones."""
    column = str(outcome.entry)
    if outcome.start:
        start, entry = read_dates(clinical, [outcome.start, column], date_order(clinical, outcome))
        return entry - start
    for row, cell in enumerate(clinical.text(column)[:50]):
        if not is_missing(cell) and is_date(cell):
            raise BencoxError(
                f"{clinical.place(row, column)}: '{cell}' is a date, but the outcome's `time` is a"
                f" duration. Give the entry in {outcome.unit} since the same origin, or write"
                " `time: {start: COLUMN, end: COLUMN}` with dates."
            )
    entry = column_in_days(clinical, column, outcome.unit)
    if len(negative := np.flatnonzero(entry < 0)):  # it may as well be a code for missing
        raise BencoxError(
            f"{clinical.place(negative[0], column)}: the entry"
            f" {clinical.text(column)[negative[0]]} is negative"
            f" ({counted(len(negative), 'patient')} in all). Write 0 for a patient who was observed"
            " from the origin, and leave it empty if it is unknown. To leave them out, add"
            f" `include: {{{column}: {{min: 0}}}}` to the cohort."
        )
    return entry


def with_events_at_zero(days: Array, event: Array) -> Array:
    """A patient is at risk only after day 0, so an event on that day is put half a day later, and
    still before every other time. Leaving those out would lower every risk."""
    return np.where(event & (days == 0), np.min(days, where=days > 0, initial=1) / 2, days)


def ever_at_risk(
    recorded: Outcome, outcome: OutcomeSettings, place: str
) -> tuple[Array, dict[str, int]]:
    """A mask of the patients who are observed for some time, and the counts of the others. `place`
    is that of the entry."""
    days, entry, followed = recorded.time, recorded.entry, recorded.time > 0
    counts = {"patients_nonpositive_time": int((~followed).sum())}
    if entry is None:
        return followed, counts
    known, in_time = followed & ~np.isnan(entry), followed & (entry < days)
    if (later := int((known & (entry > days)).sum())) > known.sum() / 2:
        unit = f"in {outcome.unit or 'the unit of its time'}, from the same origin"
        raise BencoxError(
            f"{place}: {later:,} of {known.sum():,} patients enter after their follow-up has ended."
            f" The outcome's `entry` must be {'the date of entry' if outcome.dates else unit}."
        )
    counts["patients_missing_entry"] = int((followed & ~known).sum())
    counts["patients_entry_not_before_exit"] = int((known & ~in_time).sum())
    if outcome.censor_years:
        too_late = in_time & (entry >= outcome.censor_years * DAYS_PER_YEAR * (1 - ROUNDING))
        counts["patients_entry_after_censoring"] = int(too_late.sum())
        in_time &= ~too_late
    return in_time, counts


def as_observed(recorded: Outcome, censor_years: float | None) -> tuple[Outcome, dict[str, int]]:
    """The outcome within the study's window, and the counts of what that changes."""
    time, event, entry, counts = recorded.time, recorded.event, recorded.entry, {}
    if entry is not None:
        counts["patients_entered_late"] = int((entry > 0).sum())
        counts["patients_entered_before_origin"] = int((entry < 0).sum())
        entry = np.maximum(entry, 0) if (entry > 0).any() else None
    if censor_years:
        end = censor_years * DAYS_PER_YEAR
        beyond = time > end * (1 + ROUNDING)  # an event at that very time counts
        counts["patients_censored_administratively"] = int(beyond.sum())
        counts["events_after_censoring"] = int((event & beyond).sum())
        time, event = np.minimum(time, end), event & ~beyond
    return Outcome(time, event, entry), counts


def about_entry(counts: Mapping[str, int], outcome: OutcomeSettings) -> Iterator[str]:
    if not outcome.entry:
        return
    if not counts["patients_entered_late"]:
        yield f"By '{outcome.entry}', nobody enters after the origin, so no entry is delayed."
    if early := counts["patients_entered_before_origin"]:
        yield (
            f"For {counted(early, 'patient')}, the date in '{outcome.entry}' is before follow-up"
            " starts. They are at risk from its start."
        )
