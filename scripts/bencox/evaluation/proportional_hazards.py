"""Schoenfeld's check that hazard ratios are constant over time, as R's cox.zph makes it."""

import numpy as np
import pandas as pd

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.errors import BencoxError
from bencox.evaluation.chi_square import chi_square_p
from bencox.evaluation.followup import kaplan_meier
from bencox.fitting.cox import fit_cox
from bencox.fitting.likelihood import Design, RiskSets
from bencox.model.fitted import Component

GENE_SCORE, GLOBAL = "gene score", "global"
TESTS = ["term", "chi_square", "df", "p_value", "note"]
PERIODS = ["term", "years", "log_hazard_ratio", "lower", "upper", "overall"]
MOST_PERIODS, EVENTS_A_PERIOD = 8, 15


def schoenfeld(
    x: Array, design: Design, terms: dict[str, list[int]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Score tests of a trend in each group of columns, and single columns' effects by period."""
    risk_sets = RiskSets(design.time, design.event, design.stratum)
    beta, covariance = fit_cox(x, risk_sets)
    eta, rows = x @ beta, np.flatnonzero(risk_sets.event)
    own_set = np.searchsorted(risk_sets.closing, rows)
    residuals = x[risk_sets.order][rows] - risk_sets.means(x, eta)[own_set]

    times, survival, _ = kaplan_meier(design.time, design.event)
    clock = 1 - np.r_[1, survival][np.searchsorted(times, risk_sets.time[risk_sets.closing])]
    clock -= clock[own_set].mean()
    score, cross = clock[own_set] @ residuals, risk_sets.information(x, eta, clock)
    variance = risk_sets.information(x, eta, clock**2) - cross @ covariance @ cross
    tests = []
    for term, columns in {**terms, GLOBAL: list(range(x.shape[1]))}.items():
        statistic = (
            score[columns] @ np.linalg.pinv(variance[np.ix_(columns, columns)]) @ score[columns]
        )
        tests.append([term, statistic, len(columns), chi_square_p(statistic, len(columns)), ""])

    scaled, periods = beta + len(rows) * residuals @ covariance, []
    count = min(MOST_PERIODS, max(2, len(rows) // EVENTS_A_PERIOD))
    for term, column in (
        (term, columns[0]) for term, columns in terms.items() if len(columns) == 1
    ):
        for events in np.array_split(np.argsort(risk_sets.time[rows], kind="stable"), count):
            mean, half = (
                scaled[events, column].mean(),
                1.96 * np.sqrt(covariance[column, column] * len(rows) / len(events)),
            )
            periods.append(
                [
                    term,
                    np.median(risk_sets.time[rows][events]) / DAYS_PER_YEAR,
                    mean,
                    mean - half,
                    mean + half,
                    beta[column],
                ]
            )
    return pd.DataFrame(tests, columns=TESTS), pd.DataFrame(periods, columns=PERIODS)


def check_component(part: Component, design: Design) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Refit the component with its genes as one score, per SD, and check each variable."""
    genes = design.genes.shape[1]
    score = (design.genes @ part.mean[:genes].astype(np.float32)).astype(float)
    columns, terms = [], {}
    if score.std() > 0:
        columns, terms = [score / score.std()], {GENE_SCORE: [0]}
    start = len(columns)
    for item in part.predictors.covariates:
        if item.terms:
            terms[item.terms[0] if len(item.terms) == 1 else item.name] = list(
                range(start, start := start + len(item.terms))
            )
    tests, periods = pd.DataFrame(columns=TESTS), pd.DataFrame(columns=PERIODS)
    if not terms or design.event.sum() < 2:
        return tests, periods
    try:
        return schoenfeld(np.column_stack([*columns, design.covariates]), design, terms)
    except BencoxError:
        return (
            pd.DataFrame(
                [{"term": GLOBAL, "note": "the unpenalised refit has no unique estimate"}],
                columns=TESTS,
            ),
            periods,
        )
