"""Whether a cohort seems to hold the patients that a model was fitted to.

A model file has no ids, but few strangers share their follow-up times.
"""

from bencox.cohort.overlap import BEYOND_CHANCE, days_match, steps_of_the_grid
from bencox.model.fingerprint import Fingerprint, agreement
from bencox.model.fitted import Model
from bencox.model.old_formats import event_days
from bencox.survival.outcome import Outcome


def _fingerprint_matches(fingerprint: Fingerprint, outcome: Outcome) -> bool:
    by_chance = [
        agreement(fingerprint, Outcome(outcome.time + step, outcome.event))
        for step in steps_of_the_grid(outcome.time, 0.9)
    ]
    return bool(by_chance) and agreement(fingerprint, outcome) > max(0, *by_chance) + BEYOND_CHANCE


def why_alike(model: Model, outcome: Outcome, by_counts: bool = True) -> str | None:
    """The evidence in words, if there is any. Equal counts alone are weak evidence."""
    fingerprints = [model.fingerprint, *(own.fingerprint for own in (model.studies or {}).values())]
    if any(_fingerprint_matches(own, outcome) for own in fingerprints) or days_match(
        event_days(model), outcome.time[outcome.event]
    ):
        return "they share far more follow-up times than chance allows"
    if by_counts and (len(outcome), outcome.events) == (
        model.training["patients"],
        model.training["events"],
    ):
        return f"both have {len(outcome):,} patients and {outcome.events:,} events"
    return None
