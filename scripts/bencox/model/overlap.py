"""Whether a cohort seems to hold the patients that a model was fitted to.

A model file has no ids, but it has the days of its events, which few strangers share.
"""

import numpy as np
from scipy.special import bdtrc

from bencox.arrays import Array
from bencox.model.fitted import Model
from bencox.survival.outcome import Outcome

BY_CHANCE = 1e-6  # a match that is likelier than this is no evidence
GAPS_TRIED = 3


def _hundredths(days: Array) -> Array:
    return np.unique(np.round(days * 100))


def _matches(times: Array, others: Array) -> int:
    """Within a hundredth of a day, which allows for rounding."""
    return int(np.isin(times, np.r_[others - 1, others, others + 1]).sum())


def _chance_of_a_match(times: Array, others: Array) -> float:
    """Whole days or months match often. How often shows when the times are moved by a step of
    their own grid, which is one of the commonest gaps between them."""
    gaps, counts = np.unique(np.diff(np.union1d(times, others)), return_counts=True)
    gaps, counts = gaps[gaps > 2], counts[gaps > 2]
    steps = gaps[np.argsort(-counts, kind="stable")[:GAPS_TRIED]]
    most = max((_matches(times + step, others) for step in (*steps, *-steps)), default=len(times))
    return (most + 2) / (len(times) + 4)


def why_alike(model: Model, outcome: Outcome) -> str | None:
    """The evidence in words, if there is any."""
    days = [own.time for part in model.components for own in part.baselines.values()]
    trained, here = _hundredths(np.concatenate(days)), _hundredths(outcome.time[outcome.event])
    fewer, more = sorted((trained, here), key=len)
    shared = _matches(fewer, more)
    if shared and bdtrc(shared - 1, len(fewer), _chance_of_a_match(fewer, more)) < BY_CHANCE:
        return f"they share {shared:,} event times, of a possible {len(fewer):,}"
    if (len(outcome), outcome.events) == (model.training["patients"], model.training["events"]):
        return f"both have {len(outcome):,} patients and {outcome.events:,} events"
    return None
