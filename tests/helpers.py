"""Simulated inputs and small models, for every test."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bencox.arrays import DAYS_PER_YEAR
from bencox.cohort.read import read_cohort
from bencox.cohort.sources import source_of
from bencox.evaluation.predictions import Predictions, time_grid
from bencox.fitting import fit as library
from bencox.prepare.gene_filter import Filtered
from bencox.sampling.draws import IMPUTATION, Draws
from bencox.settings.analyses import PosteriorSettings
from bencox.settings.models import Ben
from bencox.settings.plan import Plan
from bencox.settings.resolved import FitSettings
from bencox.survival.cox import fit_cox
from studies.simulate import simulate_genes, simulate_outcome, true_risk

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the real cohorts are not at ../shared"
)
HOSTILE = ["<script>", "=1+1", "$x_$"]
HOSTILE_IDS = ["<script id>", "=2+2", "$y_$"]
OUTCOME = {
    "time": "months",
    "unit": "months",
    "status": "status",
    "event": ["dead"],
    "censored": ["alive"],
}
CAUSES = {"column": "cause", "values": {"cancer": ["cancer"], "other": ["other"]}}
COVARIATES = {
    "age": {"type": "numeric", "transform": "spline"},
    "size": {"type": "numeric", "transform": "log"},
    "er": {"type": "categorical"},
}
# No test may reach cBioPortal, whatever it builds.
OFFLINE = {
    "cohorts": {
        "metabric": {
            "cbioportal": {"archive": str(SHARED / "data/cbioportal/brca_metabric.tar.gz")}
        }
    }
}


def simulated_table(patients=150, genes=12, seed=0):
    """One row a patient. The first genes and patients have names that look like code."""
    random = np.random.default_rng(seed)
    x, age = simulate_genes(random, patients, genes, block=3), random.normal(60, 10, patients)
    days, event = simulate_outcome(random, 0.9 * x[:, 0] - 0.6 * x[:, 1] + 0.03 * (age - 60))
    table = pd.DataFrame(
        {
            "patient_id": HOSTILE_IDS + [f"{row:03}" for row in range(patients - 3)],
            "months": days / 30.4375,
            "status": np.where(event, "dead", "alive"),
            "cause": np.where(
                event, random.choice(["cancer", "other"], patients, p=[0.6, 0.4]), ""
            ),
            "age": age,
            "size": np.where(
                random.random(patients) < 0.05, np.nan, random.lognormal(3, 0.4, patients)
            ),
            "er": random.choice(["pos", "neg"], patients),
            "site": random.choice(["north", "south"], patients),
        }
    )
    names = HOSTILE + [f"G{j}" for j in range(3, genes - 1)] + ["LAST"]
    return pd.concat(
        [table, pd.DataFrame(8 + x * np.linspace(1.5, 0.7, genes), columns=names)], axis=1
    ).round(4)


def table_cohort(path, **changes):
    return {
        "table": str(path),
        "genes": {"first": HOSTILE[0], "last": "LAST"},
        "outcome": OUTCOME,
        **changes,
    }


def read(cohort):
    """A cohort, from settings as a user writes them."""
    settings = Plan({"cohorts": {"mine": cohort}}).config.cohorts["mine"]
    used = [item.column for item in settings.declared_covariates.values()]
    return read_cohort(*source_of("mine", settings), used)


def fit(cohort, model, rows=None):
    """A point estimate on all genes, and the cohort that it was fitted to."""
    config = {
        "cohorts": {"mine": cohort},
        "models": {"m": model},
        "analyses": {
            "mine": {"cohort": "mine", "models": ["m"], "filter": {"variance_quantile": 0}}
        },
    }
    settings, train = Plan(config)["mine"].fit_settings("m", "all"), read(cohort)
    train = train if rows is None else train.take(rows)
    return library.fit("m", train, settings).model, train


@contextmanager
def serving(*answers, asked=None):
    """A loopback URL that gives these answers in turn, and the last one from then on. The list
    `asked` gets each request's headers."""
    pending = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = pending.pop(0) if len(pending) > 1 else pending[0]
            self.send_response(answer.get("status", 200))
            if asked is not None:
                asked.append(self.headers)
            for header in answer.get("headers", {}).items():
                self.send_header(*header)
            if "length" in answer:
                self.send_header("Content-Length", str(answer["length"]))
            self.end_headers()
            self.wfile.write(answer["body"])
            time.sleep(answer.get("stall", 0))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/study.tar.gz"
        finally:
            server.shutdown()


def sampled(coefficients, imputation=None):
    """Draws x terms, as if one chain had given them."""
    terms = [f"term{j}" for j in range(coefficients.shape[1])]
    statistics = {} if imputation is None else {IMPUTATION: imputation[None]}
    return library.Sampled(Draws(terms, coefficients[None], {}, statistics), True)


def fit_from(name, train, blocks, settings, sampled=()):
    """A model of the features in `blocks`, and of each component's draws if it needs them."""
    filtered = Filtered(blocks, {}, [])
    return library.fit(name, train, settings, filtered=filtered, sampled=sampled).model


def with_draws(point, train, draws):
    """A model of the same predictors, finished from these draws of each component."""
    sampler = PosteriorSettings(keep=max(40, len(draws[0])))
    settings = point.fit_settings.only(FitSettings, method=Ben(), sampler=sampler)
    blocks = point.components[0].predictors.blocks
    return fit_from("m", train, blocks, settings, [sampled(own) for own in draws])


def with_posterior(point, train, draws=2000, spread=1.0):
    """A Cox model whose estimates have become normal draws, with `spread` times their errors."""
    betas, random = [], np.random.default_rng(0)
    for part, settings in zip(point.components, point.fit_settings.components, strict=True):
        design = part.predictors.design(train, settings)
        mean, covariance = fit_cox(design.predictors, design.risk_sets)
        betas.append(random.multivariate_normal(mean, spread**2 * covariance, draws))
    return with_draws(point, train, betas)


def simulated_predictions(patients=200, seed=0, slope=1.0, years=10.0, tied=True, model="m"):
    random = np.random.default_rng(seed)
    eta = random.standard_normal(patients)
    time, event = simulate_outcome(random, eta)
    about = {
        "model": model,
        "dataset": "test",
        "cause": "all",
        "horizon_years": 5,
        "ibs_years": years,
        "ranked_by": "risk_score",
        "converged": None,
    }
    columns = {
        "time_days": time + (0 if tied else random.random(patients)),
        "status": event.astype(int),
        "risk_score": slope * eta,
        "risk": true_risk(slope * eta, 5),
        "curve": np.column_stack(
            [true_risk(slope * eta, day / DAYS_PER_YEAR) for day in time_grid(years)]
        ),
    }
    return Predictions(about, columns)
