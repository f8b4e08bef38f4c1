"""Schoenfeld's check that hazard ratios are constant over time, as R's cox.zph makes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.errors import CannotFit, counted
from bencox.evaluation.metrics import FEWEST_FOR_AN_INTERVAL
from bencox.model.fitted import Component
from bencox.prepare.design import Design
from bencox.settings.cohorts import EXPRESSION
from bencox.survival.cox import fit_cox
from bencox.survival.followup import kaplan_meier

GENE_SCORE, GLOBAL = "gene score", "global"
FEATURE_SCORE = "feature score"  # its name in a model with any block but expression
OVERALL_TESTS = [GLOBAL, GENE_SCORE, FEATURE_SCORE]
TESTS = ["term", "chi_square", "df", "p_value", "note", "patients"]
PERIODS = ["term", "years", "log_hazard_ratio", "lower", "upper", "overall", "p_value"]
MOST_PERIODS, EVENTS_PER_PERIOD = 8, 15


@dataclass(frozen=True)
class Variable:
    """Columns that are tested together, and the combinations of them to show over time."""

    name: str
    columns: list[int]
    contrasts: dict[str, Array]  # weights of those columns


def schoenfeld(
    x: Array, design: Design, variables: Sequence[Variable]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Score tests of a trend in each variable and in all of them, and their effects by period."""
    risk_sets = design.risk_sets
    beta, covariance = fit_cox(x, risk_sets)
    eta, rows = x @ beta, np.flatnonzero(risk_sets.event)
    own_set = np.searchsorted(risk_sets.closing, rows)
    residuals = x[risk_sets.order][rows] - risk_sets.means(x, eta)[own_set]

    times, survival, _ = kaplan_meier(design.outcome.time, design.outcome.event)
    clock = 1 - np.r_[1, survival][np.searchsorted(times, risk_sets.time[risk_sets.closing])]
    clock -= clock[own_set].mean()
    score, cross = clock[own_set] @ residuals, risk_sets.information(x, eta, clock)
    variance = risk_sets.information(x, eta, clock**2) - cross @ covariance @ cross
    groups = {variable.name: variable.columns for variable in variables}
    groups[GLOBAL] = [column for variable in variables for column in variable.columns]
    tests, p_values = [], {}
    for name, columns in groups.items():
        statistic = (
            score[columns] @ np.linalg.pinv(variance[np.ix_(columns, columns)]) @ score[columns]
        )
        p_values[name] = chdtrc(len(columns), max(statistic, 0))
        tests.append([name, statistic, len(columns), p_values[name], "", ""])

    scaled, periods = beta + len(rows) * residuals @ covariance, []
    count = min(MOST_PERIODS, max(2, len(rows) // EVENTS_PER_PERIOD))
    years = risk_sets.time[rows] / DAYS_PER_YEAR
    for variable in variables:
        own = np.array(variable.columns)
        for term, weights in variable.contrasts.items():
            effect_variance = weights @ covariance[np.ix_(own, own)] @ weights
            for events in np.array_split(np.argsort(years, kind="stable"), count):
                mean = (scaled[np.ix_(events, own)] @ weights).mean()
                half = 1.96 * np.sqrt(effect_variance * len(rows) / len(events))
                limits, overall = (mean - half, mean + half), beta[own] @ weights
                periods.append(
                    [
                        term,
                        np.median(years[events]),
                        mean,
                        *limits,
                        overall,
                        p_values[variable.name],
                    ]
                )
    return pd.DataFrame(tests, columns=TESTS), pd.DataFrame(periods, columns=PERIODS)


def _covariate_variables(part: Component) -> list[Variable]:
    variables, start = [], 0
    for item in part.predictors.covariates:
        columns = list(range(start, start := start + len(item.terms)))
        if item.knots:
            variables.append(Variable(item.name, columns, dict([item.contrasts().popitem()])))
        elif columns:
            name = item.terms[0] if len(columns) == 1 else item.name
            variables.append(
                Variable(name, columns, dict(zip(item.terms, np.eye(len(columns)), strict=True)))
            )
    return variables


def _check(
    x: Array, design: Design, variables: Sequence[Variable], patients: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if (events := design.outcome.events) < FEWEST_FOR_AN_INTERVAL:
        note = f"{counted(events, 'event')}: too few for a test"
    else:
        try:
            tests, periods = schoenfeld(x, design, variables)
            return tests.assign(patients=patients), periods
        except CannotFit:
            note = "the unpenalised refit has no unique estimate"
    names = [*(variable.name for variable in variables), GLOBAL]
    tests = pd.DataFrame({"term": names, "note": note, "patients": patients}, columns=TESTS)
    return tests, pd.DataFrame(columns=PERIODS)


def check_component(
    part: Component, train: Design, test: Design
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Check the covariates in the training patients, and the gene score, per SD, in the others.

    In the patients that it was fitted to, the score has learned who died early. It then fails the
    test though its hazards are proportional, and spoils the covariates' tests too.
    """
    checks = []
    score = test.feature_score(part.mean)
    if score.std() > 0:
        varying = test.covariates[:, np.ptp(test.covariates, axis=0) > 0]
        name = GENE_SCORE if list(test.blocks) == [EXPRESSION] else FEATURE_SCORE
        x, variable = (
            np.column_stack([score / score.std(), varying]),
            Variable(name, [0], {name: np.ones(1)}),
        )
        checks.append(_check(x, test, [variable], "test"))
    if variables := _covariate_variables(part):
        checks.append(_check(train.covariates, train, variables, "train"))
    if not checks:
        return pd.DataFrame(columns=TESTS), pd.DataFrame(columns=PERIODS)
    tests, periods = (pd.concat(tables, ignore_index=True) for tables in zip(*checks, strict=True))
    # Where there are covariates, the global test is theirs.
    return tests[(tests["term"] != GLOBAL) | (tests.index == len(tests) - 1)], periods
