"""Whether each kind of interval and p-value that bencox prints holds its level.

A cohort has one strong covariate, 30 genes that are noise or carry a signal, and a treatment that
does nothing. The truth of a figure is the same figure when each fold's model meets many new
patients, in place of the few that it left out.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from bencox.arrays import stream, stream_seed
from bencox.cohort.cohort import Cohort
from bencox.evaluation.apply import apply_model
from bencox.evaluation.bootstrap import bootstrap_shard, joined_shards
from bencox.evaluation.calibration import gnd
from bencox.evaluation.evaluate import evaluate
from bencox.evaluation.folds import fit_folds
from bencox.evaluation.metrics import METRICS
from bencox.evaluation.patient_sets import patient_sets
from bencox.evaluation.prediction_table import PredictionTable, cohort_rows
from bencox.evaluation.proportional_hazards import check_component
from bencox.evaluation.risk_groups import risk_group_table
from bencox.evaluation.treatment import treatment_table
from bencox.fitting.components import with_draws
from bencox.inputs.columns import Columns
from bencox.model.fitted import Model
from bencox.settings.analyses import Horizons
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.models import Cox, Ridge
from bencox.settings.resolved import (
    OUT_OF_FOLD,
    ComponentSettings,
    FitSettings,
    FoldSettings,
    PredictionSettings,
    SplitPlan,
    TreatmentModel,
)
from studies.patient_levels import patient_risk_levels
from studies.short_fits import Rows
from studies.simulate import as_cohort, simulate_genes, simulate_outcome, simulate_truth, true_risk

PATIENTS, GENES, FOLDS, NEW_PER_FOLD, REPLICATES = 250, 30, 5, 1000, 200
SIGNAL, SCHEME, YEARS = 0.65, "cross_validation", Horizons()
AGE = {"age": CovariateSettings(column="age", type="numeric")}
ARM = CovariateSettings(column="arm", type="categorical", reference="a")
PLANS = {
    "clinical": (Cox(), ComponentSettings(genes=False, covariates=AGE)),
    "genes": (Ridge(), ComponentSettings()),
    "both": (Ridge(), ComponentSettings(covariates=AGE)),
}
PLACE = ["dataset", "subgroup", "level", "model", "reference", "metric"]


def _simulated(random: np.random.Generator, strength: float) -> tuple[Cohort, np.ndarray]:
    """The cohort, then as many test patients, then the new ones; and their linear predictors."""
    count = 2 * PATIENTS + FOLDS * NEW_PER_FOLD
    x, age = simulate_genes(random, count, GENES, block=5), random.standard_normal(count)
    eta = 0.6 * age + x @ simulate_truth(random, x, "dense", 0, strength=strength)
    cohort, arms = as_cohort(x, *simulate_outcome(random, eta)), random.choice(["a", "b"], count)
    cells = [[f"{value:.4f}", str(arm)] for value, arm in zip(age, arms, strict=True)]
    clinical = Columns("simulated", ["age", "arm"], cells, cohort.patients.ids)
    return replace(cohort, patients=replace(cohort.patients, clinical=clinical)), eta


def _predictions(
    everyone: Cohort, seed: int
) -> tuple[PredictionTable, PredictionTable, list[Model]]:
    """What an analysis would have, and the same for the new patients. The first fold's models,
    which are returned too, stand in for those that meet test patients."""
    asked, seen, new, models = YEARS.only(PredictionSettings), [], [], []
    cohort, test = (everyone.take(range(start, start + PATIENTS)) for start in (0, PATIENTS))
    for name, (method, component) in PLANS.items():
        settings = FitSettings(method=method, components=[component], seed=seed, risk_groups=3)
        plan = FoldSettings(
            scheme=SCHEME, split=SplitPlan(folds=FOLDS, seed=seed), models={name: settings}
        )
        for fold in fit_folds(cohort, plan):
            assert fold.fitted
            # A point estimate's one draw is its mean.
            parts = [with_draws(own, own.mean[None]) for own in fold.fitted.model.components]
            model, start = replace(fold.fitted.model, components=parts), 2 * PATIENTS
            share = everyone.take(range(start + fold.number, len(everyone), FOLDS))
            seen += fold.predictions(settings, YEARS)
            new += fold.labelled(apply_model(model, share, asked)[0])
            if not fold.number:
                models.append(model)
                seen += apply_model(model, test, asked)[0]
                new += apply_model(model, everyone.take(range(start, len(everyone))), asked)[0]
    folds = list(dict.fromkeys(name for own in seen for name in own.about.get("folds", [])))
    return PredictionTable(seen, {SCHEME: folds}), PredictionTable(new, {SCHEME: []}), models


def _interval(
    quantity: str, lower: float, upper: float, true: float, null: float = np.nan
) -> dict[str, object]:
    held = np.nan if np.isnan(lower + true) else float(lower <= true <= upper)
    found = np.nan if np.isnan(lower + null) else float(lower > null)
    return {"quantity": quantity, "kind": "interval", "held": held, "found": found}


def _test(quantity: str, p_value: float, null_holds: bool) -> dict[str, object]:
    rejects = np.nan if np.isnan(p_value) else float(p_value < 0.05)
    return {
        "quantity": quantity,
        "kind": "p-value",
        **({"held": 1 - rejects} if null_holds else {"found": rejects}),
    }


def _metric_rows(seen: PredictionTable, new: PredictionTable, everyone: Cohort, seed: int) -> Rows:
    def sets(table: PredictionTable) -> Iterator:
        return (
            own for own in patient_sets(table, everyone, {"arm": ARM}) if own.place.level != "b"
        )

    ours = list(sets(seen))
    results = evaluate(ours, joined_shards([bootstrap_shard(ours, seed, REPLICATES)]))
    truth = evaluate(sets(new), {}).set_index(PLACE)["estimate"]
    wanted = results.query(
        "(model == 'genes' and reference == '') or (model == 'both' and reference == 'clinical')"
    )
    for row in wanted.query("fold == ''").to_dict("records"):
        if (metric := METRICS[row["metric"]]).is_test or metric.why_no_interval:
            continue
        where = (
            "in a subgroup"
            if row["subgroup"]
            else "out of fold"
            if row["scheme"]
            else "in test patients"
        )
        what = f"{metric.label}, difference" if row["reference"] else metric.label
        null = (0 if row["reference"] else 0.5) if metric.aspect == "ranking" else np.nan
        yield _interval(
            f"{where}: {what}",
            row["lower"],
            row["upper"],
            truth[tuple(row[key] for key in PLACE)],
            null,
        )
    each = results.query("fold != '' and metric == 'c_index'").pivot(
        index="fold", columns="model", values="estimate"
    )
    gains = each["both"] - each["clinical"]
    half = stdtrit(FOLDS - 1, 0.975) * gains.std() * np.sqrt(1 / FOLDS + 1 / (FOLDS - 1))
    true = truth[OUT_OF_FOLD, "", "", "both", "clinical", "c_index"]
    name = "for comparison: Nadeau and Bengio's interval of the difference in C"
    yield _interval(name, gains.mean() - half, gains.mean() + half, true, 0)


def _risk_group_rows(
    seen: PredictionTable, new: PredictionTable, models: list[Model], noise: bool
) -> Rows:
    for dataset, where in ((OUT_OF_FOLD, "out of fold"), ("test", "in test patients")):
        ours, true = (
            risk_group_table(
                [p for p in own.validation(dataset) if p.about["model"] == "genes"], models
            ).iloc[-1]
            for own in (seen, new)
        )
        yield _test(f"{where}: log-rank test of the risk groups", ours["log_rank_p_value"], noise)
        limits = ours["hazard_ratio_lower"], ours["hazard_ratio_upper"]
        yield _interval(
            f"{where}: highest risk group's hazard ratio", *limits, true["hazard_ratio"], 1
        )
        limits = ours["observed_lower"], ours["observed_upper"]
        yield _interval(
            f"{where}: highest risk group's observed risk", *limits, true["observed_risk"]
        )


def _treatment_rows(seen: PredictionTable, new: PredictionTable, everyone: Cohort) -> Rows:
    adjustment = {"both": TreatmentModel(components=[PLANS["both"][1]])}
    ours, true = (
        treatment_table(own.repeats(), everyone, "arm", ARM, adjustment).iloc[-1]
        for own in (seen, new)
    )
    yield _interval(
        "treatment: a level's hazard ratio", ours["lower"], ours["upper"], true["hazard_ratio"], 1
    )
    yield _interval("treatment: ratio of two levels'", ours["ratio_lower"], ours["ratio_upper"], 1)
    yield _test("treatment: test of the interaction", ours["p_value"], True)


def _schoenfeld_rows(seen: PredictionTable, cohort: Cohort, model: Model) -> Rows:
    (pooled,) = (own for own in seen.validation(OUT_OF_FOLD) if own.about["model"] == model.name)
    own, (part,) = pooled.take(np.argsort(cohort_rows(cohort, pooled))), model.components
    design = part.predictors.design(cohort, PLANS[model.name][1])
    tests, _ = check_component(part, design, None, (own["score_expression"], own["fold"]))
    for term, p_value in zip(tests["term"], tests["p_value"], strict=True):
        if term != "global":
            tested = "a covariate" if term in AGE else "the gene score, out of fold"
            yield _test(f"Schoenfeld's test of {tested}", p_value, True)


def levels(seed: int, number: int) -> Rows:
    for truth, strength in (("no signal", 0), ("signal", SIGNAL)):
        everyone, eta = _simulated(stream(seed, "levels", truth, number), strength)
        own_seed, cohort = stream_seed(seed, "levels", number), everyone.take(range(PATIENTS))
        seen, new, models = _predictions(everyone, own_seed)
        risks = true_risk(eta[:PATIENTS], YEARS.horizon_years)
        test = gnd(cohort.outcome.time, cohort.outcome.event, risks, seen.parts[0].horizon)
        rows = [
            *_metric_rows(seen, new, everyone, own_seed),
            *_risk_group_rows(seen, new, models, noise=not strength),
            *_treatment_rows(seen, new, everyone),
            *_schoenfeld_rows(seen, cohort, models[-1]),
            _test("in test patients: GND test of true risks", test[2], True),
        ]
        yield from ({"truth": truth, **row} for row in rows)
    yield from patient_risk_levels(seed, number)
