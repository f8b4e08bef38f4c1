"""Schoenfeld's check that hazard ratios are constant over time, as R's cox.zph makes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.errors import CannotFit, counted
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.model.fitted import Component
from bencox.prepare.design import Design
from bencox.prepare.interactions import Interaction
from bencox.prepare.periods import Periods
from bencox.settings.cohorts import EXPRESSION
from bencox.survival.cox import fit_cox
from bencox.survival.followup import kaplan_meier, premature_zero
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets

GENE_SCORE, GLOBAL = "gene score", "global"
FEATURE_SCORE = "feature score"  # its name in a model with any block but expression
OVERALL_TESTS = [GLOBAL, GENE_SCORE, FEATURE_SCORE]
TESTS = ["term", "chi_square", "df", "p_value", "note", "patients"]
PERIODS = ["term", "years", "log_hazard_ratio", "lower", "upper", "overall", "p_value", "note"]
MOST_PERIODS, EVENTS_PER_PERIOD = 8, 15
WITHOUT_SCORE = "in a Cox model of the covariates alone"
WITHIN_PERIODS = "of the trend that the model's periods leave"


@dataclass(frozen=True)
class Variable:
    """Columns that are tested together, and the combinations of them to show over time."""

    name: str
    columns: list[int]
    contrasts: dict[str, Array]  # weights of those columns


class _Refit:
    """The unpenalised Cox model of the columns of x, and its Schoenfeld residuals."""

    def __init__(self, x: Array, risk_sets: RiskSets) -> None:
        self.x, self.risk_sets = x, risk_sets
        self.beta, self.covariance = fit_cox(x, risk_sets)
        self.eta, rows = x @ self.beta, np.flatnonzero(risk_sets.event)
        self.days = risk_sets.time[rows]  # of the events, as are the rest
        self.own_set = np.searchsorted(risk_sets.closing, rows)
        self.residuals = x[risk_sets.order][rows] - risk_sets.means(x, self.eta)[self.own_set]


def _clock(outcome: Outcome, days: Array) -> Array:
    """Time as the Kaplan-Meier risk just before each day, which spreads the events evenly."""
    if np.isfinite(premature_zero(outcome.time, outcome.event, outcome.entry)):
        # That clock would stop early. The share of the events so far does the same job.
        return np.searchsorted(np.sort(outcome.time[outcome.event]), days) / outcome.events
    times, survival, _ = kaplan_meier(outcome.time, outcome.event, outcome.entry)
    return 1 - np.r_[1, survival][np.searchsorted(times, days)]


def _trend_tests(refit: _Refit, outcome: Outcome, variables: Sequence[Variable]) -> pd.DataFrame:
    """Score tests of a trend over time in each variable, and in all of them."""
    x, eta, risk_sets = refit.x, refit.eta, refit.risk_sets
    clock = _clock(outcome, risk_sets.time[risk_sets.closing])
    clock -= clock[refit.own_set].mean()
    score, cross = clock[refit.own_set] @ refit.residuals, risk_sets.information(x, eta, clock)
    variance = risk_sets.information(x, eta, clock**2) - cross @ refit.covariance @ cross
    groups = {variable.name: variable.columns for variable in variables}
    groups[GLOBAL] = [column for variable in variables for column in variable.columns]
    tests = []
    for name, columns in groups.items():
        statistic = (
            score[columns] @ np.linalg.pinv(variance[np.ix_(columns, columns)]) @ score[columns]
        )
        p_value = chdtrc(len(columns), max(statistic, 0))
        tests.append([name, statistic, len(columns), p_value, "", ""])
    return pd.DataFrame(tests, columns=TESTS)


def _effects_over_time(
    refit: _Refit, variables: Sequence[Variable], p_values: Mapping[str, float]
) -> pd.DataFrame:
    """Means of the scaled residuals, over spans of follow-up with equally many events."""
    total, years = len(refit.days), refit.days / DAYS_PER_YEAR
    scaled, rows = refit.beta + total * refit.residuals @ refit.covariance, []
    count = min(MOST_PERIODS, max(2, total // EVENTS_PER_PERIOD))
    for variable in variables:
        own, p_value = np.array(variable.columns), p_values[variable.name]
        for term, weights in variable.contrasts.items():
            effect_variance = weights @ refit.covariance[np.ix_(own, own)] @ weights
            for events in np.array_split(np.argsort(years, kind="stable"), count):
                mean = (scaled[np.ix_(events, own)] @ weights).mean()
                half = 1.96 * np.sqrt(effect_variance * total / len(events))
                limits, overall = (mean - half, mean + half), refit.beta[own] @ weights
                rows.append([term, np.median(years[events]), mean, *limits, overall, p_value, ""])
    return pd.DataFrame(rows, columns=PERIODS)


def _refit_by_period(design: Design, cuts: Sequence[float]) -> _Refit | None:
    """With each period's own effects, in further columns. None if one period has every event."""
    days = design.outcome.time[design.outcome.event]
    with_events = np.unique(np.searchsorted(np.array(cuts) * DAYS_PER_YEAR, days))
    if len(with_events) < 2:
        return None
    layout = Periods([cuts[period] for period in with_events[:-1]], {}, design.covariates.shape[1])
    split = layout.split(design)
    return _Refit(np.hstack([split.covariates, split.features]), split.risk_sets)


def schoenfeld(
    x: Array, design: Design, variables: Sequence[Variable], cuts: Sequence[float] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tests of each variable and of all of them, and their effects over time.

    Where effects may change at `cuts`, in years, the tests are of the trend that those leave.
    """
    constant = _Refit(x, design.risk_sets)
    by_period = _refit_by_period(replace(design, features=x[:, :0], covariates=x), cuts)
    tests = _trend_tests(by_period or constant, design.outcome, variables)
    if by_period:
        tests["note"] = WITHIN_PERIODS
    p_values = dict(zip(tests["term"], tests["p_value"], strict=True))
    return tests, _effects_over_time(constant, variables, p_values)


def _clinical_variables(part: Component) -> list[Variable]:
    variables, start = [], 0
    for item in part.predictors.clinical:
        columns = list(range(start, start := start + len(item.terms)))
        if not columns:
            continue
        if item.has_spline if isinstance(item, Interaction) else item.knots:
            quartile_contrasts = dict(list(item.contrasts().items())[len(columns) :])
            variables.append(Variable(item.name, columns, quartile_contrasts))
        else:
            name = item.terms[0] if len(columns) == 1 else item.name
            variables.append(
                Variable(name, columns, dict(zip(item.terms, np.eye(len(columns)), strict=True)))
            )
    return variables


def _untested(names: Sequence[str], note: str, patients: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    tests = pd.DataFrame({"term": names, "note": note, "patients": patients}, columns=TESTS)
    return tests, pd.DataFrame(columns=PERIODS)


def _check(
    x: Array, design: Design, variables: Sequence[Variable], cuts: Sequence[float], patients: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if (events := design.outcome.events) < FEWEST_FOR_AN_INTERVAL:
        note = f"{counted(events, 'event')}: too few for a test"
    else:
        try:
            tests, periods = schoenfeld(x, design, variables, cuts)
            return tests.assign(patients=patients), periods
        except CannotFit:
            note = "the unpenalised refit has no unique estimate"
    return _untested([*(variable.name for variable in variables), GLOBAL], note, patients)


def _scored_out_of_fold(train: Design, score: Array, fold: Array) -> tuple[Design, Array]:
    """Each fold is a stratum, since its scores come from a fit of their own."""
    rows = np.flatnonzero(~np.isnan(score))
    folds, number = np.unique(fold[rows], return_inverse=True)
    design = replace(train, features=train.features[:, :0]).take(rows)
    design = replace(design, stratum=design.stratum * len(folds) + number)
    return design, score[rows]


def _slopes_by_study(design: Design, score: Array) -> list[Array]:
    """Each study's departure from the mean slope. Without these, a weaker score in a study whose
    events come later would pass for a score that fades."""
    event, columns = design.outcome.event, []
    for name, rows in design.studies.items():
        if event[rows].sum() >= FEWEST_FOR_AN_INTERVAL and np.ptp(score[rows]):
            members = np.asarray(design.study == name)
            columns.append(score * (members - members[event].mean()))
    return columns[1:]


def _check_score(
    part: Component, train: Design, test: Design | None, out_of_fold: tuple[Array, Array] | None
) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """None for a model without a score."""
    name = GENE_SCORE if list(train.blocks) == [EXPRESSION] else FEATURE_SCORE
    if not part.mean[train.penalised].any():
        return None
    if test is not None:
        design, score, patients = test, test.feature_score(part.mean), "test"
    elif out_of_fold is not None:
        (design, score), patients = _scored_out_of_fold(train, *out_of_fold), "out of fold"
    else:
        return _untested([name], "it can be tested only in patients whom the fit has not seen", "")
    if not (len(score) and score.std() > 0):
        return None
    score = score / score.std()
    varying = design.covariates[:, np.ptp(design.covariates, axis=0) > 0]
    x, variable = (
        np.column_stack([score, *_slopes_by_study(design, score), varying]),
        Variable(name, [0], {name: np.ones(1)}),
    )
    return _check(x, design, [variable], part.predictors.periods, patients)


def check_component(
    part: Component,
    train: Design,
    test: Design | None,
    out_of_fold: tuple[Array, Array] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Check the covariates in the training patients, and the gene score, per SD, in the others.

    In the patients that it was fitted to, the score has learned who died early. It then fails the
    test though its hazards are proportional, and spoils the covariates' tests too. So without test
    patients it is checked `out_of_fold`: each training patient's score, or NaN, and their fold.
    """
    checks = []
    if of_score := _check_score(part, train, test, out_of_fold):
        checks.append(of_score)
    if variables := _clinical_variables(part):
        found = _check(train.covariates, train, variables, part.predictors.periods, "train")
        for table in found if part.predictors.features else ():
            table["note"] = ["; ".join(filter(None, [WITHOUT_SCORE, own])) for own in table["note"]]
        checks.append(found)
    if not checks:
        return pd.DataFrame(columns=TESTS), pd.DataFrame(columns=PERIODS)
    tests, periods = (pd.concat(tables, ignore_index=True) for tables in zip(*checks, strict=True))
    # Where there are covariates, the global test is theirs.
    return tests[(tests["term"] != GLOBAL) | (tests.index == len(tests) - 1)], periods
