"""What is wrong with each single patient who is about to be scored."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bencox.arrays import Array
from bencox.inputs.columns import Columns
from bencox.inputs.expression import term_name
from bencox.inputs.genes import match_genes
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.support import early_warnings, support_warnings
from bencox.prepare import unusual_values
from bencox.prepare.alterations import CODING_IN_WORDS, LARGEST_CALL
from bencox.prepare.covariates import covariate_numbers
from bencox.prepare.scaling import Scaling
from bencox.settings.cohorts import EXPRESSION

# In training SDs. About one METABRIC patient in 2,000 has a gene beyond 20, and none a covariate
# beyond 7.
GENE_LIMIT, COVARIATE_LIMIT = 20, 7
# Under robust scaling one far value cannot move a risk much, and RNA-seq has many beyond 20.
ROBUST_GENE_LIMIT = 100
# The median distance of a patient's genes from their means is usually 0.7 SDs.
TYPICAL_LIMIT, GENES_FOR_A_TYPICAL_VALUE = 2.5, 10
RATIO_LIMIT = 8  # a log2 copy-number ratio's distance from its mean: 256-fold
MOST_NAMED = 3


def typical_distances(z: Array) -> Array:
    """Each patient's median absolute z-score; zero where too few genes are known to tell."""
    enough = (~np.isnan(z)).sum(axis=1) >= GENES_FOR_A_TYPICAL_VALUE
    typical = np.zeros(len(z))
    typical[enough] = [np.nanmedian(np.abs(z[row])) for row in np.flatnonzero(enough)]
    return typical


def _continuous_warnings(
    block: str, values: Array, z: Array, scaling: Scaling, limit: float
) -> list[list[str]]:
    """`z` holds the values' distances in SDs."""
    names = [term_name(block, gene.name) for gene in scaling.genes]
    noun = "gene" if block == EXPRESSION else f"{block} feature"
    notes: list[list[str]] = [[] for _ in values]
    typical = typical_distances(z)
    limit = ROBUST_GENE_LIMIT if scaling.ranks else limit
    for row in np.flatnonzero(typical > TYPICAL_LIMIT):
        worst = int(np.nanargmax(np.abs(z[row])))
        notes[row].append(
            f"the whole profile is on another scale: its typical {noun} is {typical[row]:,.1f} SDs"
            f" out, as in {names[worst]} = {values[row, worst]:g}"
        )
    wild = (np.abs(z) > limit) & (typical <= TYPICAL_LIMIT)[:, None]
    for row in np.flatnonzero(wild.any(axis=1)):
        columns = sorted(np.flatnonzero(wild[row]), key=lambda column: -abs(z[row, column]))
        notes[row] += [
            f"{names[j]} = {values[row, j]:g} is {abs(z[row, j]):,.0f} SDs out"
            for j in columns[:MOST_NAMED]
        ]
        if len(columns) > MOST_NAMED:
            notes[row].append(f"{len(columns) - MOST_NAMED:,} more {noun}s are far out")
    # A failed sample, filled with zeros, would pass for an average patient among z-scores.
    if values.shape[1] >= 3 * GENES_FOR_A_TYPICAL_VALUE:
        for row in np.flatnonzero((values == values[:, :1]).all(axis=1)):
            notes[row] = [f"every {noun} has the value {values[row, 0]:g}"]
    return notes


def _copy_number_warnings(block: str, values: Array, scaling: Scaling) -> list[list[str]]:
    """Such as -9 or 99 for a missing value."""
    notes: list[list[str]] = [[] for _ in values]
    if not scaling.coding:
        return notes
    impossible = {
        "calls": np.abs(values) > LARGEST_CALL,
        "copies": values < 0,
        "ratios": np.abs(values - scaling.mean) > RATIO_LIMIT,
    }[scaling.coding]
    for row in np.flatnonzero(impossible.any(axis=1)):
        notes[row] = [
            f"{term_name(block, scaling.genes[j].name)} = {values[row, j]:g} is out of range for"
            f" {CODING_IN_WORDS[scaling.coding]}"
            for j in np.flatnonzero(impossible[row])[:MOST_NAMED]
        ]
    return notes


def feature_warnings(
    block: str, values: Array, scaling: Scaling, among_themselves: bool = False
) -> list[list[str]]:
    """For each patient. `values` are as the file has them, and are judged against the training
    patients' or `among_themselves`. No mutation is suspect for being rare."""
    if scaling.kind == "mutation":
        return [[] for _ in values]
    if scaling.kind == "copy_number":
        return _copy_number_warnings(block, values, scaling)
    if among_themselves:  # their own SDs would hide a wild value
        z, limit = unusual_values.distances_from_the_rest(values), unusual_values.GENE_LIMIT
    else:
        z, limit = (values - scaling.mean) / scaling.sd, GENE_LIMIT
    return _continuous_warnings(block, values, z, scaling, limit)


def block_warnings(model: Model, patients: Patients) -> tuple[list[list[str]], list[str]]:
    """Who lacks a whole block: for each patient, and as a summary."""
    notes, summary = [list[str]() for _ in patients.ids], []
    for name in model.blocks if len(patients.blocks) > 1 else ():
        block = patients.blocks[name]
        columns = [at for at in match_genes(model.features(name), block.genes) if at is not None]
        rows = np.flatnonzero(np.isnan(block.values)[:, columns].all(axis=1))
        note = f"the block {name} is missing, so it counts as the training average"
        for row in rows:
            notes[row].append(note)
        if len(rows):
            summary.append(
                f"Model {model.name}, for {len(rows):,} of {len(notes):,} patients: {note}."
            )
    return notes, summary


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
    model: Model, patients: Patients, flags: Sequence[list[str]], days: Array
) -> list[str]:
    """For each patient, and within that for each day. `flags` are about their values."""
    by_day = [time_warnings(model, patients.clinical, np.array([day]))[0] for day in days]
    lacking, _ = block_warnings(model, patients)
    return [
        "; ".join(own + lacking[row] + at_day[row])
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
