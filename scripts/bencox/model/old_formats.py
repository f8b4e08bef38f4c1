"""Formats 1 and 2, whose baselines have a step for each event, and their rewriting.

Format 1 holds every draw's exact Breslow increments, and format 2 their mean.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.model.baseline import AnyBaseline, Baseline, Breslow, StepBaseline, curve_through
from bencox.model.baseline_draws import AtRisk, posterior_increments, weighed_draws
from bencox.model.fingerprint import fingerprint_of
from bencox.model.fitted import FORMAT, Component, Format1Baselines, Model
from bencox.survival.outcome import Outcome
from bencox.survival.round_times import short_of_the_next_round_time

SHARING_WARNING = (
    "{path} has format {format}, from which training patients' values can be worked out. Before you"
    " share it, rewrite it: bencox export {path} --to bencox --output NEW.bencox"
)


def read_format_1_baselines(
    array: Callable[[str], Array], follow_up: float, noise_seed: int
) -> tuple[dict[int, AnyBaseline], Format1Baselines]:
    """The baselines for mean risks, and what else the format gives."""
    stratum, time, events, increments = (
        array(f"baseline_{name}") for name in ("stratum", "time", "events", "increments")
    )
    if not (
        stratum.dtype.kind == "i"
        and stratum.shape == time.shape == events.shape == (len(increments),)
    ):
        raise ValueError("malformed baseline")
    # An extreme model's increments have left the range of single precision.
    single = np.finfo(np.float32)
    log_increments = np.log(increments.clip(single.smallest_subnormal, single.max), dtype=float)
    # NumPy has frozen RandomState's stream, so a stored model keeps its intervals.
    noise = np.random.RandomState(noise_seed).standard_gamma(events[:, None], increments.shape)
    log_noise = np.log(noise / events[:, None])
    exact, plain, noisy = {}, dict[int, AnyBaseline](), {}
    for number in np.unique(stratum).tolist():
        rows = np.flatnonzero(stratum == number)
        rows = rows[np.argsort(time[rows])]
        exact[number] = Breslow(time[rows], events[rows], log_increments[rows])
        count = len(rows)
        plain[number] = steps = StepBaseline(
            follow_up, time[rows], np.zeros(count), np.arange(count), log_increments[rows]
        )
        noisy[number] = replace(steps, deviation=log_increments[rows] + log_noise[rows])
    return plain, Format1Baselines(exact, noisy)


def mend_unpickled(model: Model) -> None:
    """In place. A pickled estimator from the time of format 2 has that format's attributes."""
    vars(model).update(usual={}, fingerprint={})
    for part in model.components:
        part.baselines.update(
            {key: StepBaseline(**vars(own)) for key, own in part.baselines.items()}
        )
        for item in part.predictors.covariates + part.predictors.strata:
            vars(item).update(usual=[])
            vars(item.declared).update(unit=None, range=None)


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


def _format_1_increments(older: Format1Baselines, model: Model) -> dict[int, Breslow]:
    if not model.has_posterior:
        return older.exact
    first_sums = {
        number: np.exp(np.median(_log_risk_set_sums(exact)[0]))
        for number, exact in older.exact.items()
    }
    patients_per_hazard = model.training["patients"] / sum(first_sums.values())
    return {
        number: posterior_increments(
            exact, _inferred_risk_sets(exact, patients_per_hazard * first_sums[number])
        )
        for number, exact in older.exact.items()
    }


def _format_2_increments(steps: StepBaseline) -> Breslow:
    """They have their noise already. The file does not count tied events, so a day counts once."""
    drawn = steps.log_hazard[:, None] + steps.deviation[steps.piece]
    return Breslow(steps.time, np.ones(len(steps.time)), drawn)


def _bound(longest: float) -> float:
    """The file does not say how many share that time. Whole years are taken for a study's end."""
    return longest if longest % DAYS_PER_YEAR == 0 else short_of_the_next_round_time(longest)


def _migrated_component(part: Component, model: Model) -> Component:
    increments = _format_1_increments(part.format_1, model) if part.format_1 else {}

    def rewritten(number: int, own: AnyBaseline) -> Baseline:
        if isinstance(own, Baseline):
            return own
        # A stratum whose follow-up was not recorded is known to last only until its last event.
        follow_up = _bound(float(own.time[-1]) if math.isnan(own.follow_up) else own.follow_up)
        return curve_through(increments.get(number) or _format_2_increments(own), follow_up)

    baselines = {number: rewritten(number, own) for number, own in part.baselines.items()}
    return replace(part, baselines=dict(baselines), format_1=None)


def event_days(model: Model) -> Array:
    """Those that its file shows: none, from format 3."""
    baselines = [own for part in model.components for own in part.baselines.values()]
    return np.concatenate([[], *(own.time for own in baselines if isinstance(own, StepBaseline))])


def migrated(model: Model) -> Model:
    """The model as the current format holds it."""
    model = replace(model, grouped_by=model.grouped_by and migrated(model.grouped_by))
    if model.format == FORMAT:
        return model
    days = event_days(model)
    return replace(
        model,
        components=[_migrated_component(part, model) for part in model.components],
        training={
            **model.training,
            "follow_up_years": _bound(model.follow_up_days) / DAYS_PER_YEAR,
        },
        fingerprint=fingerprint_of(Outcome(days, np.ones(len(days), bool))),
    )
