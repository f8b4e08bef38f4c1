"""Eligibility criteria as a paper words them."""

from bencox.settings.base import Label
from bencox.settings.cohorts import Range
from bencox.settings.labels import Labels


def _values(column: str, values: list[Label], labels: Labels) -> str:
    covariate = labels.covariate_of(column)
    return " or ".join(labels.level(covariate, value, False) or "empty" for value in values)


def eligible_in_words(column: str, criterion: list[Label] | Range, labels: Labels) -> str:
    """As in "ER status was positive" and "age was 18 to 70"."""
    own = criterion.in_words if isinstance(criterion, Range) else _values(column, criterion, labels)
    return f"{labels.column(column, False)} was {own}"


def ineligible_in_words(column: str, criterion: list[Label] | Range, labels: Labels) -> str:
    """As in "ER status other than positive" and "Age below 18"."""
    name = labels.column(column)
    if not isinstance(criterion, Range):
        return f"{name} other than {_values(column, criterion, labels)}"
    low, high = (str(limit).removesuffix(".0") for limit in (criterion.min, criterion.max))
    if criterion.max is None:
        return f"{name} {'before' if criterion.dates else 'below'} {low}"
    if criterion.min is None:
        return f"{name} {'after' if criterion.dates else 'above'} {high}"
    return f"{name} outside {low} to {high}"
