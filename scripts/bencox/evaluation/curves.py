"""Metrics as curves: over time, and over decision thresholds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.accuracy import brier, net_benefit, scaled_brier
from bencox.evaluation.observation import entry_days, follow_up, why_unobserved
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.survival.concordance import auc
from bencox.survival.followup import EVENT

KEY = ["model", "dataset", "cause"]
THRESHOLDS = np.arange(1, 81) / 100


def time_curves(all_predictions: Sequence[Predictions]) -> pd.DataFrame:
    rows = []
    for part in all_predictions:
        followup = follow_up(part)
        scores = brier(followup, part["curve"], part.grid)[0]
        for point in range(2, len(scores), 2):
            risk, day = part["curve"][:, point], part.grid[point]
            values = {
                "brier": scores[point],
                "scaled_brier": scaled_brier(followup, risk, day)[0],
                "auc": auc(followup, part.ranking_by(risk), day, part.columns.get("fold"))[0],
            }
            events = ((part["status"] == EVENT) & (part["time_days"] <= day)).sum()
            if "fold" in part.columns and events < FEWEST_FOR_AN_INTERVAL:
                # The fold that holds out an early event has a baseline that lacks it, so pooled
                # folds would seem to give the first cases the lowest risks.
                values |= {"scaled_brier": np.nan, "auc": np.nan}
            if followup.entry is not None and why_unobserved(part, day):
                values = dict.fromkeys(values, np.nan)
            rows.append({**part.key, "years": day / DAYS_PER_YEAR, **values})
    return pd.DataFrame(rows, columns=[*KEY, "years", "brier", "scaled_brier", "auc"])


def decision_curves(all_predictions: Sequence[Predictions]) -> pd.DataFrame:
    rows = []
    for part in all_predictions:
        time, status, day = part["time_days"], part["status"], part.horizon
        entry, followed = entry_days(part), not why_unobserved(part, day)
        for threshold in THRESHOLDS:
            benefits = {
                name: (
                    net_benefit(time, status, risk, day, threshold, entry) if followed else np.nan
                )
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
    return pd.DataFrame(rows, columns=[*KEY, "threshold", "years", "net_benefit", "treat_all"])
