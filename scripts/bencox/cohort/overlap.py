"""Which patients two cohorts share, by their ids or their outcomes.

Few strangers share their follow-up times, though whole days or months do match often. How often
shows when the times are moved by a step of their own grid.
"""

import numpy as np
from scipy.special import bdtrc

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.labels import name_key
from bencox.survival.outcome import Outcome

BEYOND_CHANCE = 4  # standard errors, above the best of the moved times
BY_CHANCE = 1e-6  # a match of exact days that is likelier than this is no evidence
GAPS_TRIED = 3
# Leaving out strangers for their outcomes would bias the rest, so few may be lost with the copies:
MOST_TIED = 0.05  # at one time, such as the end of both studies
MOST_BY_CHANCE = 0.1  # in all
# Of the patients who share an id. If fewer share their time too, they do so by chance.
LEAST_AGREEING = 0.2


def steps_of_the_grid(time: Array, least: float) -> list[float]:
    """The commonest gaps between the times, such as a month, in both directions."""
    gaps = np.diff(np.unique(time))
    gaps = gaps[gaps > least]
    _, kind, counts = np.unique(gaps.round(1), return_inverse=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:GAPS_TRIED]
    return [sign * gaps[kind == own].mean() for own in commonest for sign in (-1, 1)]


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


def _matched_by_id(train: Cohort, other: Cohort) -> Array:
    """Two studies may both number their patients from 1, so the times must agree too: by rank, as
    they do after a longer follow-up, or else in a time that is one training patient's alone."""
    row_of = {name_key(name): row for row, name in enumerate(train.patients.ids)}
    rows = np.array([row_of.get(name_key(name), -1) for name in other.patients.ids])
    shared, times = rows >= 0, train.outcome.time
    ranks = [
        np.searchsorted(np.sort(own), own)
        for own in (times[rows[shared]], other.outcome.time[shared])
    ]
    varied = shared.any() and all(map(np.ptp, ranks))
    if varied and np.corrcoef(ranks[0], ranks[1])[0, 1] * np.sqrt(shared.sum()) > BEYOND_CHANCE:
        return shared
    alone = np.isin(times, np.unique(times)[np.unique(times, return_counts=True)[1] == 1])
    same = shared & alone[rows] & (times[rows] == other.outcome.time)
    return same & (same.sum() >= LEAST_AGREEING * shared.sum())


def _same_outcome(train: Outcome, other: Outcome, later: float = 0) -> Array:
    died, censored = (
        on_the_same_day(other.time + later, train.time[own]) for own in (train.event, ~train.event)
    )
    return np.where(other.event, died, censored)


def _matched_by_outcome(train: Outcome, other: Outcome) -> tuple[Array, bool]:
    """Nobody, unless far more of their times match than chance allows; and whether a match tells
    a copy from a stranger. Moved times show how often a stranger matches."""
    pairs = (train.time, other.time), (train.time[train.event], other.time[other.event])
    if not any(days_match(*own) for own in pairs):
        return np.zeros(len(other), bool), True
    same = _same_outcome(train, other)
    tied = np.unique(other.time[same], return_counts=True)[1].max(initial=0) / len(other)
    steps = steps_of_the_grid(np.r_[train.time, other.time], 0.02)
    by_chance = np.mean([_same_outcome(train, other, step).mean() for step in steps])
    return same, tied <= MOST_TIED and by_chance <= MOST_BY_CHANCE


def shared_patients(train: Cohort, other: Cohort) -> tuple[Array, bool]:
    """A mask of the other cohort's patients, and whether it tells copies from strangers."""
    seen = _matched_by_id(train, other)
    rest = np.flatnonzero(~seen)
    seen[rest], told_apart = _matched_by_outcome(train.outcome, other.outcome.take(rest))
    return seen, told_apart
