"""How often a gene set's interval holds the truth, and a null set stands out, in simulation.

./run benchmark-gene-sets prints the table in docs/evidence.md.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bencox.arrays import Array, stream
from bencox.cohort.cohort import Cohort
from bencox.evaluation.gene_sets import gene_set_tables
from bencox.evaluation.set_effects import stands_out
from bencox.fitting.fit import fit
from bencox.inputs.columns import Columns
from bencox.inputs.gene_sets import GeneSet, GeneSets
from bencox.settings.analyses import FilterSettings
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.models import Ridge
from bencox.settings.resolved import ComponentSettings, FitSettings
from studies.simulate import as_cohort, simulate_genes, simulate_outcome, standardised

MODULE = 20  # genes that share a factor
WITHIN, SHARED = 0.4, 0.2  # the shares of a gene's variance from its module, and from all genes'
NULL_MODULES, RANDOM_SETS = 49, 150
CARRIERS, GAPS = 0.015, 0.3  # the shares of patients with a rare gene, and without a covariate
COHORTS = 200


class Scenario(NamedTuple):
    planted: Literal["nothing", "module", "half a module", "scattered", "opposed"]
    strength: float = 1.0  # the SD of the genes' true log hazard between patients
    genes: int = 1000
    patients: int = 300
    listed: bool = True  # whether the planted set is among the sets
    covariates: int = 0
    rare: bool = False  # genes are 0 or 1, like mutations, and the random sets are small


SCENARIOS = [
    Scenario("nothing", 0),
    Scenario("module"),
    Scenario("module", 0.5),
    Scenario("module", genes=5000),
    Scenario("half a module"),
    Scenario("half a module", 0.5),
    Scenario("half a module", 0.25),
    Scenario("scattered"),
    Scenario("module", patients=45),
    Scenario("half a module", covariates=8),
    Scenario("module", 0.5, rare=True),
    Scenario("opposed"),
    Scenario("half a module", listed=False),
]


def _planted_genes(scenario: Scenario) -> Array:
    if scenario.planted == "scattered":  # one from each of many modules
        return np.arange(MODULE) * MODULE
    return np.arange(MODULE // 2 if scenario.planted == "half a module" else MODULE)


def _sets(random: np.random.Generator, scenario: Scenario, planted: Array) -> GeneSets:
    """The null sets are other modules, and random sets of many sizes. None has a planted gene."""
    modules = np.arange(scenario.genes).reshape(-1, MODULE)[1 : 1 + NULL_MODULES]
    others = np.setdiff1d(np.arange(MODULE, scenario.genes), planted)
    sizes = np.geomspace(*((3, 10) if scenario.rare else (5, 200)), RANDOM_SETS).round().astype(int)
    nulls = [np.setdiff1d(module, planted) for module in modules]
    nulls += [random.choice(others, size, replace=False) for size in sizes]
    sets = {f"null {number}": own for number, own in enumerate(nulls)}
    if scenario.listed:
        sets["planted"] = planted
    if scenario.planted == "half a module":  # the rest is inert, but as correlated as can be
        sets["twin"] = np.arange(len(planted), MODULE)
    named = [GeneSet(name, [f"G{j + 1}" for j in own]) for name, own in sets.items()]
    return GeneSets(named, [], "", [])


def _genes(random: np.random.Generator, scenario: Scenario) -> Array:
    if not scenario.rare:
        return simulate_genes(random, scenario.patients, scenario.genes, MODULE, WITHIN, SHARED)
    x = 1.0 * (random.random((scenario.patients, scenario.genes)) < CARRIERS)
    x[random.integers(len(x), size=scenario.genes), np.arange(scenario.genes)] = 1
    return x


def _cohort(random: np.random.Generator, x: Array, eta: Array, names: list[str]) -> Cohort:
    """The first covariate moves the hazard, follows a null module, and has gaps."""
    if not names:
        return as_cohort(x, *simulate_outcome(random, eta))
    values = random.standard_normal((len(x), len(names)))
    values[:, 0] = 0.5 * values[:, 0] + x[:, MODULE : 2 * MODULE].mean(axis=1)
    cohort = as_cohort(x, *simulate_outcome(random, eta + values[:, 0]))
    cells = values.round(4).astype(str)
    cells[random.random(len(x)) < GAPS, 0] = ""
    clinical = Columns("simulated", names, cells.tolist(), cohort.patients.ids)
    return replace(cohort, patients=replace(cohort.patients, clinical=clinical))


def one_cohort(scenario: Scenario, number: int) -> dict[str, float]:
    """The planted set raises the risk in even cohorts, and lowers it in odd ones."""
    random, planted = stream(1, "gene sets", *scenario, number), _planted_genes(scenario)
    x, beta = _genes(random, scenario), np.full(len(planted), (-1.0) ** number)
    x = standardised(x, len(x))
    if scenario.planted == "opposed":
        beta[::2] *= -1
    eta, activity = x[:, planted] @ beta, x[:, planted].sum(axis=1)
    eta *= scenario.strength / eta.std(ddof=1)
    truth = np.cov(eta, activity)[0, 1] / activity.std(ddof=1)
    names = [f"c{k}" for k in range(scenario.covariates)]
    cohort = _cohort(random, x, eta, names)
    covariates = {name: CovariateSettings(type="numeric", column=name) for name in names}
    settings = FitSettings(  # an effect takes only its design from the model
        method=Ridge(penalty=1),
        components=[ComponentSettings(covariates=covariates, ties="efron")],
        filter=FilterSettings(variance_quantile=0),
    )
    model = fit("ridge", cohort, settings).model
    every = gene_set_tables(_sets(random, scenario, planted), [model], cohort)[0]
    table = every[every["effect"].notna()].set_index("gene_set")
    zero, firm = table["lower"] * table["upper"] <= 0, stands_out(table)
    null = table.index.str.startswith("null")
    results = {
        "events": every["events"].iloc[0],
        "with_interval": len(table) / len(every),
        "null_covered": zero[null].mean(),
        "any_null_stands_out": firm[null].any() if len(table) else np.nan,
    }
    if scenario.planted != "nothing" and "planted" in table.index:
        own = table.loc["planted"]
        results |= {
            "true_size": abs(truth),
            "estimated_size": own["effect"] * np.sign(truth),
            "covered": own["lower"] <= truth <= own["upper"],
            "found": not zero["planted"] and own["effect"] * truth > 0,
            "stands_out": firm["planted"] and own["effect"] * truth > 0,
        }
    if "twin" in table.index:
        results |= {"twin_covered": zero["twin"], "twin_stands_out": firm["twin"]}
    return {key: float(value) for key, value in results.items()}


def rates(scenario: Scenario, cohorts: int) -> pd.Series:
    """Means over the cohorts. Rates are of the intervals that are given."""
    return pd.DataFrame([one_cohort(scenario, number) for number in range(cohorts)]).mean()


if __name__ == "__main__":
    for item in SCENARIOS:
        print(f"{item}\n{rates(item, COHORTS).round(4).to_string()}\n", flush=True)
