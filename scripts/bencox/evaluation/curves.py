"""Metrics as curves: over time, and over decision thresholds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.accuracy import brier, net_benefit, scaled_brier
from bencox.evaluation.predictions import Predictions
from bencox.survival.concordance import auc
from bencox.survival.followup import FollowUp, anyone_event_free

THRESHOLDS = np.arange(1, 81) / 100


def time_curves(all_predictions: Sequence[Predictions]) -> pd.DataFrame:
    rows = []
    for part in all_predictions:
        followup = FollowUp(part["time_days"], part["status"])
        scores = brier(followup, part["curve"], part.grid)[0]
        for point in range(2, len(scores), 2):
            risk, day = part["curve"][:, point], part.grid[point]
            values = {
                "brier": scores[point],
                "scaled_brier": scaled_brier(followup, risk, day)[0],
                "auc": auc(followup, risk, day)[0],
            }
            rows.append({**part.key, "years": day / DAYS_PER_YEAR, **values})
    return pd.DataFrame(rows)


def decision_curves(all_predictions: Sequence[Predictions]) -> pd.DataFrame:
    rows = []
    for part in all_predictions:
        time, status, day = part["time_days"], part["status"], part.horizon
        followed = anyone_event_free(time, status, day)
        for threshold in THRESHOLDS:
            benefits = {
                name: (net_benefit(time, status, risk, day, threshold) if followed else np.nan)
                for name, risk in (("net_benefit", part["risk"]), ("treat_all", np.ones(len(time))))
            }
            rows.append(
                {
                    **part.key,
                    "threshold": threshold,
                    "years": part.about["horizon_years"],
                    **benefits,
                }
            )
    return pd.DataFrame(rows)
