"""The cost of predicting with competing causes, on simulated cohorts of two sizes."""

import time
from dataclasses import replace

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, stream
from bencox.evaluation.predictions import time_grid
from bencox.fitting.components import component_from_draws
from bencox.fitting.fit import fit
from bencox.model.risk import predict_risks
from bencox.prepare.predictors import prepare
from bencox.prepare.scaling import Scaling
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.models import Cox
from bencox.settings.resolved import ComponentSettings, FitSettings
from studies.simulate import as_cohort, simulate_genes, simulate_outcome

GENES, DRAWS = 20, 2000


def prediction_seconds(patients: int) -> float:
    """CPU time to evaluate a fifth of a cohort. Draws are made up, since they do not affect it."""
    random = stream(1, "prediction", patients)
    x = simulate_genes(random, patients, GENES)
    days, event = simulate_outcome(random, x[:, 0] / 2)
    cohort = as_cohort(x, days + random.random(patients), event)  # no ties: the dearest case
    train, test = cohort.take(range(patients // 5, patients)), cohort.take(range(patients // 5))
    blocks = {
        EXPRESSION: Scaling(cohort.patients.expression.genes, np.zeros(GENES), np.ones(GENES))
    }
    (predictors, design), first = (
        prepare(train, blocks, ComponentSettings()),
        random.random(len(train)) < 0.6,
    )
    parts = [
        component_from_draws(
            cause,
            predictors,
            [replace(design, outcome=train.outcome.of_cause(train.outcome.event & own))],
            random.normal(0, 0.1, (DRAWS, GENES)),
            DRAWS,
        )
        for cause, own in (("first", first), ("second", ~first))
    ]
    null = fit(
        "simulated", train, FitSettings(method=Cox(), components=[ComponentSettings(genes=False)])
    ).model
    model, horizon = (
        replace(null, components=parts, has_posterior=True),
        np.array([5 * DAYS_PER_YEAR]),
    )
    started = time.process_time()
    predict_risks(model, test.patients, np.r_[horizon, time_grid(10)], horizon)
    return time.process_time() - started
