"""Small models of a simulated cohort, which between them have everything that an export must
handle, and new patients for them.

A baseline's noise is seeded by the last digits of its fit, so a model that is built again may
differ on another processor. Outputs that are stored therefore belong to the stored models, in
tests/oracle/exports/. `python tests/export_models.py` writes those again.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bencox.fitting.fit import fit
from bencox.model.file import load_model, save_model
from bencox.model.limits import gap_weights
from bencox.model.risk_groups import with_groups_of
from bencox.settings.analyses import PosteriorSettings
from bencox.settings.models import Ben
from bencox.settings.plan import Plan
from bencox.settings.resolved import FitSettings
from bencox.survival.cox import fit_cox
from helpers import CAUSES, OUTCOME, ROOT, fit_from, read, sampled
from studies.simulate import simulate_outcome

STORED = ROOT / "tests/oracle/exports"
FORMAT_1 = ROOT / "tests/compatibility/demo.format1.bencox"
DRAWS = 60
# Names that would be code in R, a page or a spreadsheet, if they were not kept as text.
GENES = ["A", 'q"); stop("x', "back\\slash'", "=1+1", "</script>", "Größe β😀", *"BCDEF"]
SITES = ["north", 'so"uth\\', "Zürich"]
COVARIATES = {
    "age": {"type": "numeric", "transform": "spline", "knots": 4, "column": "Age at diagnosis"},
    "size": {
        "type": "numeric",
        "transform": "log",
        "missing": [-9],
        "unit": "mm",
        "range": [1, 200],
    },
    "nodes": {"type": "numeric", "transform": "log1p"},
    "marker": {"type": "numeric"},
    "male": {"type": "numeric"},
    "grade": {"type": "categorical", "reference": 1},
    "er": {"type": "categorical"},
    "site": {"type": "categorical"},
}
BLOCKS = {
    "mutations": {"kind": "mutation", "columns": "*_mut"},
    "cna": {"kind": "copy_number", "columns": "*_cna"},
    "protein": {"kind": "continuous", "columns": "*_rppa"},
}
RIDGE = {"method": "ridge", "penalty": 0.05}
# Each is fitted as it stands here. All but the POINT_ESTIMATES then get normal draws.
MODELS = {
    "splines": RIDGE | {"covariates": ["age", "size", "nodes", "marker", "grade", "male"]},
    "strata": RIDGE | {"covariates": ["age"], "strata": ["er", "site"]},
    "blocks": RIDGE | {"blocks": True, "scaling": "robust", "covariates": ["marker"]},
    "periods": RIDGE
    | {
        "covariates": ["age", "size", "grade", "er"],
        "interactions": [["age", "grade"], ["size", "er"]],
        "periods": [2, 6],
    },
    "imputation": RIDGE | {"covariates": ["age", "size", "nodes", "grade"], "strata": ["er"]},
    "causes": RIDGE
    | {
        "covariates": ["age", "size"],
        "causes": {
            "cancer": {"blocks": ["expression", "mutations"], "strata": ["er"], "periods": [4]},
            "other": {"genes": False, "covariates": ["age"], "strata": ["site"]},
        },
    },
    "point_causes": RIDGE | {"covariates": ["grade"], "causes": {"cancer": {}, "other": {}}},
    "logged": RIDGE,
    "clinical": {"method": "cox", "genes": False, "covariates": ["age", "grade"]},
    "score": {"method": "score", "column": "marker"},
}
POINT_ESTIMATES = ("point_causes", "clinical", "score")
NAMES = [*MODELS, "regrouped", "signature", "format_1"]


def simulated(patients, seed):
    """Zürich is followed for 7 years only, and none of its ER-negative patients has an event."""
    random = np.random.default_rng(seed)
    genes = random.normal(8, np.linspace(0.7, 1.5, len(GENES)), (patients, len(GENES)))
    grade = random.choice(3, patients)
    table = pd.DataFrame(
        {
            "patient_id": [f"S{seed}-{row:03}" for row in range(patients)],
            "Age at diagnosis": random.normal(60, 10, patients),
            "size": random.lognormal(2.6 + 0.3 * grade, 0.3),
            "nodes": random.poisson(1 + grade),
            "marker": random.normal(4, 1, patients),
            "grade": (grade + 1).astype(str),
            "er": np.where(random.random(patients) < 0.9 - 0.3 * grade, "pos", "neg"),
            "site": random.choice(SITES, patients),
            **dict(zip(GENES, genes.T, strict=True)),
            **{f"{gene}_mut": 1.0 * (random.random(patients) < 0.3) for gene in ("TP53", "KRAS")},
            **{f"{gene}_cna": random.binomial(4, 0.5, patients) - 2 for gene in ("MYC", "PTEN")},
            **{f"{name}_rppa": random.lognormal(0, 0.5, patients) for name in ("AKT", "MTOR")},
        }
    ).round(4)
    eta = genes[:, 0] + 0.04 * table["Age at diagnosis"] + 0.3 * grade + 0.7 * table["TP53_mut"]
    eta += 0.4 * table["marker"]
    days, event = simulate_outcome(random, (eta - eta.mean()).to_numpy())
    short = (table["site"] == SITES[2]).to_numpy()
    event = event & ~(short & ((days > 7 * 365) | (table["er"] == "neg").to_numpy()))
    days = np.where(short, np.minimum(days, 7 * 365), days)
    for column in ("size", "nodes", "grade", "er"):
        table[column] = table[column].mask(random.random(patients) < 0.1)
    table.loc[table.index % 10 == 3, ["TP53_mut", "KRAS_mut"]] = np.nan
    return table.assign(
        male=np.arange(patients) % 2,
        months=(days / 30.4375).round(3),
        status=np.where(event, "dead", "alive"),
        cause=np.where(event, random.choice(["cancer", "other"], patients, p=[0.6, 0.4]), ""),
    )


def _as_measured(name, table):
    """The model `logged` takes intensities, which it logs itself."""
    if name == "logged":
        table[GENES] = (2 ** table[GENES]).round(2)
    return table


def training_table(name):
    return _as_measured(name, simulated(300, seed=1))


def _with_normal_draws(point, train, draws):
    random, each, settings = np.random.default_rng(0), [], point.fit_settings
    for part, own in zip(point.components, settings.components, strict=True):
        design = part.predictors.training_design(train, own)
        mean, covariance = fit_cox(design.predictors, design.risk_sets, penalty=10)
        betas = random.multivariate_normal(mean, covariance, draws, method="cholesky")
        imputation = np.arange(draws) % (settings.imputations or 1) + 1
        each.append(sampled(betas, imputation))
    method = Ben(scaling=settings.method.scaling)
    settings = settings.only(FitSettings, method=method, sampler=PosteriorSettings(keep=draws))
    blocks = point.components[0].predictors.blocks
    return fit_from(point.name, train, blocks, settings, each)


def _regrouped(model):
    """With its hazards changed, as by recalibration, and the groups of the original."""
    (part,) = model.components
    baselines = {
        stratum: replace(own, log_hazard=own.log_hazard + 0.7)
        for stratum, own in part.baselines.items()
    }
    updated = replace(model, name="regrouped", components=[replace(part, baselines=baselines)])
    return with_groups_of(model, updated, {})


def build(name, draws=DRAWS):
    """The model, fitted anew."""
    if name == "regrouped":
        return _regrouped(build("strata", draws))
    with tempfile.TemporaryDirectory() as folder:
        training_table(name).to_csv(path := Path(folder, "training.csv"), index=False)
        cohort = {
            "table": str(path),
            "genes": {"first": GENES[0], "last": GENES[-1]},
            "transform": "log2" if name == "logged" else "none",
            "outcome": OUTCOME | {"causes": CAUSES},
            "covariates": COVARIATES,
            "blocks": BLOCKS,
        }
        analysis = {"cohort": "mine", "missing_covariates": "median"}
        if name == "imputation":
            analysis |= {"missing_covariates": "multiple", "imputations": 5}
        config = {
            "cohorts": {"mine": cohort},
            "models": {f"x_{name}": MODELS[name]},
            "analyses": {"mine": analysis | {"models": [f"x_{name}"]}},
        }
        settings, train = Plan(config)["mine"].fit_settings(f"x_{name}", "all"), read(cohort)
    point = fit(name, train, settings).model
    return point if name in POINT_ESTIMATES else _with_normal_draws(point, train, draws)


def path_of(name):
    return FORMAT_1 if name == "format_1" else STORED / f"{name}.bencox"


def stored(name):
    if name == "signature":  # to an export, only its method sets one apart
        model = stored("strata")
        return replace(model, settings=model.settings | {"method": "signature", "of": "strata"})
    return load_model(path_of(name))


def new_patients(name, count=24):
    """Simulated patients whom no model has seen, with gaps in their covariates and mutations."""
    if name != "format_1":
        table = simulated(count, seed=2).drop(columns=["months", "status", "cause"])
        return _as_measured(name, table)
    model, random = stored(name), np.random.default_rng(2)
    scaling = model.components[0].predictors.blocks["expression"]
    genes = random.normal(scaling.mean, scaling.sd, (count, len(scaling.genes)))
    columns = {"patient_id": [f"S2-{row:03}" for row in range(count)]}
    for item in model.covariates:
        columns[item.declared.column] = (
            random.choice(item.levels, count)
            if item.levels
            else item.value_at(random.uniform(-1.5, 1.5, count))
        )
    names = [gene.name for gene in scaling.genes]
    return pd.DataFrame(columns | dict(zip(names, genes.T, strict=True))).round(4)


def with_few_gaps():
    """Two patients of `format_1`: one lacks its lightest gene, and the other its heaviest."""
    model, patients = stored("format_1"), new_patients("format_1", 2)
    order = np.argsort(gap_weights(model, "expression"))
    for row, gene in enumerate(order[[0, -1]]):
        patients.loc[row, model.genes[gene].name] = np.nan
    return patients


if __name__ == "__main__":
    for name in [*MODELS, "regrouped"]:
        save_model(build(name), path_of(name))
