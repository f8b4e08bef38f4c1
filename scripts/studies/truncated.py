"""Simulated patients with delayed entry and their true risks, to check the metrics against."""

import numpy as np

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.predictions import About, Predictions, time_grid
from bencox.settings.cohorts import ALL


def true_predictions(
    patients: int = 400,
    seed: int = 0,
    competing: bool = False,
    late: float = 0.8,
    lost: bool = True,
    earliest: float = 0,
) -> Predictions:
    """A share enter `late`, within five years of `earliest`, and those whose event came first are
    never seen. With `lost`, follow-up ends 2 to 20 years after entry."""
    random, drawn = np.random.default_rng(seed), 3 * patients
    eta = random.standard_normal(drawn)
    own = 0.08 * np.exp(eta)
    total = own + 0.06 * competing
    years, cause = random.exponential(1 / total), np.where(random.random(drawn) < own / total, 1, 2)
    entry = random.uniform(earliest, earliest + 5, drawn) * (random.random(drawn) < late)
    last_seen = entry + random.uniform(2, 20, drawn) if lost else np.inf
    seen = np.flatnonzero(years > entry)[:patients]
    grid = time_grid(10) / DAYS_PER_YEAR
    curve = (own / total)[seen, None] * -np.expm1(-np.outer(total[seen], grid))
    about = About(
        model="m",
        dataset="test",
        cause="first" if competing else ALL,
        horizon_years=10,
        ibs_years=10,
        ranked_by="risk_score",
        converged=None,
    )
    columns = {
        "time_days": np.minimum(years, last_seen)[seen] * DAYS_PER_YEAR,
        "entry_days": entry[seen] * DAYS_PER_YEAR,
        "status": (cause * (years <= last_seen))[seen],
        "risk_score": eta[seen],
        "risk": curve[:, -1],
        "curve": curve,
    }
    return Predictions(about, columns)
