"""Format 1 model files, which hold every draw's exact Breslow increments."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bencox.arrays import Array
from bencox.model.baseline import AtRisk, Baseline, Breslow, shareable_baseline, weighed_draws
from bencox.model.fitted import Component, Format1Baselines, Model

SHARING_WARNING = (
    "{path} has format 1, from which training patients' values can be worked out. Before you share"
    " it, rewrite it: bencox export {path} --to bencox --output NEW.bencox"
)


def read_baselines(
    array: Callable[[str], Array], follow_up: float, noise_seed: int
) -> tuple[dict[int, Baseline], Format1Baselines]:
    """The baselines for mean risks, and what else the format gives."""
    stratum, time, events, increments = (
        array(f"baseline_{name}") for name in ("stratum", "time", "events", "increments")
    )
    # An extreme model's increments have left the range of single precision.
    single = np.finfo(np.float32)
    log_increments = np.log(increments.clip(single.smallest_subnormal, single.max), dtype=float)
    # NumPy has frozen RandomState's stream, so a stored model keeps its intervals.
    noise = np.random.RandomState(noise_seed).standard_gamma(events[:, None], increments.shape)
    log_noise = np.log(noise / events[:, None])
    exact, plain, noisy = {}, {}, {}
    for number in np.unique(stratum).tolist():
        rows = np.flatnonzero(stratum == number)
        rows = rows[np.argsort(time[rows])]
        exact[number] = Breslow(time[rows], events[rows], log_increments[rows])
        count = len(rows)
        plain[number] = Baseline(
            follow_up, time[rows], np.zeros(count), np.arange(count), log_increments[rows]
        )
        noisy[number] = replace(plain[number], deviation=log_increments[rows] + log_noise[rows])
    return plain, Format1Baselines(exact, noisy)


def _log_risk_set_sums(exact: Breslow) -> Array:
    draws = weighed_draws(exact.log_increments.shape[1])
    return np.log(exact.events)[:, None] - exact.log_increments[:, draws]


def _inferred_risk_sets(exact: Breslow, patients: float) -> AtRisk:
    """Those who leave between two event times, as one row. The file does not count the censored,
    so a row's size is judged by its share of the first risk set in the median draw."""
    sums = _log_risk_set_sums(exact)
    staying = np.exp(np.minimum(np.diff(sums, axis=0, append=-np.inf), -1e-12))
    log_hazard = sums + np.log1p(-staying)
    sizes = np.maximum(exact.events, patients * np.exp(np.median(log_hazard - sums[0], axis=1)))
    return AtRisk(log_hazard, np.arange(len(sums)), sizes)


def _migrated_component(part: Component, model: Model) -> Component:
    if part.format_1 is None:
        return part
    if not model.has_posterior:
        baselines = {
            number: exact.of_point_estimate(part.baselines[number].follow_up)
            for number, exact in part.format_1.exact.items()
        }
        return replace(part, baselines=baselines, format_1=None)
    first_sums = {
        number: np.exp(np.median(_log_risk_set_sums(exact)[0]))
        for number, exact in part.format_1.exact.items()
    }
    patients_per_hazard = model.training["patients"] / sum(first_sums.values())
    baselines = {
        number: shareable_baseline(
            exact,
            _inferred_risk_sets(exact, patients_per_hazard * first_sums[number]),
            part.baselines[number].follow_up,
        )
        for number, exact in part.format_1.exact.items()
    }
    return replace(part, baselines=baselines, format_1=None)


def migrated(model: Model) -> Model:
    """The model as the current format holds it."""
    return replace(model, components=[_migrated_component(p, model) for p in model.components])
