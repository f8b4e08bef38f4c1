"""When the event times themselves make a Cox model misleading."""

import numpy as np

from bencox.arrays import DAYS_PER_YEAR
from bencox.prepare.design import Design

# Breslow's approximation shrinks a coefficient by about half the share of a risk set that ties
# with an event. So this share costs about 5%.
HEAVY_TIES = 0.1
# One event among fewer patients than this adds over a tenth to the baseline's cumulative hazard.
FEWEST_AT_RISK = 10
LATE_FIRST_ENTRY = 0.05  # as a share of the median event time


def design_warnings(design: Design) -> list[str]:
    risk_sets, outcome, notes = design.risk_sets, design.outcome, list[str]()
    if not outcome.events:  # one study of several may lack a cause
        return notes
    events, at_risk = risk_sets.counts, risk_sets.sums(np.ones(len(outcome)))
    tied = np.average((events - 1) / at_risk, weights=events)
    if design.ties == "breslow" and tied > HEAVY_TIES and len(design.penalised):
        notes.append(
            f"the average event ties with {tied:.0%} of the patients at risk, so Breslow's"
            " approximation pulls the coefficients toward zero. Give finer times, or use"
            " `ties: efron` with method ben, ridge or cox"
        )
    if outcome.entry is None:
        return notes
    times, median = risk_sets.time[risk_sets.closing], np.median(outcome.time[outcome.event])
    if outcome.entry.min() > LATE_FIRST_ENTRY * median:
        # Rounded up, since the exact day is one patient's.
        years = np.ceil(outcome.entry.min() / DAYS_PER_YEAR * 10) / 10
        notes.append(
            f"the first training patient entered after about {years:g} years, so its risks are"
            " those of patients who were still free of the event then"
        )
    still_to_enter = np.array(
        [
            (outcome.entry[design.baseline == stratum] >= time).sum()
            if size < FEWEST_AT_RISK
            else 0
            for stratum, time, size in zip(
                risk_sets.stratum[risk_sets.closing], times, at_risk, strict=True
            )
        ]
    )
    if (still_to_enter > at_risk).any():
        notes.append(
            f"fewer than {FEWEST_AT_RISK} training patients had entered at an early event, so the"
            " baseline hazard, and with it every later risk, rests on those few. Hazard ratios are"
            " not affected"
        )
    return notes
