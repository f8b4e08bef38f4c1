"""For which patients and times the training data can give a risk at all."""

import math
from collections.abc import Sequence

from bencox.arrays import DAYS_PER_YEAR, Array, reaches
from bencox.model.fitted import Model
from bencox.settings.cohorts import ALL
from bencox.survival.round_times import follow_up_in_words


def supported(model: Model, strata: Sequence[int], days: Array) -> Array:
    """A mask of the days. Every risk depends on every cause's hazard, so all causes must reach."""
    mask = days >= 0
    for part, stratum in zip(model.components, strata, strict=True):
        if stratum not in part.baselines:
            return days < 0
        follow_up = part.baselines[stratum].follow_up
        mask &= reaches(model.follow_up_days if math.isnan(follow_up) else follow_up, days)
    return mask


def support_warnings(model: Model, strata: Sequence[int], days: Array) -> list[str]:
    """Why a patient of these strata, one for each cause, lacks a risk at some of the days."""
    notes, latest = [], days.max(initial=0)
    years = f"{latest / DAYS_PER_YEAR:g} years"
    for part, stratum in zip(model.components, strata, strict=True):
        name = part.predictors.stratum_name(stratum)
        where = f" in the stratum {name}" if name else ""
        event = "an event" if part.cause == ALL else f"an event of the cause {part.cause}"
        if (baseline := part.baselines.get(stratum)) is None:
            notes.append(f"no risk is given, since no training patient{where} had {event}")
            continue
        known = not math.isnan(baseline.follow_up)
        follow_up = baseline.follow_up if known else model.follow_up_days
        if not reaches(follow_up, latest):
            notes.append(
                f"{years} is beyond the training follow-up of {follow_up_in_words(follow_up)}"
                f"{where if known else ''}, so no risk is given from there"
            )
        elif not known and not reaches(baseline.time[-1], latest):
            notes.append(
                f"the last training event{where} was at {baseline.time[-1] / DAYS_PER_YEAR:.1f}"
                f" years, and this model predates the record of each stratum's follow-up, so its"
                f" risk at {years} may be too low"
            )
    return list(dict.fromkeys(notes))


def early_warnings(model: Model, strata: Sequence[int], days: Array) -> list[str]:
    """Before their first event, the steps of formats 1 and 2 are zero, with no error."""
    notes, earliest = [], days[days > 0].min(initial=math.inf)
    for part, stratum in zip(model.components, strata, strict=True):
        if stratum in part.baselines and earliest < part.baselines[stratum].first_risk_day:
            name = part.predictors.stratum_name(stratum)
            where = f" in the stratum {name}" if name else ""
            cause = "" if part.cause == ALL else f" of the cause {part.cause}"
            notes.append(
                f"no training patient{where} had an event{cause} by"
                f" {earliest / DAYS_PER_YEAR:g} years, so a risk of zero then only means a low one"
            )
    return notes
