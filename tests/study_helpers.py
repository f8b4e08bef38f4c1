"""Simulated studies, each on its own platform."""

import numpy as np
import pandas as pd

from bencox.cohort.read import read_cohort
from bencox.cohort.sources import source_of
from bencox.fitting.fit import fit
from bencox.prepare.pooling import pool_studies
from bencox.settings.plan import Plan
from helpers import HOSTILE, OUTCOME, simulated_table, table_cohort

GENES = [*HOSTILE, *(f"G{j}" for j in range(3, 11)), "LAST"]
SIZES = {"north": 70, "south": 50, "west": 60}


def study_table(name, patients, seed, scale=1, shift=0):
    table = simulated_table(patients, seed=seed)
    table[GENES] = table[GENES] * scale + shift
    # Whole weeks would make strangers share their times.
    jitter = np.random.default_rng(seed).uniform(0, 0.2, patients)
    return table.assign(patient_id=name + table["patient_id"], months=table["months"] + jitter)


def study_tables():
    """South lacks a gene, has gaps in another and counts in years. West has a decimal comma."""
    tables = {
        name: study_table(name, size, seed, 1 + 2 * seed, 10 * seed)
        for seed, (name, size) in enumerate(SIZES.items())
    }
    tables["south"] = tables["south"].drop(columns="G5")
    tables["south"].loc[:3, "G6"] = np.nan
    return tables


def write_studies(folder, tables=None, **changes):
    """The config's `cohorts`, with all the studies under `mine`."""
    cohorts = {}
    for name, table in (tables or study_tables()).items():
        outcome, layout = OUTCOME | changes.get("outcome", {}), {}
        if name == "south":
            table, outcome = table.assign(months=table["months"] / 12), outcome | {"unit": "years"}
        if name == "west":
            layout = {"sep": ";", "decimal": ","}
        table.to_csv(folder / f"{name}.csv", index=False, **layout)
        cohorts[name] = table_cohort(folder / f"{name}.csv", **changes | {"outcome": outcome})
    return cohorts | {"mine": {"studies": list(cohorts)}}


def pooled(cohorts):
    plan = Plan({"cohorts": cohorts})
    studies = {
        name: read_cohort(*source_of(name, plan.config.cohorts[name]), plan.columns_used(name))
        for name in plan.config.cohorts["mine"].studies
    }
    return pool_studies("mine", studies, plan.pool_settings("mine"))


def fit_studies(cohorts, model, **analysis):
    analyses = {"mine": {"cohort": "mine", "models": ["m"], **analysis}}
    plan = Plan({"cohorts": cohorts, "models": {"m": model}, "analyses": analyses})
    return fit("m", pooled(cohorts), plan["mine"].fit_settings("m", "all"))


def stacked(tables):
    return pd.concat(tables, names=["study", None]).reset_index("study").reset_index(drop=True)
