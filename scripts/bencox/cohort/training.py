"""The checks that every training cohort meets, whether it comes from files or a data frame."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bencox.arrays import Array
from bencox.cohort import cautions
from bencox.cohort.replicates import replicates, same_profiles
from bencox.errors import BencoxError, counted, listing
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block, choose_genes
from bencox.inputs.genes import Gene
from bencox.inputs.mutation_list import LIST_HINT
from bencox.inputs.numbers import parse_numbers
from bencox.inputs.patients import Patients
from bencox.inputs.transforms import scale_warnings, transformed
from bencox.labels import is_missing, label_key
from bencox.settings.cohorts import EXPRESSION, OutcomeSettings
from bencox.survival.outcome import Outcome


class Checked(NamedTuple):
    patients: Patients
    warnings: list[str]
    named_patients: list[str]  # warnings for the terminal alone, since a report is shared
    counted_genes: int  # before some were chosen


def _as_numbers(cells: Sequence[str], decimal: str) -> Array:
    """Of words, only two levels can copy the status, and they become 0 and 1."""
    try:
        return parse_numbers(cells, decimal, str)
    except BencoxError:
        levels = {label_key(cell) for cell in cells if not is_missing(cell)}
        return np.array([len(levels) == 2 and label_key(cell) == max(levels) for cell in cells])


def _check_covariates(clinical: Columns, names: Iterable[str], outcome: Outcome) -> None:
    """Near copies are let be: with few events, the year of diagnosis is one of the time."""
    for name in filter(clinical.has, names):
        values = _as_numbers(clinical.undisputed(name), clinical.decimal)
        if cautions.equal_outcome(values[:, None], outcome).any():
            raise BencoxError(
                f"{clinical.origin}, column '{name}' is the outcome itself: it copies the time or"
                " the status, which is not known at the start. Remove it from the covariates."
            )


def _check_usable(block: Block, name: str) -> None:
    of_mutations = block.kind == "mutation"
    hint = f" {LIST_HINT}" if of_mutations and not block.absent_is_zero else ""
    if not block.genes or block.lacking.all():
        others = block.left_out.get("annotation")
        raise BencoxError(
            f"{block.origin}: the block '{name}' has no values"
            + (f", since {listing(others, 3)} are no features" if others else "")
            + f". Check its `kind` and its source.{hint}"
        )
    if of_mutations and not (block.values == 0).any():
        fix = (
            "If the list has rows for the wild type too, head the column that tells them apart"
            " mutated. If not, say who was sequenced with the block's `sequenced`."
            if block.absent_is_zero
            else "An empty cell is unknown, so write 0 where a sequenced gene has no mutation."
        )
        raise BencoxError(
            f"{block.origin}: nobody is wild type for any gene of the block '{name}'. {fix}{hint}"
        )


def check_training(
    patients: Patients,
    outcome: Outcome,
    declared: OutcomeSettings,
    covariates: Iterable[str],
    transform: str | None = None,
    wanted: Sequence[Gene] | None = None,
) -> Checked:
    """The patients as they are modelled: without copies of the outcome among their features, and
    with the `wanted` genes after the `transform`, which a data frame does not have.

    `outcome` is as it was recorded, since a copy or a wrong unit shows best before any censoring.
    """
    _check_covariates(patients.clinical, covariates, outcome)
    blocks = {
        name: block.without(cautions.copies_of_outcome(block, outcome, declared), "annotation")
        for name, block in patients.blocks.items()
    }
    raw = blocks.pop(EXPRESSION)
    expression = choose_genes(transformed(raw, transform or "none"), wanted)
    warnings = [
        *scale_warnings(raw, transform),
        *cautions.about_times(outcome.time, declared, "unit" if transform else "time_unit"),
        *cautions.about_genes(expression),
    ]
    for name, block in blocks.items():
        _check_usable(block, name)
        warnings += [f"Block {name}: {note}" for note in cautions.about_block(block)]
    blocks, named = {EXPRESSION: expression, **blocks}, []
    warnings += cautions.about_near_copies(blocks, outcome)
    fix = "name that person's column with `patient`, or " if transform else ""
    for groups, what, likeness in (
        (same_profiles(expression), "share their whole profile with another", "the same profile"),
        (
            replicates(expression, outcome),
            "look like replicates, each with nearly the profile of another and the same outcome",
            "nearly the same profile, and the same outcome",
        ),
    ):
        if groups:
            warnings.append(
                f"{counted(len(set().union(*groups)), 'patient')} {what}. One person would be"
                f" counted twice, and tested on. If they are one, {fix}remove the copy."
            )
            named.append(f"These ids have {likeness}: {'; '.join(map(listing, groups[:50]))}.")
    return Checked(Patients(blocks, patients.clinical), warnings, named, len(raw.genes))
