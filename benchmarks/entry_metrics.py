"""The metrics under delayed entry, on simulated patients. See docs/evidence.md."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bencox.evaluation.bootstrap import bootstrap_shard, joined_shards
from bencox.evaluation.calibration import gnd_groups
from bencox.evaluation.evaluate import evaluate
from bencox.evaluation.observation import follow_up
from bencox.evaluation.patient_sets import PatientSet, Place
from bencox.evaluation.predictions import Predictions
from bencox.survival.followup import EVENT, kaplan_meier
from studies.truncated import true_predictions

LARGE, COHORTS, REPLICATES = 100_000, 100, 200
METRICS = ["c_index", "uno_c", "auc", "ibs", "observed_expected", "calibration_slope"]


def results(part: Predictions, replicates: int = 0) -> pd.DataFrame:
    part = Predictions(part.about, part.columns | {"patient_id": np.arange(len(part["status"]))})
    sets = [
        PatientSet(Place("test"), {(part.about["model"], part.about["cause"]): [part]}, METRICS)
    ]
    return evaluate(sets, joined_shards([bootstrap_shard(sets, 1, replicates)]))


def estimates(part: Predictions) -> pd.Series:
    return results(part).set_index("metric")["estimate"]


def coverage(truth: pd.Series, late: float) -> pd.Series:
    """Of the cohorts that get an interval."""
    tables = [
        results(true_predictions(seed=seed, late=late), REPLICATES) for seed in range(COHORTS)
    ]
    table = pd.concat(tables, ignore_index=True).dropna(subset="lower")
    covered = table["metric"].map(truth).between(table["lower"], table["upper"])
    return covered.groupby(table["metric"]).mean()


def gnd_p_with_entry(part: Predictions) -> float:
    """The test as it would be with each group's Kaplan-Meier curve counted from entry."""
    day, entry, statistic = part.horizon, part["entry_days"], 0.0
    time, case = part["time_days"], (part["status"] == EVENT) & (part["time_days"] <= day)
    groups = gnd_groups(time, case, part["risk"], day, entry)
    for rows in groups:
        _, survival, log_variance = kaplan_meier(time[rows], case[rows], entry[rows])
        expected = np.mean(follow_up(part.take(rows)).population(day) * part["risk"][rows])
        statistic += (1 - survival[-1] - expected) ** 2 / (survival[-1] ** 2 * log_variance[-1])
    return chdtrc(len(groups) - 1, statistic)


def main() -> None:
    truth = estimates(true_predictions(LARGE, late=0, lost=False))
    truncated = true_predictions(LARGE, seed=1)
    ignoring = Predictions(truncated.about, truncated.columns | {"entry_days": np.zeros(LARGE)})
    columns = {
        "untruncated": truth,
        "with entry": estimates(truncated),
        "entry ignored": estimates(ignoring),
        "coverage": coverage(truth, late=0.8),
        "coverage, all late": coverage(truth, late=1),
    }
    print(pd.DataFrame(columns).loc[METRICS].round(3).to_string())
    p_values = pd.Series([gnd_p_with_entry(true_predictions(seed=seed)) for seed in range(300)])
    print(f"GND would reject true risks in {(p_values.dropna() < 0.05).mean():.0%} of cohorts")


if __name__ == "__main__":
    main()
