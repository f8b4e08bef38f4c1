"""The Schoenfeld check raises no false alarm, and its figure shows what departs."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from bencox.evaluation.proportional_hazards import check_component
from bencox.figures.fit import MOST_TERMS_OVER_TIME, hazard_ratios_over_time
from bencox.fitting.ridge import fit_ridge
from bencox.prepare.design import Design
from bencox.studies.simulate import simulate_genes, simulate_outcome
from bencox.survival.outcome import Outcome


def gene_score_p(seed, crossing=False):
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
    train, test = (
        Design(x[rows], x[rows, :0], Outcome(time[rows], event[rows]), np.zeros(200, int))
        for rows in (slice(200), slice(200, None))
    )
    part = SimpleNamespace(
        mean=fit_ridge(train, 1, 200)[0], predictors=SimpleNamespace(clinical=[], periods=[])
    )
    return check_component(part, train, test)[0].set_index("term")["p_value"]["gene score"]


def test_an_overfitted_score_fails_no_more_often_than_chance():
    assert sum(gene_score_p(seed) < 0.05 for seed in range(30)) <= 5  # binomial: 99.7% of the time


def test_a_fading_effect_is_found():
    assert np.median([gene_score_p(seed, crossing=True) for seed in range(5)]) < 0.01


def test_the_figure_shows_the_terms_that_depart_most():
    periods = pd.DataFrame(
        {
            "cause": "all",
            "term": [f"t{k}" for k in range(30)],
            "p_value": np.geomspace(0.9, 1e-9, 30),
        }
    ).assign(years=1, log_hazard_ratio=0, lower=-1, upper=1, overall=0)
    titles = [axes.get_title("left") for axes in hazard_ratios_over_time(periods).axes]
    assert titles[0] == "t29\np: < 0.001" and len(titles) == MOST_TERMS_OVER_TIME
