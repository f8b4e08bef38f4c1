"""Eligibility criteria as a paper words them."""

from bencox.settings.base import Label
from bencox.settings.cohorts import CohortSettings, Range
from bencox.settings.labels import Labels

MOST_VALUES_SHOWN = 8


def _values(cohort: CohortSettings, column: str, values: list[Label], labels: Labels) -> str:
    """Patients' ids are only counted, since these words go into a paper."""
    if cohort.holds_ids(column) or len(values) > MOST_VALUES_SHOWN:
        return f"one of the {len(values):,} listed"
    covariate = labels.covariate_of(column)
    return " or ".join(labels.level(covariate, value, False) or "empty" for value in values)


def eligible_in_words(cohort: CohortSettings, labels: Labels) -> list[str]:
    """As in "ER status was positive" and "age was 18 to 70"."""
    return [
        f"{labels.column(column, False)} was "
        + (own.in_words if isinstance(own, Range) else _values(cohort, column, own, labels))
        for column, own in cohort.include.items()
    ]


def _outside(limits: Range) -> str:
    low, high = (str(limit).removesuffix(".0") for limit in (limits.min, limits.max))
    if limits.max is None:
        return f"{'before' if limits.dates else 'below'} {low}"
    if limits.min is None:
        return f"{'after' if limits.dates else 'above'} {high}"
    return f"outside {low} to {high}"


def ineligible_in_words(cohort: CohortSettings, labels: Labels) -> dict[str, str]:
    """By column, as in "ER status other than positive" and "Age below 18"."""
    return {
        column: f"{labels.column(column)} {_outside(own)}"
        if isinstance(own, Range)
        else f"{labels.column(column)} other than {_values(cohort, column, own, labels)}"
        for column, own in cohort.include.items()
    }
