"""A design, in the form that the Stan model and its kernel read."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bencox.arrays import Array
from bencox.fitting.cox import fit_cox
from bencox.fitting.likelihood import Design, RiskSets
from bencox.sampling import prior

COVARIATE_PRIOR_SD = 2.5  # log hazard ratio per SD of a numeric term, or per level of a factor
BLOCK_BYTES = 64 * 1024  # a block and the one being fetched must both stay in cache
INFORMATION_PER_EVENT = 0.5  # below 1, since correlated genes share their information


def tiling(columns: int) -> tuple[int, int, int]:
    """Panels, columns a panel, and rows a block, as stan/kernel/cox.hpp needs them."""
    panels = 4 if columns >= 1600 else 2 if columns >= 400 else 1
    width = 32 * math.ceil(max(columns, 1) / panels / 32)
    return panels, width, 8 * min(8, max(1, BLOCK_BYTES // (4 * panels * width * 8)))


def write_matrix(design: Design, path: Path) -> None:
    """Write the predictors as float32, sorted into risk sets and cut into padded panels."""
    order = RiskSets(design.time, design.event, design.stratum).order
    x = np.hstack([design.genes, design.covariates], dtype=np.float32)
    panels, width, block_rows = tiling(x.shape[1])
    with path.open("wb") as file:
        for start in range(0, panels * width, width):
            part = x[order, start : start + width]
            padding = [(0, -len(part) % block_rows), (0, width - part.shape[1])]
            np.pad(part, padding).tofile(file)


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


def write_data_file(data: Mapping[str, Any], matrix: Path, path: Path) -> None:
    """Write CmdStan's data file, pointing at the matrix where it now lies."""
    location = list(os.fsencode(matrix.resolve()))
    path.write_text(json.dumps({**data, "path_length": len(location), "design_path": location}))
