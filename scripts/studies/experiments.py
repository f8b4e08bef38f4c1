"""The simulation study's experiments. Each turns one simulated cohort's number into rows."""

import numpy as np
from scipy.optimize import minimize

from bencox.arrays import DAYS_PER_YEAR, Array, stream, stream_seed
from bencox.evaluation.accuracy import integrated_brier
from bencox.evaluation.calibration import recalibration
from bencox.evaluation.predictions import time_grid
from bencox.model.risk import predict_risks
from bencox.settings.models import Ben, ElasticNet, Lasso, Method, Ridge
from bencox.survival.concordance import harrell_c
from bencox.survival.followup import FollowUp
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets
from studies.calibration import (
    block_calibration,
    calibration,
    horseshoe_calibration,
    large_calibration,
    wide_calibration,
)
from studies.large_calls import large_calls
from studies.levels import levels
from studies.several_studies import study_calibration, study_levels
from studies.short_fits import SHORT_CHAINS, Rows, divergent_share, fit_simulated
from studies.simulate import (
    as_cohort,
    draw_from_prior,
    simulate_genes,
    simulate_outcome,
    simulate_truth,
    standardised,
    true_risk,
)

FIVE_YEARS = np.array([5 * DAYS_PER_YEAR])
SCALED_CHAINS = SHORT_CHAINS.model_copy(update={"adapt_delta": None})
COMPARED: dict[str, Method] = {
    "ben": Ben(),
    "ben_auto": Ben(hyperprior="scaled", scaling="robust"),
    "without large effects": Ben(hyperprior="scaled", scaling="robust", large_effects=0),
    "horseshoe": Ben(prior="horseshoe"),
    "ridge": Ridge(tune="deviance"),
    "lasso": Lasso(tune="deviance"),
    "elastic_net": ElasticNet(tune="deviance"),
}


def coverage(seed: int, number: int) -> Rows:
    """How often 95% intervals hold the truth: for coefficients, and for 100 new patients."""
    patients, genes = 300, 20
    for truth in ("prior", "sparse"):
        random = stream(seed, "coverage", truth, number)
        x = standardised(simulate_genes(random, patients + 100, genes, block=5), patients)
        beta = (
            draw_from_prior(random, genes, "mixture")[1]
            if truth == "prior"
            else simulate_truth(random, x, "sparse", 3)
        )
        cohort = as_cohort(x, *simulate_outcome(random, x @ beta))
        train, new = cohort.take(range(patients)), cohort.take(range(patients, len(x)))
        fitted = fit_simulated(train, Ben(), stream_seed(seed, truth, number))
        model = fitted.model
        draws, eta = model.components[0].draws, x[patients:] @ beta
        risks = predict_risks(model, new.patients, FIVE_YEARS, FIVE_YEARS)["all"]
        lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
        targets = {
            "coefficients": (beta, lower, upper),
            "linear predictors": (
                eta,
                *np.quantile(draws @ x[patients:].T, [0.025, 0.975], axis=0),
            ),
            "5-year risks": (
                true_risk(eta, 5),
                risks.lower[:, 0] - 1e-7,
                risks.upper[:, 0] + 1e-7,
            ),  # single precision
        }
        if truth == "sparse":
            targets["non-zero coefficients"] = (beta[beta != 0], lower[beta != 0], upper[beta != 0])
        event_times = train.outcome.time[train.outcome.event]
        about = {
            "censored": 1 - train.outcome.event.mean(),
            "tied": (np.unique(event_times, return_counts=True)[1] == 1).sum(),
            "divergent": divergent_share(fitted),
        }
        about["tied"] = 1 - about["tied"] / len(event_times)
        for target, (true, low, high) in targets.items():
            yield {
                "truth": truth,
                "target": target,
                "coverage": ((low <= true) & (true <= high)).mean(),
                **about,
            }


def contraction(seed: int, number: int) -> Rows:
    """The draws' mean distance from a sparse truth, as patients are added."""
    genes, effects = 100, 5
    random = stream(seed, "contraction", number)
    x = simulate_genes(random, 6400, genes)
    beta = simulate_truth(random, x, "sparse", effects)
    cohort = as_cohort(x, *simulate_outcome(random, x @ beta))
    for patients in (100, 200, 400, 800, 1600, 3200, 6400):
        fitted = fit_simulated(
            cohort.take(range(patients)), Ben(), stream_seed(seed, patients, number)
        )
        per_unit = fitted.model.components[0].draws / x[:patients].std(axis=0, ddof=1)
        distance = np.linalg.norm(per_unit - beta, axis=1).mean()
        yield {
            "patients": patients,
            "distance": distance,
            "rate": np.sqrt(effects * np.log(genes) / patients),
            "divergent": divergent_share(fitted),
        }


def posterior_mode(x: Array, risk_sets: RiskSets, lambda1: float, lambda2: float) -> Array:
    """The mode under the exact prior, with each coefficient split into its two signs."""

    def loss(parts: Array) -> tuple[float, Array]:
        beta = np.subtract(*np.split(parts, 2))
        value, residuals = risk_sets.log_likelihood(x @ beta)
        slope = lambda2 * beta - residuals @ x
        return (
            lambda1 * parts.sum() + lambda2 * beta @ beta / 2 - value,
            np.r_[slope, -slope] + lambda1,
        )

    size = 2 * x.shape[1]
    found = minimize(
        loss, np.zeros(size), jac=True, bounds=[(0, None)] * size, options={"ftol": 0, "gtol": 1e-9}
    )
    return np.subtract(*np.split(found.x, 2))


def grouping(seed: int, number: int) -> Rows:
    """The gap between two coefficients at the mode, as their genes' correlation goes to 1."""
    patients, random = 300, stream(seed, "grouping", number)
    x, noise = simulate_genes(random, patients, 20, block=5), random.standard_normal(patients)
    risk_sets = RiskSets(Outcome(*simulate_outcome(random, 0.8 * x[:, 0] - 0.5 * x[:, 10])))
    for lambda1, lambda2 in ((3.08, 0.84), (1.0, 50.0)):
        for rho in (0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999):
            x[:, 1] = rho * x[:, 0] + np.sqrt(1 - rho**2) * noise
            z = (x - x.mean(axis=0)) / x.std(axis=0)
            beta = posterior_mode(z, risk_sets, lambda1, lambda2)
            residuals, apart = (
                risk_sets.log_likelihood(z @ beta)[1],
                np.sqrt(2 * (1 - z[:, 0] @ z[:, 1] / patients)),
            )
            yield {
                "lambda1": lambda1,
                "lambda2": lambda2,
                "correlation": rho,
                "gap": abs(beta[0] - beta[1]),
                "paper_bound": (np.abs(residuals @ z).max() + 2 * lambda1) / lambda2 * apart,
                "residual_bound": np.linalg.norm(residuals) * np.sqrt(patients) * apart / lambda2,
            }


def comparison(seed: int, number: int) -> Rows:
    """Each method on the same cohorts, scored on 1,000 new patients."""
    patients, genes, grid = 300, 200, time_grid(10)
    for truth in ("sparse", "grouped", "dense", "scattered"):
        random = stream(seed, "comparison", truth, number)
        x = standardised(simulate_genes(random, patients + 1000, genes), patients)
        kind, effects = ("sparse", 15) if truth == "scattered" else (truth, 5)
        beta = simulate_truth(random, x, kind, effects)
        cohort = as_cohort(x, *simulate_outcome(random, x @ beta))
        train, test = cohort.take(range(patients)), cohort.take(range(patients, len(x)))
        followup = FollowUp(test.outcome.time, test.outcome.event.astype(int))
        for name, method in COMPARED.items():
            sampler = SHORT_CHAINS if name == "ben" else SCALED_CHAINS
            fitted = fit_simulated(train, method, stream_seed(seed, truth, number), sampler)
            model = fitted.model
            risks = predict_risks(model, test.patients, np.r_[FIVE_YEARS, grid], FIVE_YEARS[:0])[
                "all"
            ]
            metrics = {
                "c_index": harrell_c(followup, risks.score)[0],
                "ibs": integrated_brier(followup, risks.mean[:, 1:], grid)[0],
                "calibration_slope": recalibration(followup, risks.mean[:, 0], FIVE_YEARS[0])[1][0],
            }
            if model.has_posterior:
                lower, upper = np.quantile(model.components[0].draws, [0.025, 0.975], axis=0)
                covered = (lower <= beta) & (beta <= upper)
                metrics["effects_covered"] = covered[beta != 0].mean()
            for metric, value in metrics.items():
                yield {
                    "truth": truth,
                    "method": name,
                    "metric": metric,
                    "value": value,
                    "divergent": divergent_share(fitted),
                }


EXPERIMENTS = {
    function.__name__: function
    for function in (
        calibration,
        wide_calibration,
        large_calibration,
        block_calibration,
        horseshoe_calibration,
        study_calibration,
        coverage,
        levels,
        study_levels,
        contraction,
        grouping,
        comparison,
        large_calls,
    )
}
