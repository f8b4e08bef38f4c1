"""A fit's coefficients, summarised in natural units."""

import numpy as np

from bencox.arrays import Array, chunks, quantiles_of_sorted
from bencox.model.fitted import Summary
from bencox.prepare.predictors import Predictors

Z_95 = 1.959963984540054


def _contrasts(predictors: Predictors) -> tuple[list[str], Array]:
    """The reported terms, and the weights that give the clinical ones from their coefficients."""
    names, rows, start = predictors.feature_terms, [], 0
    total = len(predictors.terms) - len(names)
    for item in predictors.covariates:
        for name, weights in item.contrasts().items():
            names.append(name)
            rows.append(np.pad(weights, (start, total - start - len(weights))))
        start += len(item.terms)
    return names, np.array(rows).reshape(len(rows), total)


def _kinds(predictors: Predictors) -> list[str]:
    """A spline's basis terms come before its contrast, and are no hazard ratios to read."""
    kinds = ["gene"] * len(predictors.features)
    for item in predictors.covariates:
        kinds += (
            ["spline"] * len(item.terms) + ["covariate"]
            if item.knots
            else ["covariate"] * len(item.terms)
        )
    return kinds


def _blocks_and_units(predictors: Predictors, terms: int) -> Summary:
    """Both are empty for a clinical term, whose name says what it compares."""
    blocks = [name for name, own in predictors.blocks.items() for _ in own.genes]
    clinical = [""] * (terms - len(blocks))
    units = {name: own.unit for name, own in predictors.blocks.items()}
    return {"block": blocks + clinical, "unit": [units[name] for name in blocks] + clinical}


def _columns(
    predictors: Predictors, mean: Array, sd: Array, lower: Array, upper: Array, selected: Array
) -> Summary:
    numbers = {
        "mean": mean,
        "sd": sd,
        "lower": lower,
        "upper": upper,
        "hazard_ratio": np.exp(np.minimum(mean, 700)),
    }
    cells = {
        key: [None if np.isnan(value) else float(value) for value in values]
        for key, values in numbers.items()
    }
    return {
        "term": _contrasts(predictors)[0],
        **cells,
        "selected": selected.tolist(),
        "kind": _kinds(predictors),
        **_blocks_and_units(predictors, len(mean)),
    }


def summarise_draws(predictors: Predictors, draws: Array) -> Summary:
    _, weights = _contrasts(predictors)
    parts = [draws[:, part] for part in chunks(len(predictors.features), len(draws))]
    parts.append(draws[:, ~predictors.penalised] @ weights.T)
    mean, sd, lower, upper = np.hstack(
        [
            [
                part.mean(axis=0, dtype=float),
                part.std(axis=0, ddof=1, dtype=float),
                *quantiles_of_sorted(np.sort(part.T.copy()), [0.025, 0.975]),
            ]
            for part in parts
        ]
    )
    return _columns(predictors, mean, sd, lower, upper, (lower > 0) | (upper < 0))


def summarise_estimate(
    predictors: Predictors, estimate: Array, covariance: Array | None = None
) -> Summary:
    """With Wald intervals if there is a covariance. A penalised estimate has none."""
    _, weights = _contrasts(predictors)
    features, clinical = predictors.penalised, ~predictors.penalised
    mean = np.r_[estimate[features], weights @ estimate[clinical]]
    if covariance is None:
        empty = np.full(len(mean), np.nan)
        return _columns(predictors, mean, empty, empty, empty, mean != 0)
    sd = np.sqrt(
        np.r_[
            np.diag(covariance)[features],
            np.diag(weights @ covariance[np.ix_(clinical, clinical)] @ weights.T),
        ]
    )
    return _columns(
        predictors, mean, sd, mean - Z_95 * sd, mean + Z_95 * sd, np.abs(mean) > Z_95 * sd
    )
