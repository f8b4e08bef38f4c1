"""The Schoenfeld check raises no false alarm, and its figure shows what departs."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.proportional_hazards import check_component
from bencox.figures.fit import MOST_TERMS_OVER_TIME, hazard_ratios_over_time
from bencox.fitting.ridge import fit_ridge
from bencox.prepare.design import Design
from bencox.settings.labels import Labels
from bencox.survival.outcome import Outcome
from studies.simulate import simulate_genes, simulate_outcome


def component(mean, periods=()):
    return SimpleNamespace(mean=mean, predictors=SimpleNamespace(clinical=[], periods=periods))


def score_test(*arguments):
    return check_component(*arguments)[0].set_index("term").loc["gene score"]


def halves(seed, crossing=False):
    random = np.random.default_rng(seed)
    x = simulate_genes(random, 400, 600, within=0.8, block=100)
    time, event = simulate_outcome(random, x[:, 0])
    if crossing:  # the gene matters for three years, and then no more
        later, later_event = simulate_outcome(random, 0 * x[:, 0])
        time, event = simulate_outcome(random, 2 * x[:, 0])
        time, event = (
            np.where(time < 1100, time, 1100 + later),
            np.where(time < 1100, event, later_event),
        )
    return [
        Design(x[rows], x[rows, :0], Outcome(time[rows], event[rows]), np.zeros(200, int))
        for rows in (slice(200), slice(200, None))
    ]


def gene_score_p(seed, crossing=False):
    train, test = halves(seed, crossing)
    return score_test(component(fit_ridge(train, 1, 200)[0]), train, test)["p_value"]


def out_of_fold_p(seed, crossing=False):
    first, second = halves(seed, crossing)
    means = [fit_ridge(half, 1, 200)[0] for half in (first, second)]
    score = np.r_[first.feature_score(means[1]), second.feature_score(means[0])]
    x = np.vstack([first.features, second.features])
    outcome = Outcome(
        np.r_[first.outcome.time, second.outcome.time],
        np.r_[first.outcome.event, second.outcome.event],
    )
    everyone, fold = Design(x, x[:, :0], outcome, np.zeros(400, int)), np.repeat([1, 2], 200)
    row = score_test(component(means[0]), everyone, None, (score, fold))
    assert row["patients"] == "out of fold"
    return row["p_value"]


def test_an_overfitted_score_fails_no_more_often_than_chance():
    assert sum(gene_score_p(seed) < 0.05 for seed in range(30)) <= 5  # binomial: 99.7% of the time


def test_a_fading_effect_is_found():
    assert np.median([gene_score_p(seed, crossing=True) for seed in range(5)]) < 0.01


def test_without_test_patients_the_score_is_tested_out_of_fold():
    assert sum(out_of_fold_p(seed) < 0.05 for seed in range(15)) <= 3  # binomial: 99.5%
    assert np.median([out_of_fold_p(seed, crossing=True) for seed in range(3)]) < 0.01


def test_the_score_is_never_tested_in_the_patients_that_it_was_fitted_to():
    row = score_test(component(np.ones(600)), halves(0)[0], None)
    assert np.isnan(row["p_value"]) and "has not seen" in row["note"]


def test_the_right_periods_leave_no_trend_and_one_without_events_does_no_harm():
    train, test = halves(0, crossing=True)
    mean, cut = np.eye(600)[0], 1100 / DAYS_PER_YEAR
    constant, by_period, with_empty = (
        score_test(component(mean, cuts), train, test)["p_value"] for cuts in ([], [cut], [cut, 99])
    )
    assert constant < 1e-4 and by_period > 0.01
    assert with_empty == by_period


def test_the_figure_shows_the_terms_that_depart_most():
    periods = pd.DataFrame(
        {
            "cause": "all",
            "term": [f"t{k}" for k in range(30)],
            "p_value": np.geomspace(0.9, 1e-9, 30),
        }
    ).assign(years=1, log_hazard_ratio=0, lower=-1, upper=1, overall=0, model="m", note="")
    titles = [axes.get_title("left") for axes in hazard_ratios_over_time(periods, Labels()).axes]
    assert titles[0] == "t29\np < 0.001" and len(titles) == MOST_TERMS_OVER_TIME
