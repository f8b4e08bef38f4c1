"""Schoenfeld's check that the hazards are proportional."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.evaluation.prediction_table import cohort_rows
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.proportional_hazards import (
    FEATURE_SCORE,
    GENE_SCORE,
    GLOBAL,
    OVERALL_TESTS,
    PERIODS,
    TESTS,
    WITHOUT_SCORE,
    check_component,
)
from bencox.figures.fit import hazard_ratios_over_time
from bencox.figures.style import Drawings
from bencox.prepare.split import part_of
from bencox.report.context import Context
from bencox.report.display import labelled
from bencox.report.document import Part, Section, Table
from bencox.report.sources import Sources, Tables, stacked
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.settings.resolved import OUT_OF_FOLD
from bencox.settings.wording import capitalised

ALONE = "covariates alone"  # in place of a model's name, which has no space
TESTED_IN = {"train": "Training", "test": "Held out", "out of fold": "Out of fold"}


def _score_and_fold(pooled: Predictions, train: Cohort) -> tuple[Array, Array]:
    """In the cohort's order. The score is NaN for a patient whom no fitted fold held out."""
    score, fold = np.full(len(train), np.nan), np.zeros(len(train), int)
    rows = cohort_rows(train, pooled)
    score[rows], fold[rows] = sum(pooled.block_scores.values()), pooled["fold"]
    return score, fold


def tables(sources: Sources) -> Tables:
    """Where everyone trains, one repeat's folds stand in for the test patients. Where saved models
    are tested on everyone, nobody trains."""
    train, test = (part_of(sources.cohort, sources.split, part) for part in ("train", "test"))
    folds = [] if len(test) else sources.predictions.validation(OUT_OF_FOLD)
    scores = {
        (own.about["model"], own.about["cause"]): _score_and_fold(own, train) for own in folds
    }
    tests, periods = [], []
    for model in sources.models:
        for part, settings in zip(model.components, model.fit_settings.components, strict=True):
            if part.cause != ALL and not settings.causes:
                continue  # a saved model's cause that this cohort does not tell apart
            own_tests, own_periods = check_component(
                part,
                part.predictors.design(train if len(train) else test, settings),
                part.predictors.design(test, settings) if len(test) else None,
                scores.get((model.name, part.cause)),
            )
            if not len(train):
                own_tests = own_tests.replace({"patients": {"train": "test"}})
            tests.append(own_tests.assign(model=model.name, cause=part.cause))
            periods.append(own_periods.assign(model=model.name, cause=part.cause))
    return {
        "proportional_hazards": stacked(tests, TESTS),
        "hazard_ratios_over_time": stacked(periods, PERIODS),
    }


def figures(context: Context) -> Drawings:
    periods = context.of_featured("hazard_ratios_over_time")
    yield (
        "proportional_hazards",
        hazard_ratios_over_time(periods, context.labels, context.leading_cause),
    )


def _tested(term: str, labels: Labels) -> str:
    if term in OVERALL_TESTS:
        return "All covariates" if term == GLOBAL else capitalised(term)
    return labels.term(term)


def _tested_in(rows: pd.DataFrame, context: Context) -> Iterator[str]:
    if (scores := rows["term"].str.lower().isin([GENE_SCORE, FEATURE_SCORE])).any():
        yield f"The {context.noun} score is tested in patients to whom it was not fitted."
    if not scores.all():
        yield "The covariates are tested in a Cox model of them alone."


def section(context: Context) -> Iterator[Part]:
    if (tests := context.table("proportional_hazards")).empty:
        return
    labels, featured = context.labels, context.resolved.featured
    # The covariates are tested in a model of their own, and the featured model's are shown. A
    # global test of one term repeats that term's.
    repeats = tests["term"].eq(GLOBAL) & tests.duplicated(["model", "cause", "chi_square"])
    of_score = tests["term"].isin([GENE_SCORE, FEATURE_SCORE])
    shown = tests[~repeats & (of_score | tests["model"].eq(featured))]
    if shown.empty:
        shown = tests[~repeats].drop_duplicates(["cause", "term", "chi_square"])
    shown = shown.assign(
        model=shown["model"].where(of_score, ALONE),
        note=shown["note"]
        .astype("string")
        .str.replace(f"{WITHOUT_SCORE}(; )?", "", regex=True)
        .fillna(""),
    ).sort_values("model", key=lambda own: own == ALONE, kind="stable")
    shown = shown.sort_values("cause", key=lambda own: own != context.leading_cause, kind="stable")
    shown = shown.assign(
        term=[_tested(term, labels) for term in shown["term"]],
        chi_square=shown["chi_square"].map("{:.1f}".format, na_action="ignore"),
        patients=shown["patients"].map(TESTED_IN),
    )
    yield Section("hazards", "Proportional hazards")
    yield Table(
        "schoenfeld",
        "Schoenfeld tests.",
        labelled(shown, labels),
        " ".join(
            ["A small p says that the hazard ratio changes with time.", *_tested_in(shown, context)]
        ),
    )
    if len(drawn := context.of_featured("hazard_ratios_over_time")):
        notes = list(_tested_in(drawn, context))
        if drawn["note"].eq(WITHOUT_SCORE).any():
            notes.append(
                f"So their hazard ratios differ from those of {labels.the_model(featured)}."
            )
        if not drawn["term"].isin(OVERALL_TESTS).all():
            notes.append("A covariate's p is for all its terms.")
        yield from context.figure("proportional_hazards", "Hazard ratios over time.", *notes)
