"""What is wrong with each single patient who is about to be scored."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bencox.arrays import Array
from bencox.inputs.columns import Columns
from bencox.model.fitted import Model
from bencox.model.support import early_warnings, support_warnings
from bencox.prepare.covariates import covariate_numbers
from bencox.prepare.scaling import Scaling

# In training SDs. About one METABRIC patient in 2,000 has a gene beyond 20, and none a covariate
# beyond 7.
GENE_LIMIT, COVARIATE_LIMIT = 20, 7
# Under robust scaling one far value cannot move a risk much, and RNA-seq has many beyond 20.
ROBUST_GENE_LIMIT = 100
# The median distance of a patient's genes from their means is usually 0.7 SDs.
TYPICAL_LIMIT, GENES_FOR_A_TYPICAL_VALUE = 2.5, 10
MOST_NAMED = 3


def typical_distances(z: Array) -> Array:
    """Each patient's median absolute z-score; zero where too few genes are known to tell."""
    enough = (~np.isnan(z)).sum(axis=1) >= GENES_FOR_A_TYPICAL_VALUE
    typical = np.zeros(len(z))
    typical[enough] = [np.nanmedian(np.abs(z[row])) for row in np.flatnonzero(enough)]
    return typical


def gene_warnings(
    values: Array, z: Array, scaling: Scaling, limit: float | None = None
) -> list[list[str]]:
    """For each patient. `values` are as the file has them, and `z` their distances in SDs."""
    notes: list[list[str]] = [[] for _ in values]
    typical = typical_distances(z)
    limit = ROBUST_GENE_LIMIT if scaling.ranks else limit or GENE_LIMIT
    for row in np.flatnonzero(typical > TYPICAL_LIMIT):
        worst = int(np.nanargmax(np.abs(z[row])))
        notes[row].append(
            f"the whole profile is on another scale: its typical gene is {typical[row]:,.1f} SDs"
            f" out, as in {scaling.genes[worst].name} = {values[row, worst]:g}"
        )
    wild = (np.abs(z) > limit) & (typical <= TYPICAL_LIMIT)[:, None]
    for row in np.flatnonzero(wild.any(axis=1)):
        columns = sorted(np.flatnonzero(wild[row]), key=lambda column: -abs(z[row, column]))
        notes[row] += [
            f"{scaling.genes[j].name} = {values[row, j]:g} is {abs(z[row, j]):,.0f} SDs out"
            for j in columns[:MOST_NAMED]
        ]
        if len(columns) > MOST_NAMED:
            notes[row].append(f"{len(columns) - MOST_NAMED:,} more genes are far out")
    # A failed sample, filled with zeros, would pass for an average patient among z-scores.
    if values.shape[1] >= 3 * GENES_FOR_A_TYPICAL_VALUE:
        for row in np.flatnonzero((values == values[:, :1]).all(axis=1)):
            notes[row] = [f"every gene has the value {values[row, 0]:g}"]
    return notes


def covariate_warnings(model: Model, clinical: Columns) -> list[list[str]]:
    notes: list[list[str]] = [[] for _ in clinical.rows]
    for item in model.covariates:
        if item.levels:
            for row in np.flatnonzero(item.codes(clinical) == -2):
                notes[row].append(
                    f"no training patient has this level of {item.name}, so it counts as"
                    f" {item.fill}"
                )
            continue
        values, z = covariate_numbers(clinical, item.declared), item.encode(clinical)[:, 0]
        for row in np.flatnonzero(np.abs(z) > COVARIATE_LIMIT):
            notes[row].append(f"{item.name} = {values[row]:g} is {abs(z[row]):,.0f} SDs out")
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
    model: Model, clinical: Columns, flags: Sequence[list[str]], days: Array
) -> list[str]:
    """For each patient, and within that for each day. `flags` are about their values."""
    by_day = [time_warnings(model, clinical, np.array([day]))[0] for day in days]
    return ["; ".join(own + at_day[row]) for row, own in enumerate(flags) for at_day in by_day]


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
