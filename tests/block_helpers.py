"""A simulated cohort with expression, mutations, copy number and protein in one table."""

import numpy as np
import pandas as pd

from helpers import OUTCOME
from studies.simulate import simulate_outcome

BLOCKS = {
    "mutations": {"kind": "mutation", "columns": "*_mut"},
    "cna": {"kind": "copy_number", "columns": "*_cna"},
    "protein": {"kind": "continuous", "columns": "*_rppa"},
}


def _simulated(patients=300):
    """The last 20 patients were not sequenced, and the last 120 have no protein."""
    random, row = np.random.default_rng(0), np.arange(patients)
    table = pd.DataFrame(
        {
            "patient_id": [f"P{number}" for number in row],
            "age": random.normal(60, 10, patients),
            "site": random.choice(["north", "south"], patients),
            **{gene: random.normal(8, 2, patients) for gene in "ABC"},
            "TP53_mut": 1.0 * (random.random(patients) < 0.35),
            "KRAS_mut": 1.0 * (random.random(patients) < 0.12),
            "PANEL_mut": np.where(row % 3, random.random(patients) < 0.2, np.nan),
            "EARLY_mut": 1.0 * (row < 20),
            "ONCE_mut": 1.0 * (row == 60),
            "ALWAYS_mut": 1.0 * (row != 70),
            **{
                f"{gene}_cna": random.choice(5, patients, p=[0.05, 0.15, 0.5, 0.2, 0.1]) - 2
                for gene in ("MYC", "PTEN")
            },
            **{f"{name}_rppa": random.lognormal(0, 0.5, patients) for name in "PQ"},
        }
    ).round(3)
    eta = 0.35 * table["A"] + 1.2 * table["TP53_mut"] + 0.5 * table["MYC_cna"]
    days, event = simulate_outcome(random, (eta - eta.mean()).to_numpy())
    table.loc[row >= patients - 20, table.filter(like="_mut").columns] = np.nan
    table.loc[row >= patients - 120, ["P_rppa", "Q_rppa"]] = np.nan
    return table.assign(
        months=(days / 30.4375).round(3),
        status=np.where(event, "dead", "alive"),
        cause=np.where(event, random.choice(["cancer", "other"], patients, p=[0.7, 0.3]), ""),
    )


TABLE = _simulated()


def block_cohort(folder, table=TABLE, **mutations):
    """Its settings, as a user writes them."""
    table.to_csv(folder / "blocks.csv", index=False)
    return {
        "table": str(folder / "blocks.csv"),
        "genes": {"first": "A", "last": "C"},
        "outcome": OUTCOME,
        "covariates": {"age": {"type": "numeric"}, "site": {"type": "categorical"}},
        "blocks": BLOCKS | {"mutations": BLOCKS["mutations"] | mutations},
    }
