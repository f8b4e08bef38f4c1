"""Events and their causes."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.columns import Columns
from bencox.labels import is_missing, label_key
from bencox.settings.cohorts import ALL, Causes
from bencox.survival.outcome import Outcome


def classify(
    clinical: Columns, column: str, classes: Sequence[Sequence[object]], fix: str
) -> Array:
    """The class that lists each row's value, or -1 where it is missing."""
    known = {label_key(label): index for index, labels in enumerate(classes) for label in labels}
    cells = clinical.text(column)
    for row, cell in enumerate(cells):
        if label_key(cell) not in known and not is_missing(cell):
            found = [value for value, _ in Counter(cells).most_common() if not is_missing(value)]
            raise BencoxError(
                f"{clinical.place(row, column)}: '{cell}' is in {fix}. The column holds"
                f" {listing(found)}."
            )
    return np.array([known.get(label_key(cell), -1) for cell in cells], dtype=int)


def event_in_words(record: Mapping[str, object]) -> str:
    """As in "DECEASED in the column OS_STATUS". Format 1 models did not record the column."""
    column = f"column {record['status']}" if record.get("status") else "status column"
    return f"{record['event']} in the {column}"


def events_by_cause(clinical: Columns, event: Array, causes: Causes) -> dict[str, Array]:
    """Who had an event of each cause. An unknown cause is none, unless `unknown` names one."""
    names, rows = list(causes.values), np.flatnonzero(event)
    fix = "none of the outcome's `causes`; add it to one, or leave the cell empty if unknown"
    found = classify(clinical.take(rows), causes.column, list(causes.values.values()), fix)
    if causes.unknown != "censor":
        found[found < 0] = names.index(causes.unknown)
    cause = np.full(len(event), -1)
    cause[rows] = found
    return {name: cause == index for index, name in enumerate(names)}


def outcome_of_cause(
    clinical: Columns, outcome: Outcome, cause: str, causes: Causes | None
) -> Outcome:
    """The events that one component of a model is fitted to."""
    if cause == ALL or causes is None:
        return outcome
    return outcome.of_cause(events_by_cause(clinical, outcome.event, causes)[cause])
