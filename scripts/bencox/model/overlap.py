"""Whether a cohort seems to hold the patients that a model was fitted to.

A model file has no ids, but few strangers share their follow-up times. Whole days or months do
match often. How often shows when the times are moved by a step of their own grid.
"""

import numpy as np
from scipy.special import bdtrc

from bencox.arrays import Array
from bencox.model.fingerprint import Fingerprint, agreement
from bencox.model.fitted import Model
from bencox.model.old_formats import event_days
from bencox.survival.outcome import Outcome

BEYOND_CHANCE = 4  # standard errors, above the best of the moved times
BY_CHANCE = 1e-6  # a match of exact days that is likelier than this is no evidence
GAPS_TRIED = 3


def steps_of_the_grid(time: Array, least: float) -> list[float]:
    """The commonest gaps between the times, such as a month, in both directions."""
    gaps = np.diff(np.unique(time))
    gaps = gaps[gaps > least]
    _, kind, counts = np.unique(gaps.round(1), return_inverse=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:GAPS_TRIED]
    return [sign * gaps[kind == own].mean() for own in commonest for sign in (-1, 1)]


def _fingerprint_matches(fingerprint: Fingerprint, outcome: Outcome) -> bool:
    by_chance = [
        agreement(fingerprint, Outcome(outcome.time + step, outcome.event))
        for step in steps_of_the_grid(outcome.time, 0.9)
    ]
    return bool(by_chance) and agreement(fingerprint, outcome) > max(0, *by_chance) + BEYOND_CHANCE


def on_the_same_day(times: Array, among: Array) -> Array:
    """A mask of `times`, to within a hundredth of a day, which allows for rounding."""
    return np.isin((times * 100).round(), (among * 100).round()[:, None] + [-1, 0, 1])


def days_match(trained: Array, here: Array) -> bool:
    """Days reveal a smaller overlap than a fingerprint. Formats 1 and 2 have their events'."""
    fewer, more = sorted((np.unique(trained), np.unique(here)), key=len)

    def matches(step: float) -> int:
        return int(on_the_same_day(fewer + step, more).sum())

    most = max(map(matches, steps_of_the_grid(np.r_[fewer, more], 0.02)), default=len(fewer))
    chance = (most + 2) / (len(fewer) + 4)
    return bool(matches(0) and bdtrc(matches(0) - 1, len(fewer), chance) < BY_CHANCE)


def why_alike(model: Model, outcome: Outcome, by_counts: bool = True) -> str | None:
    """The evidence in words, if there is any. Equal counts alone are weak evidence."""
    if _fingerprint_matches(model.fingerprint, outcome) or days_match(
        event_days(model), outcome.time[outcome.event]
    ):
        return "they share far more follow-up times than chance allows"
    if by_counts and (len(outcome), outcome.events) == (
        model.training["patients"],
        model.training["events"],
    ):
        return f"both have {len(outcome):,} patients and {outcome.events:,} events"
    return None
