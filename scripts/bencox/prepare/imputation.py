"""Multiple imputation of the training patients' covariates, and the rule that it leaves for others.

See docs/method.md. Importing this costs a second, for scikit-learn.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from sklearn.base import BaseEstimator
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import randomized_svd

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import events_by_cause
from bencox.prepare.covariates import Covariate
from bencox.prepare.design import Design
from bencox.prepare.imputation_rule import Rule
from bencox.prepare.predictors import Predictors
from bencox.settings.resolved import ComponentSettings
from bencox.survival.cox import fit_cox
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets

SWEEPS = 5
PRIOR_SD = 2.5  # of a regression weight, per SD or level: just enough to keep each one finite
HAZARD_PRIOR_SD = 0.5  # of a log hazard ratio, in the rough Cox model that helps to impute
AXES_PER_BLOCK, PATIENTS_PER_AXIS = 10, 20
# A rarer level's weights would describe its few patients, and the rule is stored.
FEWEST_PATIENTS_IN_A_LEVEL = 10

# By covariate, each patient's level, or their first standardised term.
Values = dict[str, Array]


class _DrawnRegression(BaseEstimator):
    """Linear regression with parameters drawn from their posterior, once for all patients.

    BayesianRidge would give each patient an error of their own. Those average out, so that the
    imputations would differ too little for Rubin's rules.
    """

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random

    def __sklearn_clone__(self) -> "_DrawnRegression":
        return _DrawnRegression(self.random)  # a copy of the generator would repeat its draws

    def fit(self, x: Array, y: Array) -> Self:
        x = np.column_stack([np.ones(len(x)), x])
        root = np.linalg.cholesky(x.T @ x + np.eye(x.shape[1]) / PRIOR_SD**2)
        centre = cho_solve((root, True), x.T @ y)
        squares = max(y @ (y - x @ centre), 0)
        self.sd_ = np.sqrt(squares / self.random.chisquare(max(len(y) - x.shape[1], 3)))
        error = solve_triangular(root.T, self.random.standard_normal(len(centre)))
        self.weights_ = centre + self.sd_ * error
        return self

    def predict(self, x: Array, return_std: bool = True) -> tuple[Array, Array]:
        return self.weights_[0] + x @ self.weights_[1:], np.full(len(x), self.sd_)


def _logistic(x: Array, levels: Array, weights: Array) -> LogisticRegression:
    return LogisticRegression(C=PRIOR_SD**2, max_iter=2000).fit(x, levels, sample_weight=weights)


def _draw_levels(x: Array, codes: Array, random: np.random.Generator) -> Array:
    """`codes`, with each gap drawn from a multinomial logistic regression on x. The Bayesian
    bootstrap's weights carry the regression's own uncertainty."""
    known = codes >= 0
    model = _logistic(x[known], codes[known], random.exponential(size=known.sum()))
    drawn = codes.copy()
    drawn[~known] = random.multinomial(1, model.predict_proba(x[~known])).argmax(axis=1)
    return drawn


def nelson_aalen(outcome: Outcome, days: Array) -> Array:
    """The cumulative hazard at `days`, among those at risk on (entry, time]."""
    times, events = np.unique(outcome.time[outcome.event], return_counts=True)
    entry = np.full(len(outcome), -np.inf) if outcome.entry is None else outcome.entry
    at_risk = np.searchsorted(np.sort(entry), times) - np.searchsorted(np.sort(outcome.time), times)
    return np.r_[0, np.cumsum(events / at_risk)][np.searchsorted(times, days, "right")]


def _by_cause(train: Cohort, component: ComponentSettings) -> list[Outcome]:
    if not component.causes:
        return [train.outcome]
    events = events_by_cause(train.patients.clinical, train.outcome.event, component.causes)
    return [train.outcome.of_cause(event) for event in events.values() if event.any()]


def _outcome_columns(outcome: Outcome, known: Array) -> Array:
    """The event indicator, and the cumulative hazard at exit and at any entry.

    Those alone pull a strong effect toward zero. So the last column is each patient's own
    cumulative hazard, from a Cox model of what is `known` for everyone.
    """
    ends = [outcome.time] if outcome.entry is None else [outcome.time, outcome.entry]
    risk_sets = RiskSets(outcome)
    weights, _ = fit_cox(known, risk_sets, penalty=HAZARD_PRIOR_SD**-2)
    _, residuals = risk_sets.log_likelihood(known @ weights)
    hazards = [nelson_aalen(outcome, days) for days in ends]
    columns = np.column_stack([outcome.event, *hazards, outcome.event - residuals])
    return StandardScaler().fit_transform(columns)


def _leading_axes(design: Design) -> Iterator[Array]:
    """Without its features, a covariate would be imputed as if unrelated to them, and they would
    take over some of its effect."""
    for own in design.blocks.values():
        room = len(design.outcome) // (PATIENTS_PER_AXIS * len(design.blocks))
        count = max(1, min(AXES_PER_BLOCK, own.stop - own.start, room))
        axes, lengths, _ = randomized_svd(design.features[:, own], count, random_state=0)
        yield axes[:, lengths > 1e-4 * lengths[0]] * np.sqrt(len(axes))


def _columns(item: Covariate, values: Array) -> Array:
    """As the imputation model holds a covariate, with NaN for a gap."""
    if not item.levels:
        return values[:, None]
    return np.where(values[:, None] < 0, np.nan, values[:, None] == np.arange(1, len(item.levels)))


def observed_values(variables: Sequence[Covariate], train: Cohort) -> Values:
    """With -1 for a missing level, and NaN for a missing number."""
    clinical = train.patients.clinical
    return {
        item.name: item.codes(clinical)
        if item.levels
        else np.where(item.gaps(clinical), np.nan, item.encode(clinical)[:, 0])
        for item in variables
    }


class Imputer:
    """Draws the missing covariates of one component's training patients, given their outcome,
    their other covariates and the leading axes of their features."""

    def __init__(self, train: Cohort, predictors: Predictors, component: ComponentSettings) -> None:
        self.variables = predictors.variables
        self.observed = observed_values(self.variables, train)
        self.incomplete = [
            item for item in self.variables if item.gaps(train.patients.clinical).any()
        ]
        complete = {
            item.name: _columns(item, self.observed[item.name])
            for item in self.variables
            if item not in self.incomplete
        }
        axes = np.hstack(
            [np.zeros((len(train), 0)), *_leading_axes(predictors.design(train, component))]
        )
        known = np.hstack([axes, *complete.values()])
        outcome = np.hstack([_outcome_columns(own, known) for own in _by_cause(train, component)])
        # Where an effect depends on a variable, so does what the outcome says of the covariate.
        products = [
            outcome * column[:, None]
            for name, own in complete.items()
            if any(name in pair for pair in component.interactions)
            for column in own.T
        ]
        self.given = np.hstack([outcome, *products, axes])

    def _as_normal(self, parts: Mapping[str, Array], random: np.random.Generator) -> Values:
        """`parts` with every gap drawn by chained linear regressions."""
        several = sum(np.isnan(own).any() for own in parts.values()) > 1
        table = IterativeImputer(
            _DrawnRegression(random),
            sample_posterior=True,
            max_iter=SWEEPS if several else 1,
            skip_complete=True,
            random_state=int(random.integers(2**31)),
        ).fit_transform(np.hstack([*parts.values(), self.given]))
        ends = np.cumsum([own.shape[1] for own in parts.values()])
        return dict(zip(parts, np.hsplit(table, ends)[:-1], strict=True))

    def draw(self, random: np.random.Generator) -> Values:
        """One completed data set.

        IterativeImputer knows only numbers, so its draws of a level's indicators are only a start.
        Each level is then drawn as a level, and last the numbers again, given those levels.
        """
        values = dict(self.observed)
        with_gaps = {item.name: _columns(item, values[item.name]) for item in self.variables}
        drawn = self._as_normal(with_gaps, random)
        categorical = [item for item in self.incomplete if item.levels]
        for item in categorical:
            others = [own for name, own in drawn.items() if name != item.name]
            x = np.hstack([*others, self.given])
            values[item.name] = _draw_levels(x, values[item.name], random)
            with_gaps[item.name] = drawn[item.name] = _columns(item, values[item.name])
        if 0 < len(categorical) < len(self.incomplete):
            drawn = self._as_normal(with_gaps, random)
        return values | {
            item.name: drawn[item.name][:, 0] for item in self.incomplete if not item.levels
        }


def _common_levels(item: Covariate, observed: Array) -> Array:
    counts = np.bincount(observed[observed >= 0], minlength=len(item.levels))
    return np.flatnonzero(counts >= FEWEST_PATIENTS_IN_A_LEVEL)


def _centred_inputs(item: Covariate, values: Array, observed: Array) -> tuple[Array, Array]:
    """Regressors, and the matrix that gives them from the rule's inputs. The average of the common
    levels is zero, and so is a rare or a missing level."""
    if not item.levels:
        return values[:, None], np.eye(1)
    levels = np.arange(len(item.levels))
    common = np.isin(levels, _common_levels(item, observed))
    counts = np.bincount(values, minlength=len(levels)) * common
    coding = (np.eye(len(levels)) - counts / max(counts.sum(), 1)) * common[:, None]
    return coding[values], coding


def learn_rules(
    variables: Sequence[Covariate], observed: Values, completed: Sequence[Values]
) -> dict[str, Rule]:
    """Regress each covariate on the others, in the completed data sets stacked."""
    stacked = {name: np.concatenate([own[name] for own in completed]) for name in observed}
    inputs = {
        item.name: _centred_inputs(item, stacked[item.name], observed[item.name])
        for item in variables
    }
    rules = {}
    for item in variables:
        y, others = stacked[item.name], [name for name in inputs if name != item.name]
        levels = _common_levels(item, observed[item.name]) if item.levels else np.zeros(0, int)
        if item.levels and (len(levels) < 2 or not others):
            continue  # the commonest level is the best guess
        x = np.hstack([np.zeros((len(y), 1)), *(inputs[name][0] for name in others)])
        share = np.full(len(y), 1 / len(completed))
        if item.levels:
            rows = np.isin(y, levels)
            model = _logistic(x[rows], y[rows], share[rows])
        else:
            model = Ridge(PRIOR_SD**-2).fit(x, y[:, None], sample_weight=share)
        table = np.column_stack([model.intercept_, np.atleast_2d(model.coef_)[:, 1:]]).T
        if len(levels) == 2:  # scikit-learn leaves out the first level's score, which is zero
            table = np.pad(table, [(0, 0), (1, 0)])
        ends = np.cumsum([1, *(len(inputs[name][1]) for name in others)])
        intercept, *weights = np.vsplit(table, ends[:-1])
        rules[item.name] = Rule(
            levels=levels.tolist(),
            intercept=intercept[0].tolist(),
            weights={
                name: (inputs[name][1] @ own).tolist()
                for name, own in zip(others, weights, strict=True)
            },
        )
    return rules
