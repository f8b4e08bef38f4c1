"""The hierarchical model in simulation: its calibration, and whether its intervals hold for a
study that it has not seen."""

from collections.abc import Iterator
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.linalg import sqrtm

from bencox.arrays import DAYS_PER_YEAR, Array, stream, stream_seed
from bencox.cohort.cohort import Cohort
from bencox.evaluation.applied import Applied, prediction_table
from bencox.evaluation.bootstrap import bootstrap_shard, joined_shards
from bencox.evaluation.evaluate import evaluate
from bencox.evaluation.folds import fit_folds
from bencox.evaluation.patient_sets import patient_sets
from bencox.evaluation.study_tables import study_tables
from bencox.fitting.fit import fit
from bencox.model.fitted import Model
from bencox.model.risk import Risks, predict_risks
from bencox.model.studies import for_patients_of
from bencox.sampling import candidates
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.cohorts import ALL
from bencox.settings.models import Ben
from bencox.settings.resolved import FitSettings, FoldSettings, PredictionSettings, SplitPlan
from bencox.settings.studies import STUDY
from bencox.survival.concordance import concordance
from bencox.survival.cox import fit_cox
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets
from studies.calibration import OFTEN, WIDE_CHAIN, WITH_LARGE, rank_rows
from studies.short_fits import Rows, fit_simulated
from studies.simulate import (
    as_cohort,
    draw_from_scaled_prior,
    draw_large_effects,
    simulate_genes,
    simulate_outcome,
    standardised,
    true_risk,
)

# The studies' sizes, and the genes. The wide studies are sampled with jumps.
CALIBRATED_DESIGNS = {"studies": ((25, 40, 90), 60), "wide_studies": ((20, 30, 50), 600)}
SIZES, GENES, YEARS, NEW_STUDIES, NEW_PATIENTS = (50, 70, 90, 110, 150, 200), 30, 5, 20, 2000
# The SD on the log hazard of the shared effects, of a study's deviation, and of its baseline.
TRUTHS = {"noise": (0, 0, 0.3), "alike": (0.6, 0, 0), "varied": (0.6, 0.35, 0.3)}


def as_studies(parts: list[Array], time: Array, event: Array) -> Cohort:
    """Each study's genes are put on a scale of its own."""
    measured = [(1 + number) * own + 3 * number for number, own in enumerate(parts)]
    cohort, names = (
        as_cohort(np.vstack(measured), time, event),
        [f"S{k}" for k in range(len(parts))],
    )
    patients = cohort.patients.of_studies(study := np.repeat(names, list(map(len, parts))))
    clinical = replace(patients.clinical, header=[STUDY], rows=study[:, None].tolist())
    record = cohort.record | {"studies": dict.fromkeys(names, cohort.record)}
    return Cohort(replace(patients, clinical=clinical), cohort.outcome, record)


def _draw_from_hierarchy(random: np.random.Generator, parts: list[Array]) -> tuple[Array, Array]:
    """The hyperparameters, and the shared and each study's coefficients, from their definitions."""
    x = np.vstack(parts)
    genes, correlation = x.shape[1], x.T @ x / len(x)
    weight = 3 * np.trace(correlation) / (correlation**2).sum()
    mixing = sqrtm(np.eye(genes) + weight * correlation).real
    hyperparameters, usual = draw_from_scaled_prior(random, genes)
    shared = mixing @ usual * np.sqrt(genes / (x @ mixing).var(axis=0, ddof=1).sum())
    heterogeneity, unit = random.exponential(0.5), x.var(axis=0, ddof=1).sum() ** -0.5
    own = shared + heterogeneity * unit * random.standard_normal((len(parts), genes))
    return np.r_[hyperparameters, heterogeneity], np.vstack([shared, own])


def study_calibration(seed: int, number: int) -> Rows:
    """Simulation-based calibration, with a baseline hazard of its own in each study, and with
    large effects in most truths."""
    models = {name: (own, WITH_LARGE) for name, own in CALIBRATED_DESIGNS.items()}
    models["wrong"] = CALIBRATED_DESIGNS["studies"], WITH_LARGE.only(Ben, hyperprior_scale=1.5)
    for name, ((sizes, genes), method) in models.items():
        fixed, random = stream(seed, "fixed studies"), stream(seed, "studies", name, number)
        parts = [standardised(simulate_genes(fixed, size, genes), size) for size in sizes]
        hyperparameters, betas = _draw_from_hierarchy(random, parts)
        betas += draw_large_effects(random, np.vstack(parts), OFTEN)
        orders = [
            np.argsort(np.argsort(np.log(random.exponential(size=len(x))) - x @ beta))
            for x, beta in zip(parts, betas[1:], strict=True)
        ]
        time = np.hstack([(1.0 + own) * (1 + k) for k, own in enumerate(orders)])
        cohort = as_studies(parts, time, np.ones(len(time), bool))
        with patch.object(candidates, "FIRST", OFTEN):
            fitted = fit_simulated(cohort, method, stream_seed(seed, name, number), WIDE_CHAIN)
        part, first = fitted.model.components[0], next(cohort.studies())[1]
        shared, own = np.vstack([betas[0], part.draws]), (part.studies or {})["S0"].draws
        own, risk_sets = np.vstack([betas[1], own]), RiskSets(first.outcome)
        quantities = {
            "shared coefficient": shared[:, 0],
            "a study's coefficient": own[:, 0],
            "its log likelihood": np.array(
                [risk_sets.log_likelihood(parts[0] @ b)[0] for b in own]
            ),
        }
        yield from (
            {"model": name, **row} for row in rank_rows(fitted, hyperparameters, quantities)
        )


def _simulate_study(
    random: np.random.Generator, shared: Array, truth: str, size: int, fixed: Array | None = None
) -> tuple[Array, Array, Array]:
    """Its genes, its log hazards, and what gave those: a level, and then its coefficients."""
    _, heterogeneity, baseline_sd = TRUTHS[truth]
    deviation = heterogeneity * random.standard_normal(GENES) / np.sqrt(GENES)
    own = np.r_[baseline_sd * random.normal(), shared + deviation] if fixed is None else fixed
    x = simulate_genes(random, size, GENES, block=5)
    return x, own[0] + x @ own[1:], own


def _risks(model: Model, study: str, x: Array, number: int = 0, most: int = 200) -> Risks:
    """Of the first patients. The study of that `number` has its scale."""
    patients = as_cohort((1 + number) * x + 3 * number, *np.ones((2, len(x)))).patients
    own, day = for_patients_of(model, study, patients), np.array([YEARS * DAYS_PER_YEAR])
    return predict_risks(own, patients.take(range(min(len(x), most))), day, day[: most < len(x)])[
        ALL
    ]


def _true_figures(
    model: Model, x: Array, eta: Array, random: np.random.Generator
) -> dict[str, float]:
    """In a study so large that its figures are nearly the true ones."""
    time, event = simulate_outcome(random, eta)
    patients = as_cohort(x, time, event).patients
    score = predict_risks(
        for_patients_of(model, "new", patients), patients, np.zeros(0), np.zeros(0)
    )[ALL].score
    sd, found = score.std(), _risks(model, "new", x).mean[:, 0]
    per_sd = fit_cox(score[:, None] / sd, RiskSets(Outcome(time, event), ties="efron"))[0][0]
    return {
        "c_index": concordance(time, event, score)[0],
        "hazard_ratio_per_sd": np.exp(per_sd),
        "calibration_slope": per_sd / sd,
        "observed_expected": true_risk(eta[: len(found)], YEARS).mean() / found.mean(),
    }


def _held(risks: Risks, eta: Array) -> float:
    truth = true_risk(eta[: len(risks.score)], YEARS)
    return float(((risks.lower[:, 0] <= truth) & (truth <= risks.upper[:, 0])).mean())


def _left_out_in_turn(cohort: Cohort, settings: FitSettings, model: Model) -> pd.DataFrame:
    """meta_analysis.tsv, as the workflow makes it."""
    scoring, applied = (
        PredictionSettings(horizon_years=YEARS, ibs_years=YEARS),
        Applied(model, settings),
    )
    folds = FoldSettings(
        scheme="leave_group_out", split=SplitPlan(column=STUDY), models={model.name: settings}
    )
    applied.add_folds(list(fit_folds(cohort, folds)), cohort, scoring)
    metrics = ("c_index", "hazard_ratio_per_sd", "score_slope", "observed_expected")
    sets = [
        replace(own, metrics=metrics)
        for own in patient_sets(prediction_table({model.name: applied}))
    ]
    results = evaluate(sets, joined_shards([bootstrap_shard(sets, 1, 200)]))
    return study_tables(results, [])["meta_analysis"].set_index("metric")


def _levels(seed: int, number: int, truth: str) -> Iterator[tuple[str, float]]:
    random = stream(seed, "study levels", truth, number)
    shared = TRUTHS[truth][0] * random.standard_normal(GENES) / np.sqrt(GENES)
    xs, etas, owns = zip(*(_simulate_study(random, shared, truth, n) for n in SIZES), strict=True)
    cohort = as_studies(list(xs), *simulate_outcome(random, np.hstack(etas)))
    sampler = PosteriorSettings(chains=1, draws=400, seed=stream_seed(seed, truth, number))
    method, genes = Ben(hyperprior="scaled"), FilterSettings(missing="impute")
    settings = FitSettings(method=method, filter=genes, sampler=sampler, risk_groups=2)
    model = fit("ben", cohort, settings).model
    overall = _left_out_in_turn(cohort, settings, model)

    new = [_simulate_study(random, shared, truth, NEW_PATIENTS)[:2] for _ in range(NEW_STUDIES)]
    figures = pd.DataFrame([_true_figures(model, x, eta, random) for x, eta in new])
    for metric, values in figures.items():
        row = overall.loc[str(metric)]
        inside = values.between(row["prediction_lower"], row["prediction_upper"])
        yield f"{metric}: a new study's", float(inside.mean())
        yield f"{metric}: the mean", float(row["lower"] <= values.median() <= row["upper"])
    held = [_held(_risks(model, "new", x), eta) for x, eta in new[::2]]
    yield "risk: a new study's patient", float(np.mean(held))
    x, eta, _ = _simulate_study(random, shared, truth, NEW_PATIENTS, owns[2])
    yield "risk: a training study's patient", _held(_risks(model, "S2", x, 2), eta)


def study_levels(seed: int, number: int) -> Rows:
    """How often the 95% intervals of an analysis of six studies hold the truth."""
    for truth in TRUTHS:
        for quantity, held in _levels(seed, number, truth):
            yield {
                "quantity": quantity,
                "kind": "interval",
                "truth": truth,
                "held": held,
                "found": np.nan,
            }
