"""Round times, from a list that is the same for every cohort and so tells of no patient."""

import math
from collections.abc import Sequence

import numpy as np

from bencox.arrays import (
    DAYS_PER_MONTH,
    DAYS_PER_YEAR,
    FEWEST_POOLED,
    Array,
    last_day_reached,
    reaches,
)

# With this many still followed, each of five folds has one of them 19 times in 20.
FOLLOWED_AT_A_HORIZON, SHARE_FOLLOWED_IN_A_SMALL_COHORT = 20, 0.2


def round_step(days: float) -> float:
    """The longest of a year, 6 or 3 months, a month and its halvings that fits into `days`."""
    months = days / DAYS_PER_MONTH
    step = next((own for own in (12, 6, 3, 1) if own <= months), None)
    return DAYS_PER_MONTH * (step or 2.0 ** math.floor(math.log2(months)))


def round_years_within(days: float) -> float:
    """The longest round time that this follow-up reaches: whole years, once there is one."""
    days = float(last_day_reached(days))
    return days // round_step(days) * round_step(days) / DAYS_PER_YEAR


def supported_years(time: Array) -> float:
    """The longest round time at which enough patients are still followed to judge a model."""
    wanted = min(FOLLOWED_AT_A_HORIZON, math.ceil(SHARE_FOLLOWED_IN_A_SMALL_COHORT * len(time)))
    return round_years_within(float(np.sort(time)[-wanted]))


def short_of_the_next_round_time(longest: float, leeway: float = 0.05) -> float:
    """At most that share later than `longest`, and reaching the same round times. In days."""
    step = round_step(longest * leeway)
    following = (longest // step + 1) * step
    following += step * bool(reaches(longest, following))
    return following * 365 / DAYS_PER_YEAR * (1 - 1e-6)


def follow_up_bound(time: Array) -> float:
    """In days. The longest time is one patient's, unless the study ended for many at once."""
    longest = float(time.max())
    if (time == longest).sum() >= FEWEST_POOLED:
        return longest
    return short_of_the_next_round_time(longest, 0.05 if len(time) >= FEWEST_POOLED else 0.5)


def second_longest(follow_ups: Sequence[float]) -> float:
    """How far an average of studies reaches: beyond this, one alone would stand for them all."""
    return sorted(follow_ups)[-2:][0]


def follow_up_in_words(days: float) -> str:
    """As in "10 years" or "under 7.5 years"."""
    years = math.ceil(round(10 * days / DAYS_PER_YEAR, 6)) / 10
    return f"{'' if reaches(days, years * DAYS_PER_YEAR) else 'under '}{years:g} years"
