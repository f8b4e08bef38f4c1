"""The tables of a user's gene sets: their effects beside each model, and what was left out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.evaluation.set_effects import set_effects
from bencox.inputs.gene_sets import FEWEST_GENES, Finder, GeneSets
from bencox.inputs.genes import gene_finder, looks_like_date
from bencox.model.fitted import Component, Model
from bencox.model.set_contributions import set_contributions
from bencox.prepare.scaling import has_block
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import ComponentSettings

COLUMNS = [
    *("model", "cause", "block", "gene_set", "genes_listed", "genes_used"),
    *("effect", "lower", "upper", "direction", "simultaneous_lower", "simultaneous_upper"),
    *("reason", "patients", "events", "contribution", "association", "spread", "leading_genes"),
]
LEFT_OUT_COLUMNS = ["model", "cause", "block", "kind", "name", "reason"]
TOO_FEW, REPEATED = f"under {FEWEST_GENES} of its genes are in the model", "repeats an earlier set"
NOT_IN_COHORT, NOT_IN_MODEL, DATE = "not in the cohort", "not in the model", "looks like a date"
NO_CAUSE = "the cohort does not record this cause"


def set_table(
    part: Component, settings: ComponentSettings, block: str, cohort: Cohort, sets: list[Array]
) -> pd.DataFrame:
    """Effects are of the patients who have the block and every covariate. A filled gap would leave
    part of a covariate's effect to the sets that are correlated with it."""
    table, activities = set_contributions(part, block, cohort.patients, sets)
    clinical, known = part.predictors.with_features([]), has_block(cohort.patients, block)
    for item in clinical.variables:
        known &= ~item.gaps(cohort.patients.clinical)
    design = replace(clinical.design(cohort, settings), patient=np.arange(len(cohort)))
    if layout := clinical.period_layout:
        design = layout.split(design, need_events=False)
    recorded = settings.cause == ALL or bool(settings.causes)
    design = design.take(np.flatnonzero(known[design.patient] & recorded))
    counts = {"patients": known.sum() * recorded, "events": design.outcome.events}
    table = table.join(set_effects(design, activities)).assign(**counts)
    return table if recorded else table.assign(reason=NO_CAUSE)


def _named(
    sets: GeneSets, part: Component, settings: ComponentSettings, block: str, cohort: Cohort
) -> pd.DataFrame:
    """The clearest sets come first, and those without an interval last."""
    find = gene_finder(part.predictors.blocks[block].genes)
    found = ((own, np.array(own.positions(find), int)) for own in sets.sets)
    if not (used := [(own, genes) for own, genes in found if len(genes) >= FEWEST_GENES]):
        return pd.DataFrame({"gene_set": []})
    table = set_table(part, settings, block, cohort, [genes for _, genes in used]).assign(
        gene_set=[own.name for own, _ in used],
        genes_listed=[len(own.genes) for own, _ in used],
        genes_used=[len(genes) for _, genes in used],
    )
    clarity = (table["effect"].abs() / (table["upper"] - table["lower"])).fillna(-1)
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
    sets: GeneSets, models: Iterable[Model], cohort: Cohort
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each block of each cause is treated alone."""
    results, left_out = [], []
    for model in models:
        for part, settings in zip(model.components, model.fit_settings.components, strict=True):
            for block, scaling in part.predictors.blocks.items():
                key = {"model": model.name, "cause": part.cause, "block": block}
                table = _named(sets, part, settings, block, cohort)
                finders = map(gene_finder, (scaling.genes, cohort.patients.blocks[block].genes))
                unused = _left_out(sets, set(table["gene_set"]), *finders)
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
