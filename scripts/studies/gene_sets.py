"""How often a planted gene set is found, and a null one is, in simulated cohorts.

./run benchmark-gene-sets prints the table in docs/evidence.md.
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bencox.arrays import Array, stream
from bencox.model.set_contributions import (
    HIGHER,
    LOWER,
    UNCLEAR,
    set_contributions,
    slope_weights,
    stands_out,
)
from bencox.settings.analyses import PosteriorSettings
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.models import Ben
from studies.short_fits import fit_simulated
from studies.simulate import as_cohort, simulate_genes, simulate_outcome, standardised

MODULE = 20  # genes that share a factor
WITHIN, SHARED = 0.4, 0.2  # the shares of a gene's variance from its module, and from all genes'
NULL_MODULES, RANDOM_SETS, RANDOM_SIZES = 49, 150, (5, 200)
CHAINS = PosteriorSettings(chains=2, warmup=100, draws=400, continuations=0)


class Scenario(NamedTuple):
    planted: Literal["nothing", "module", "half a module", "scattered", "opposed"]
    strength: float = 1.0  # the SD of the true log hazard between patients
    genes: int = 1000
    patients: int = 300


COHORTS = {
    Scenario("nothing", 0): 100,
    Scenario("module"): 100,
    Scenario("module", 0.5): 100,
    Scenario("half a module"): 30,
    Scenario("scattered"): 30,
    Scenario("opposed"): 30,
    Scenario("module", genes=5000): 30,
}


def _planted_genes(scenario: Scenario) -> Array:
    if scenario.planted == "scattered":  # one from each of many modules
        return np.arange(MODULE) * MODULE
    return np.arange(MODULE // 2 if scenario.planted == "half a module" else MODULE)


def _null_sets(random: np.random.Generator, genes: int, planted: Array) -> list[Array]:
    """Other modules, and then random sets of many sizes. None has a planted gene."""
    modules = np.arange(genes).reshape(-1, MODULE)[1 : 1 + NULL_MODULES]
    others = np.setdiff1d(np.arange(MODULE, genes), planted)
    sizes = np.geomspace(*RANDOM_SIZES, RANDOM_SETS).round().astype(int).clip(max=len(others))
    return [
        *(np.setdiff1d(module, planted) for module in modules),
        *(random.choice(others, size, replace=False) for size in sizes),
    ]


def one_cohort(scenario: Scenario, number: int) -> dict[str, float]:
    """The planted set raises the risk in even cohorts, and lowers it in odd ones."""
    random, planted = stream(1, "gene sets", *scenario, number), _planted_genes(scenario)
    x = simulate_genes(random, scenario.patients, scenario.genes, MODULE, WITHIN, SHARED)
    x, beta = standardised(x, len(x)), np.full(len(planted), (-1.0) ** number)
    if scenario.planted == "opposed":
        beta[::2] *= -1
    beta *= scenario.strength / (x[:, planted] @ beta).std()
    cohort = as_cohort(x, *simulate_outcome(random, x[:, planted] @ beta))
    method = Ben(hyperprior="scaled", scaling="robust")
    component = fit_simulated(cohort, method, number, CHAINS).model.components[0]

    # The rest of the planted set's module does nothing, but is as correlated with it as can be.
    twin = [np.arange(len(planted), MODULE)] if scenario.planted == "half a module" else []
    sets = [planted, *twin, *_null_sets(random, scenario.genes, planted)]
    table = set_contributions(component, EXPRESSION, cohort.patients, sets)
    found = table["direction"] != UNCLEAR
    associated = (table["association_lower"] > 0) | (table["association_upper"] < 0)
    null = slice(1 + len(twin), None)
    results = {
        "events": cohort.outcome.events,
        "null_found": found[null].mean(),
        "any_null_found": found[null].any(),
        "any_null_stands_out": stands_out(table)[null].any(),
        "null_associated": associated[null].mean(),
    }
    if scenario.planted != "nothing":
        own, truth = table.iloc[0], slope_weights(x[:, planted].T) @ x[:, planted] @ beta
        results |= {
            "found": own["direction"] == (HIGHER if truth > 0 else LOWER),
            "stands_out": stands_out(table)[0] and own["contribution"] * truth > 0,
            "wrong_direction": own["direction"] == (LOWER if truth > 0 else HIGHER),
            "associated": associated[0] and own["association"] * truth > 0,
            "true_size": abs(truth),
            "estimated_size": own["contribution"] * np.sign(truth),
            "covered": own["lower"] <= truth <= own["upper"],
        }
    if twin:
        results |= {"twin_found": found[1], "twin_stands_out": stands_out(table)[1]}
    return {key: float(value) for key, value in results.items()}


def rates(scenario: Scenario, cohorts: int) -> pd.Series:
    """Means over the cohorts."""
    return pd.DataFrame([one_cohort(scenario, number) for number in range(cohorts)]).mean()


if __name__ == "__main__":
    for item, count in COHORTS.items():
        print(f"{item}, {count} cohorts\n{rates(item, count).round(4).to_string()}\n", flush=True)
