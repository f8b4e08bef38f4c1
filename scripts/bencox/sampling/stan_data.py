"""The Stan model's data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bencox.arrays import Array
from bencox.fitting.cox import fit_cox
from bencox.fitting.likelihood import Design, RiskSets
from bencox.sampling import prior
from bencox.sampling.design_file import tiling

COVARIATE_PRIOR_SD = 2.5  # log hazard ratio per SD of a numeric term, or per level of a factor
INFORMATION_PER_EVENT = 0.5  # below 1, since correlated genes share their information


def stan_data(design: Design, settings: Mapping[str, Any], spline: Array) -> dict[str, Any]:
    """Everything but the predictors. `settings` holds the model's prior and penalties."""
    risk_sets = RiskSets(design.time, design.event, design.stratum)
    centre, covariance = fit_cox(design.covariates, risk_sets, COVARIATE_PRIOR_SD**-2)
    genes, covariates = design.genes.shape[1], design.covariates.shape[1]
    events = int(design.event.sum())
    penalties = [settings.get("lambda1"), settings.get("lambda2")]
    rows = [risk_sets.event, risk_sets.events_closed, risk_sets.starts_stratum]
    return {
        "patients": len(design.time),
        "genes": genes,
        "covariates": covariates,
        "rounded": 0,
        "tiling": tiling(genes + covariates),
        "risk_sets": np.array(rows, dtype=int).tolist(),
        "score_knots": spline.shape[0],
        "shape_knots": spline.shape[1],
        "quantile_spline": spline.tolist(),
        "quantile_grid": prior.GRID,
        "precision_bump": prior.PRECISION_BUMP[settings["prior"]],
        "learned": [int(genes > 0 and value is None) for value in penalties],
        "fixed_penalties": [value or 1.0 for value in penalties],
        "hyperprior_scale": settings["hyperprior_scale"],
        "information": [INFORMATION_PER_EVENT * events, min(1, events / max(genes, 1))],
        "covariate_centre": centre.tolist(),
        "covariate_whitening": np.linalg.cholesky(covariance).tolist(),
        "covariate_prior_sd": COVARIATE_PRIOR_SD,
    }
