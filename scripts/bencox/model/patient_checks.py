"""What is wrong with the patients who are about to be scored, by the limits of limits.py."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bencox.arrays import Array
from bencox.inputs.columns import Columns
from bencox.inputs.expression import term_name
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.limits import BlockLimits, covariate_limits, feature_gaps, interval_notes
from bencox.model.support import early_warnings, support_warnings
from bencox.prepare.covariates import Covariate, covariate_numbers
from bencox.prepare.scaling import Scaling
from bencox.prepare.usual_ranges import patient_medians

MOST_NAMED = 3
ANOTHER_SCALE = "the whole profile is on another scale: "


def _worded(message: str, **values: str) -> str:
    """In one pass, since a user's name or unit may hold braces too."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), message)


def _rounded(limit: float) -> str:
    return f"{float(f'{limit:.3g}'):g}"


def profile_findings(z: Array, limits: BlockLimits) -> list[str]:
    """For each patient, why their z-scores are on another scale. Mostly empty."""
    findings, known = [""] * len(z), (~np.isnan(z)).sum(axis=1)
    if not limits["profile"] or not len(rows := np.flatnonzero(known)):
        return findings
    medians = patient_medians(z[rows] if len(rows) < len(z) else z)
    for check in reversed(limits["profile"]):  # so that the first one's message stays
        own = medians[check["median"]]
        fails = (known[rows] >= check["fewest"]) & ((own < check["low"]) | (own > check["high"]))
        for row, value in zip(rows[fails], own[fails], strict=True):
            findings[row] = _worded(check["message"], value=f"{value:,.2f}")
    return findings


def feature_warnings(
    block: str, values: Array, scaling: Scaling, limits: BlockLimits
) -> list[list[str]]:
    """For each patient. `values` (patients x features) are as the file has them."""
    centre, spread = limits["centre"], limits["spread"]
    z = (values - centre) / spread
    notes = [[ANOTHER_SCALE + own] if own else [] for own in profile_findings(z, limits)]

    def about(row: int, column: int) -> str:
        ends = np.array([limits["low"][column], limits["high"][column]])
        low, high = centre[column] + spread[column] * ends
        name, value = term_name(block, scaling.genes[column].name), values[row, column]
        return _worded(
            limits["message"], name=name, value=f"{value:g}", low=_rounded(low), high=_rounded(high)
        )

    wild = (z < limits["low"]) | (z > limits["high"])
    for row in (row for row in np.flatnonzero(wild.any(axis=1)).tolist() if not notes[row]):
        columns = sorted(np.flatnonzero(wild[row]).tolist(), key=lambda j: -abs(z[row, j]))
        notes[row] = [about(row, column) for column in columns[:MOST_NAMED]]
        if (more := len(columns) - MOST_NAMED) > 0:
            notes[row].append(_worded(limits["more"], value=f"{more:,}"))
    # A failed sample, filled with zeros, would pass for an average patient among z-scores.
    if values.shape[1] >= limits["fewest_alike"]:
        for row in np.flatnonzero((values == values[:, :1]).all(axis=1)).tolist():
            notes[row] = [_worded(limits["alike"], value=f"{values[row, 0]:g}")]
    return notes


def failed_features(values: Array, limits: BlockLimits) -> Array:
    """A mask of those that have one value for everyone, as a probe that failed does."""
    # One profile, repeated under several ages or treatments, is one patient.
    if len({hash(row.tobytes()) for row in values}) < limits["fewest_constant"]:
        return np.zeros(values.shape[1], bool)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    enough = (~np.isnan(values)).sum(axis=0) >= limits["fewest_constant"]
    rare = np.abs(low - limits["centre"]) / limits["spread"] >= limits["constant_beyond"]
    return np.asarray((low == high) & enough & rare)


def block_warnings(model: Model, patients: Patients) -> tuple[list[list[str]], list[str]]:
    """Who lacks a whole block: for each patient, and as a summary."""
    notes, summary = [list[str]() for _ in patients.ids], []
    for name in model.blocks if len(patients.blocks) > 1 else ():
        rows = np.flatnonzero(feature_gaps(model, patients, name).all(axis=1))
        note = f"the block {name} is missing, so it counts as the training average"
        for row in rows:
            notes[row].append(note)
        if len(rows):
            summary.append(
                f"Model {model.name}, for {len(rows):,} of {len(notes):,} patients: {note}."
            )
    return notes, summary


def number_findings(item: Covariate, clinical: Columns) -> tuple[dict[int, str], str]:
    """By row, the values outside the usual range; and what that says of the whole column."""
    limits, values = covariate_limits(item), covariate_numbers(clinical, item.declared)
    rows = np.flatnonzero((values < limits["usual"][0]) | (values > limits["usual"][1])).tolist()
    notes = {
        row: _worded(limits["message"], name=item.name, value=f"{values[row]:g}") for row in rows
    }
    known = int((~np.isnan(values)).sum())
    if len(rows) < limits["fewest_unusual"] or len(rows) <= limits["most_unusual"] * known:
        return notes, ""
    count = f"{len(rows):,} of {known:,}"
    return notes, _worded(limits["batch_message"], name=item.name, value=count)


def covariate_warnings(model: Model, clinical: Columns) -> list[list[str]]:
    notes: list[list[str]] = [[] for _ in clinical.rows]
    for item in model.covariates:
        if item.levels:
            for row in np.flatnonzero(item.codes(clinical) == -2).tolist():
                notes[row].append(
                    f"no training patient has this level of {item.name}, so it counts as"
                    f" {item.fill}"
                )
            continue
        by_row, of_all = number_findings(item, clinical)
        for row in range(len(notes)) if of_all else by_row:
            notes[row].append(by_row.get(row, of_all))
    return notes


def time_warnings(
    model: Model, clinical: Columns, days: Array
) -> tuple[list[list[str]], list[str]]:
    """Which risks at these days are not supported: for each patient, and as a summary."""
    notes: list[list[str]] = [[] for _ in clinical.rows]
    counts: dict[str, int] = defaultdict(int)
    for strata, rows in model.strata_of(clinical).items():
        for note in support_warnings(model, strata, days) + early_warnings(model, strata, days):
            counts[note] += len(rows)
            for row in rows:
                notes[row].append(note)
    return notes, [
        f"Model {model.name}, for {count:,} of {len(notes):,} patients: {note}."
        for note, count in counts.items()
    ]


def warnings_column(
    model: Model, patients: Patients, flags: Sequence[list[str]], days: Array
) -> list[str]:
    """For each patient, and within that for each day. `flags` are about their values."""
    by_day = [time_warnings(model, patients.clinical, np.array([day]))[0] for day in days]
    lacking, withheld = block_warnings(model, patients)[0], interval_notes(model, patients)
    return [
        "; ".join(filter(None, [*own, *lacking[row], withheld[row], *at_day[row]]))
        for row, own in enumerate(flags)
        for at_day in by_day
    ]


def name_flagged(ids: Sequence[str], notes: Sequence[Sequence[str]], origin: str) -> list[str]:
    """A warning for the terminal. It names patients, so it goes into no report."""
    flagged = [
        f"'{patient}': {'; '.join(own)}" for patient, own in zip(ids, notes, strict=True) if own
    ]
    if not flagged:
        return []
    rest = f" The `warnings` column has all {len(flagged):,}." if len(flagged) > MOST_NAMED else ""
    return [
        f"{origin}: {len(flagged):,} of {len(ids):,} patients have values unlike the training"
        " patients', so check them before you trust their risks."
        f" {'. '.join(flagged[:MOST_NAMED])}.{rest}"
    ]
