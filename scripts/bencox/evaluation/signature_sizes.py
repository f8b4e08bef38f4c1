"""What a signature of each size would lose, and how stable its genes are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bencox.cohort.cohort import Cohort
from bencox.evaluation.predictions import time_grid
from bencox.evaluation.resampling import corrected_interval
from bencox.fitting.signature import gene_sets, largest_size, project_component
from bencox.model.fitted import Model
from bencox.model.risk import predict_risks
from bencox.model.support import supported
from bencox.settings.cohorts import ALL
from bencox.survival.concordance import concordance

SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 75, 100, 150, 200)


def _c_index(model: Model, test: Cohort, years: float) -> float:
    if not len(test):
        return np.nan
    # As in the tables, a model that ranks by risk does so at the last time that it supports.
    days = time_grid(years)[1:]
    for strata in model.strata_of(test.patients.clinical):
        days = days[supported(model, strata, days)]
    if not len(days):
        return np.nan
    risks = predict_risks(model, test.patients, days[-1:], days[:0])[ALL]
    return float(
        concordance(
            test.outcome.time,
            test.outcome.event,
            risks.score if model.proportional else risks.mean[:, 0],
            entry=test.outcome.entry,
        )[0]
    )


def size_path(
    full: Model, train: Cohort, test: Cohort, max_genes: int, years: float
) -> pd.DataFrame:
    """Held-out C by size, for the figure alone: the signature's own size never depends on it."""
    settings = full.fit_settings.components
    designs = [
        part.predictors.design(train, own)
        for part, own in zip(full.components, settings, strict=True)
    ]
    with_genes = [k for k, design in enumerate(designs) if design.feature_count]
    most = min(2 * max_genes, *(largest_size(designs[k]) for k in with_genes))
    sizes = sorted(size for size in {*SIZES, max_genes} if size <= most)
    sets = {k: gene_sets(designs[k], full.components[k].mean, sizes) for k in with_genes}
    reference, rows = _c_index(full, test, years), []
    for step, size in enumerate(sizes):
        parts = [
            (project_component(part, designs[k], sets[k][step]) if k in sets else part)
            for k, part in enumerate(full.components)
        ]
        c_index = _c_index(replace(full, components=parts), test, years)
        rows.append(
            (
                size,
                min(found[step].fidelity for found in sets.values()),
                c_index,
                c_index - reference,
            )
        )
    return pd.DataFrame(rows, columns=["genes", "fidelity", "c_index", "difference"])


def summarise_paths(paths: pd.DataFrame, folds: int, has_test: bool = True) -> pd.DataFrame:
    held_out = paths["split"] == "holdout"
    table = (
        paths[held_out]
        .drop(columns="split")
        .rename(columns={"c_index": "test_c_index", "difference": "test_difference"})
    )
    validated = []
    for model, genes in zip(table["model"], table["genes"], strict=True):
        values = paths[~held_out & (paths["model"] == model) & (paths["genes"] == genes)][
            "difference"
        ]
        mean, interval = corrected_interval(values.to_numpy(), 1 / max(folds - 1, 1))
        validated.append((mean, interval.get("lower", np.nan), interval.get("upper", np.nan)))
    table[["cv_difference", "cv_lower", "cv_upper"]] = validated
    return table if has_test else table.drop(columns=["test_c_index", "test_difference"])


def gene_table(models: Sequence[Model]) -> pd.DataFrame:
    """The genes of each signature's first model, which is the hold-out fit, and of its folds."""
    rows = []
    for name in dict.fromkeys(model.name for model in models):
        first, *folds = (model for model in models if model.name == name)
        for k, part in enumerate(first.components):
            genes = part.predictors.feature_terms
            ratios = dict(zip(genes, part.summary["hazard_ratio"], strict=False))
            counts = Counter(
                term for fold in folds for term in fold.components[k].predictors.feature_terms
            )
            for gene in sorted(
                {*genes, *counts}, key=lambda gene: (gene not in ratios, -counts[gene], gene)
            ):
                rows.append(
                    (
                        name,
                        part.cause,
                        gene,
                        gene in ratios,
                        ratios.get(gene, np.nan),
                        counts[gene],
                        len(folds),
                    )
                )
    return pd.DataFrame(
        rows, columns=["model", "cause", "gene", "chosen", "hazard_ratio", "folds_chosen", "folds"]
    )
