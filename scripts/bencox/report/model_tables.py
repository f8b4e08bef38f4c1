"""Tables about the fitted models."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.evaluation.out_of_fold import cohort_rows, pool_folds
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.proportional_hazards import PERIODS, TESTS, check_component
from bencox.inputs.gene_labels import read_gene_list
from bencox.inputs.genes import Gene, match_genes
from bencox.model.fitted import Model
from bencox.prepare.scaling import Scaling
from bencox.project import CONFIG
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.labels import Labels

COEFFICIENTS = ["term", "mean", "sd", "lower", "upper", "hazard_ratio", "selected", "kind"]
BLOCK_AND_UNIT = ["block", "unit"]
DIAGNOSTICS = ["parameter", "median", "rhat", "ess_bulk", "ess_tail"]
SAMPLING = [
    "chain",
    "seconds",
    "gradients",
    "divergences",
    "bfmi",
    "draws",
    "step_size",
    "mean_tree_depth",
    "at_max_tree_depth",
    "thin",
    "adapt_delta",
    "refusals",
    "jumps",
    "warmup",
    "continuations",
    "imputation",
]
# The symbols under which Parker et al. (2009) listed NUF2, NDC80 and ORC6.
FORMER_SYMBOLS = [Gene("CDCA1"), Gene("KNTC2"), Gene("ORC6L")]


def stacked(
    tables: Iterable[tuple[Sequence[str], pd.DataFrame]], columns: Sequence[str]
) -> pd.DataFrame:
    """Tables of several models and causes, as one."""
    rows = [
        (*key, *row)
        for key, table in tables
        for row in table.reindex(columns=columns).itertuples(index=False)
    ]
    return pd.DataFrame(rows, columns=["model", "cause", *columns])


def coefficient_table(models: Sequence[Model]) -> pd.DataFrame:
    table = stacked(
        (
            ((m.name, part.cause), pd.DataFrame(part.summary))
            for m in models
            for part in m.components
        ),
        COEFFICIENTS + BLOCK_AND_UNIT,
    )
    verdicts = {model.name: model.converged for model in models}
    # Released columns keep their places.
    table.insert(table.shape[1] - len(BLOCK_AND_UNIT), "converged", table["model"].map(verdicts))
    return table


def with_term_labels(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """With a last column `label`: each term as pages and figures print it."""
    return table.assign(label=list(map(labels.term, table["term"], table["kind"])))


def block_table(models: Sequence[Model]) -> pd.DataFrame:
    """The posterior of each block's effect SD, for the models that have one."""
    rows = [
        (model.name, part.cause, block, part.predictors.fitted_blocks[block], *quantiles)
        for model in models
        for part in model.components
        for block, quantiles in part.details.get("effect_sd", {}).items()
    ]
    return pd.DataFrame(
        rows, columns=["model", "cause", "block", "features", "effect_sd", "lower", "upper"]
    )


def tuning_table(models: Sequence[Model]) -> pd.DataFrame:
    """The inner cross-validation of each tuned penalty."""
    tuned = (
        (model.name, part)
        for model in models
        for part in model.components
        if "tuning" in part.details
    )
    tables = (
        (
            (name, part.cause),
            pd.DataFrame(part.details["tuning"]).assign(
                chosen=lambda t, own=part: t["penalty"] == own.details["penalty"]
            ),
        )
        for name, part in tuned
    )
    return stacked(tables, ["penalty", "c_index", "chosen", "deviance"])


def pam50_table(models: Sequence[Model], kept: Mapping[str, Scaling]) -> pd.DataFrame:
    """Recall is over the PAM50 genes that survive the filter."""
    panel, genes = read_gene_list(CONFIG / "genes" / "pam50.tsv"), kept[EXPRESSION].genes
    available = [genes[i].name for i in match_genes(panel + FORMER_SYMBOLS, genes) if i is not None]
    rows = []
    for model in models:
        for part in model.components:
            if EXPRESSION in part.predictors.blocks:
                terms = pd.DataFrame(part.summary).query("kind == 'gene' and selected")
                selected = set(terms.loc[terms["block"] == EXPRESSION, "term"])
                found = sorted(selected.intersection(available))
                recall = len(found) / len(available) if available else np.nan
                rows.append(
                    (
                        model.name,
                        part.cause,
                        len(selected),
                        len(available),
                        len(found),
                        recall,
                        ", ".join(found),
                    )
                )
    return pd.DataFrame(
        rows,
        columns=[
            "model",
            "cause",
            "genes_selected",
            "pam50_available",
            "pam50_selected",
            "recall",
            "pam50_genes",
        ],
    )


def _score_and_fold(pooled: Predictions, train: Cohort) -> tuple[Array, Array]:
    """In the cohort's order. The score is NaN for a patient whom no fitted fold held out."""
    score, fold = np.full(len(train), np.nan), np.zeros(len(train), int)
    rows = cohort_rows(train, pooled)
    score[rows], fold[rows] = sum(pooled.block_scores.values()), pooled["fold"]
    return score, fold


def proportional_hazards_tables(
    models: Sequence[Model], train: Cohort, test: Cohort, folds: Sequence[Predictions] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Where everyone trains, `test` is empty, and one repeat's `folds` stand in for it. Where
    saved models are tested on everyone, `train` is empty."""
    scores = {
        (own.about["model"], own.about["cause"]): _score_and_fold(own, train)
        for own in pool_folds(folds)
    }
    tests, periods = [], []
    for model in models:
        for part, settings in zip(model.components, model.fit_settings.components, strict=True):
            key = model.name, part.cause
            if part.cause != ALL and not settings.causes:
                continue  # a saved model's cause that this cohort does not tell apart
            own_tests, own_periods = check_component(
                part,
                part.predictors.design(train if len(train) else test, settings),
                part.predictors.design(test, settings) if len(test) else None,
                scores.get(key),
            )
            if not len(train):
                own_tests = own_tests.replace({"patients": {"train": "test"}})
            tests.append((key, own_tests))
            periods.append((key, own_periods))
    return stacked(tests, TESTS), stacked(periods, PERIODS)
