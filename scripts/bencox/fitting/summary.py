"""A fit's coefficients, summarised in natural units."""

import numpy as np

from bencox.arrays import Z_95, Array, chunks, quantiles_of_sorted
from bencox.model.fitted import Summary
from bencox.prepare.interactions import Interaction
from bencox.prepare.periods import period_names
from bencox.prepare.predictors import Predictors


def _contrasts(predictors: Predictors) -> tuple[list[str], Array]:
    """The reported terms, and the weights that give the clinical ones from their coefficients."""
    names, rows, start = predictors.feature_terms, [], 0
    total = len(predictors.terms) - len(names)
    for item in predictors.clinical:
        for name, weights in item.contrasts().items():
            names.append(name)
            rows.append(np.pad(weights, (start, total - start - len(weights))))
        start += len(item.terms)
    return names, np.array(rows).reshape(len(rows), total)


def _kinds(predictors: Predictors) -> list[str]:
    """A spline's basis terms come before its contrast, and are no hazard ratios to read."""
    kinds = ["gene"] * len(predictors.features)
    for item in predictors.clinical:
        is_spline = item.has_spline if isinstance(item, Interaction) else bool(item.knots)
        basis = len(item.terms) if is_spline else 0
        kinds += ["spline"] * basis + ["covariate"] * (len(item.contrasts()) - basis)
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


def _of_draws(predictors: Predictors, draws: Array) -> Summary:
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


def _of_estimate(predictors: Predictors, estimate: Array, covariance: Array | None) -> Summary:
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


def _with_periods(predictors: Predictors, common: Summary, by_period: list[Summary]) -> Summary:
    """The common effects, and then each period's own, as rows of the kind "period"."""
    for name, own in zip(period_names(predictors.periods), by_period, strict=True):
        rows = [row for row, kind in enumerate(own["kind"]) if kind != "spline"]
        own["term"] = [f"{term}, {name}" for term in own["term"]]
        own["kind"] = ["period"] * len(own["kind"])
        common = {key: cells + [own[key][row] for row in rows] for key, cells in common.items()}
    return common


def summarise_draws(predictors: Predictors, draws: Array) -> Summary:
    """`draws` are of the fitted terms."""
    if not (layout := predictors.period_layout):
        return _of_draws(predictors, draws)
    by_period = [_of_draws(predictors, own) for own in layout.by_period(draws)]
    return _with_periods(predictors, _of_draws(predictors, layout.common(draws)), by_period)


def summarise_estimate(
    predictors: Predictors, estimate: Array, covariance: Array | None = None
) -> Summary:
    """With Wald intervals if there is a covariance. A penalised estimate has none."""
    if not (layout := predictors.period_layout):
        return _of_estimate(predictors, estimate, covariance)
    covariances: list[Array | None] = [None] * (layout.count + 1)
    if covariance is not None:
        identity = np.eye(len(estimate))
        maps = [layout.common(identity), *layout.by_period(identity)]
        covariances = [own.T @ covariance @ own for own in maps]
    estimates = [layout.common(estimate), *layout.by_period(estimate)]
    common, *by_period = (
        _of_estimate(predictors, *pair) for pair in zip(estimates, covariances, strict=True)
    )
    return _with_periods(predictors, common, by_period)
