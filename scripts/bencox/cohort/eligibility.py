"""Who meets a cohort's `include`, and which criterion leaves each of the others out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.columns import Columns
from bencox.inputs.dates import read_dates
from bencox.labels import is_missing, label_key, name_key
from bencox.settings.base import Label
from bencox.settings.cohorts import CohortSettings, Range
from bencox.settings.faults import suggestion

# With a column's name after them, these are items of the patient flow.
INELIGIBLE, UNKNOWN = "patients_ineligible_by_", "patients_with_unknown_"
# A code with leading zeros is text: YAML reads an unquoted 010 as 8, which must not match 008.
_DECIMAL = re.compile(r"[+-]?(0|[1-9]\d*)[.,]\d+")
_NO_AND_YES = (("off", "on"), ("0", "1"), ("n", "y"), ("f", "t"))
FEWEST_VALUES_IN_A_RANGE = 10


@dataclass(frozen=True)
class Eligibility:
    columns: list[str]  # of the criteria, in the order in which they are applied
    met: Array  # rows: how many criteria it met before the first that it did not
    unknown: Array  # rows: whether it lacks the value of that criterion

    @property
    def eligible(self) -> Array:
        return self.met == len(self.columns)

    def take(self, rows: Sequence[int] | Array) -> "Eligibility":
        return replace(self, met=self.met[rows], unknown=self.unknown[rows])

    def counts(self) -> dict[str, int]:
        counts = {}
        for step, column in enumerate(self.columns):
            counts[UNKNOWN + column] = int(((self.met == step) & self.unknown).sum())
            counts[INELIGIBLE + column] = int(((self.met == step) & ~self.unknown).sum())
        return counts


def _key(label: Label) -> str:
    key = label_key(label)
    return str(float(key.replace(",", "."))) if _DECIMAL.fullmatch(key) else key


def _key_among(value: Label, present: set[str]) -> str:
    """YAML gives one Boolean for yes, true and on. A column may spell it in further ways."""
    if isinstance(value, bool):
        known = {key for key in present if not is_missing(key)}
        for pair in _NO_AND_YES:
            if known and known <= set(pair):
                return pair[value]
        if _key(value) not in present:
            return "on" if value else "off"
    return _key(value)


def _listed_keys(table: Columns, column: str, values: list[Label]) -> set[str]:
    """A value that nobody has is a slip, which would leave patients out without a word."""
    cells = table.undisputed(column)
    present = set(map(_key, cells))
    for value in values:
        if _key_among(value, present) not in present:
            held = [cell for cell, _ in Counter(cells).most_common() if not is_missing(cell)]
            raise BencoxError(
                f"{table.origin}, column '{column}': nobody has '{value}', which `include` lists."
                f" The column holds {listing(held)}. "
                + (f"{hint} " if (hint := suggestion(str(value), held)) else "")
                + "Spell it as the column does, in quotes, or remove it. A range is written"
                " {min: 18, max: 70}."
            )
    return {_key_among(value, present) for value in values}


def _in_range(clinical: Columns, column: str, limits: Range, order: str | None) -> Array:
    values = read_dates(clinical, [column], order)[0] if limits.dates else clinical.numbers(column)
    low, high = (
        limit.toordinal() if isinstance(limit, date) else limit
        for limit in (limits.min, limits.max)
    )
    inside = (values >= (-np.inf if low is None else low)) & (
        values <= (np.inf if high is None else high)
    )
    if len(values) and not inside.any():
        cells = clinical.text(column)
        raise BencoxError(
            f"{clinical.origin}, column '{column}': nobody who is otherwise eligible has a value"
            f" that is {limits.in_words}. Theirs run from {cells[values.argmin()]} to"
            f" {cells[values.argmax()]}. Correct the range under `include`."
        )
    return inside


def _lacking(cells: list[str], column: str, settings: CohortSettings) -> Array:
    """A covariate's codes for missing, such as -99, mean the same here."""
    codes = {
        _key(code)
        for item in settings.declared_covariates.values()
        if name_key(item.column) == name_key(column)
        for code in item.missing or []
    }
    return np.array([is_missing(cell) or _key(cell) in codes for cell in cells], bool)


def judge(samples: Columns, table: Columns, settings: CohortSettings) -> Eligibility:
    """Apply the criteria in turn. `table` has the source's rows without measurements too."""
    met, unknown = np.zeros(len(samples.rows), int), np.zeros(len(samples.rows), bool)
    for step, (column, criterion) in enumerate(settings.include.items()):
        rows = np.flatnonzero(met == step)
        remaining = samples.take(rows)
        if settings.table:  # its rows were chosen before they were merged, so they are judged alike
            remaining = remaining.settled(column)
        cells = remaining.text(column)
        lacking = _lacking(cells, column, settings)
        if isinstance(criterion, Range):
            meets, known = ~lacking, remaining.take(np.flatnonzero(~lacking))
            meets[~lacking] = _in_range(known, column, criterion, settings.outcome.date_order)
        else:
            listed = _listed_keys(table, column, criterion)
            meets = np.array([_key(cell) in listed for cell in cells], bool)
        met[rows[meets]] += 1
        unknown[rows[lacking & ~meets]] = True
    return Eligibility(list(settings.include), met, unknown)


def _values_between(cells: list[str], values: list[Label]) -> int:
    ends = [float(value) for value in values if type(value) in (int, float)]
    if len(ends) != 2 or len(values) != 2:
        return 0
    numbers = {float(key) for key in map(_key, cells) if re.fullmatch(r"-?\d+(\.\d+)?", key)}
    return sum(min(ends) < number < max(ends) for number in numbers)


def about_criteria(table: Columns, settings: CohortSettings) -> Iterator[str]:
    """Criteria that can be applied, and may not do what was meant."""
    of_outcome = set(map(name_key, settings.outcome.time_and_status))
    for column, criterion in settings.include.items():
        if name_key(column) in of_outcome:
            yield (
                f"`include` selects on '{column}', which is the outcome, so the risks will not hold"
                " for new patients. To end follow-up early, use `censor_years`; to start it late,"
                " `entry`."
            )
        if isinstance(criterion, list) and (
            _values_between(table.undisputed(column), criterion) >= FEWEST_VALUES_IN_A_RANGE
        ):
            low, high = sorted(criterion, key=float)
            yield (
                f"`include` takes only the two values {low} and {high} of '{column}'. For all"
                f" between them, write {{min: {low}, max: {high}}}."
            )
