"""The tables of a user's gene sets: their contributions in each model, and what was left out."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from bencox.inputs.gene_sets import FEWEST_GENES, Finder, GeneSets
from bencox.inputs.genes import gene_finder, looks_like_date
from bencox.inputs.patients import Patients
from bencox.model.fitted import Component, Model
from bencox.model.set_contributions import set_contributions

COLUMNS = [
    *("model", "cause", "block", "gene_set", "genes_listed", "genes_used"),
    *("contribution", "lower", "upper", "direction", "probability_higher"),
    *("simultaneous_lower", "simultaneous_upper"),
    *("association", "association_lower", "association_upper", "spread", "leading_genes"),
]
LEFT_OUT_COLUMNS = ["model", "cause", "block", "kind", "name", "reason"]
TOO_FEW, REPEATED = f"under {FEWEST_GENES} of its genes are in the model", "repeats an earlier set"
NOT_IN_COHORT, NOT_IN_MODEL, DATE = "not in the cohort", "not in the model", "looks like a date"


def _contributions(
    sets: GeneSets, component: Component, block: str, patients: Patients, find: Finder
) -> pd.DataFrame:
    """The clearest sets come first: a large set's contribution can be large by chance."""
    positions = [np.array(own.positions(find), int) for own in sets.sets]
    used = [row for row, own in enumerate(positions) if len(own) >= FEWEST_GENES]
    if not used:
        return pd.DataFrame({"gene_set": []})
    table = set_contributions(component, block, patients, [positions[row] for row in used]).assign(
        gene_set=[sets.sets[row].name for row in used],
        genes_listed=[len(sets.sets[row].genes) for row in used],
        genes_used=[len(positions[row]) for row in used],
    )
    clarity = (table["probability_higher"] - 0.5).abs().round(9).fillna(0)
    return table.iloc[np.lexsort((-table["contribution"].abs(), -clarity))]


def _left_out(
    sets: GeneSets, used: set[str], in_model: Finder, in_cohort: Finder
) -> Iterator[tuple[str, str, str]]:
    yield from (("set", own.name, TOO_FEW) for own in sets.sets if own.name not in used)
    yield from (("set", name, REPEATED) for name in sets.repeats)
    for gene in sets.genes:
        if not in_model(gene):
            absent = DATE if looks_like_date(gene) else NOT_IN_COHORT
            yield "gene", gene, NOT_IN_MODEL if in_cohort(gene) else absent


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table[columns] for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns)


def gene_set_tables(
    sets: GeneSets, models: Iterable[Model], patients: Patients
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `patients` say how a set's activity varies; their outcomes play no part.

    Each block of each cause is treated alone.
    """
    results, left_out = [], []
    for model in models:
        for component in model.components:
            for block, scaling in component.predictors.blocks.items():
                key = {"model": model.name, "cause": component.cause, "block": block}
                find = gene_finder(scaling.genes)
                table = _contributions(sets, component, block, patients, find)
                in_cohort = gene_finder(patients.blocks[block].genes)
                unused = _left_out(sets, set(table["gene_set"]), find, in_cohort)
                results.append(table.assign(**key))
                left_out.append(pd.DataFrame(unused, columns=LEFT_OUT_COLUMNS[3:]).assign(**key))
    return _stacked(results, COLUMNS), _stacked(left_out, LEFT_OUT_COLUMNS)


def rows_to_show(table: pd.DataFrame, featured: str, leading_cause: str) -> pd.DataFrame:
    """Those of one model, with the leading cause first: the featured model, or else the last that
    has intervals, or else the last."""
    choices = [*table["model"], *table["model"][table["lower"].notna()]]
    model = featured if featured in choices or not choices else choices[-1]
    rows = table[table["model"] == model]
    return rows.sort_values("cause", key=lambda own: own != leading_cause, kind="stable")
