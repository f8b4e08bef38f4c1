"""A fingerprint of follow-up times, which recognises a cohort and holds none of its times.

Each day has a fixed row of random signs. A bit is the majority of one column over all the
patients' days (Charikar 2002), so two cohorts' bits agree as far as their days overlap. There is
at most a bit for each day, where naming one takes a dozen.
"""

import hashlib
import math

import numpy as np

from bencox.arrays import FEWEST_POOLED, Array
from bencox.survival.outcome import Outcome

Fingerprint = dict[str, str]  # for the events and for the censored, a text of 0s and 1s
MOST_BITS = 512


def _days(outcome: Outcome) -> dict[str, Array]:
    # Not split at a half, where whole months often fall, and the last digit would decide.
    days = np.floor(outcome.time + 0.47).astype(np.int64)
    return {"events": np.unique(days[outcome.event]), "censored": np.unique(days[~outcome.event])}


def _votes(status: str, days: Array, bits: int) -> Array:
    """For each bit, the sum of the days' signs."""
    rows = b"".join(
        hashlib.shake_128(f"{status} {day}".encode()).digest(MOST_BITS // 8) for day in days
    )
    ones = np.unpackbits(np.frombuffer(rows, np.uint8)).reshape(-1, MOST_BITS)[:, :bits]
    return 2 * ones.sum(axis=0, dtype=int) - len(days)


def fingerprint_of(outcome: Outcome) -> Fingerprint:
    return {
        status: "".join(np.where(_votes(status, days, len(days)) > 0, "1", "0"))
        for status, days in _days(outcome).items()
        if len(days) >= FEWEST_POOLED
    }


def agreement(fingerprint: Fingerprint, outcome: Outcome) -> float:
    """A z-score, which is standard normal if the two cohorts share no day."""
    days, total, variance = _days(outcome), 0.0, 0.0
    for status, bits in fingerprint.items():
        votes = _votes(status, days[status], len(bits)) / math.sqrt(len(days[status]) or 1)
        total += np.where(np.array(list(bits)) == "1", votes, -votes).sum()
        variance += float(votes @ votes)
    return total / math.sqrt(variance or 1)
