"""Simulated cohorts with correlated genes and a known truth."""

import numpy as np
from scipy.integrate import quad
from scipy.stats import truncnorm

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.cohort.cohort import Cohort, cohort_in_memory
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients
from bencox.prepare.modules import find_modules
from bencox.survival.outcome import Outcome

WEIBULL_SHAPE, WEIBULL_SCALE_YEARS = 1.2, 12.0


def simulate_genes(
    random: np.random.Generator,
    patients: int,
    genes: int,
    block: int = 10,
    within: float = 0.5,
    shared: float = 0.0,
) -> Array:
    """Unit-variance genes. Each block's factor holds `within` of the variance, and ten factors
    that span all genes hold `shared`."""
    x = np.sqrt(1 - within - shared) * random.standard_normal((patients, genes))
    x += (
        np.sqrt(within)
        * random.standard_normal((patients, -(-genes // block)))[:, np.arange(genes) // block]
    )
    if shared:
        loadings = random.standard_normal((10, genes))
        x += random.standard_normal((patients, 10)) @ (
            np.sqrt(shared) * loadings / np.linalg.norm(loadings, axis=0)
        )
    return x


def simulate_truth(
    random: np.random.Generator,
    x: Array,
    kind: str,
    effects: int,
    block: int = 10,
    strength: float = 1.0,
) -> Array:
    """Coefficients whose linear predictor has the SD `strength`.

    `sparse`: `effects` genes anywhere. `grouped`: every gene of two blocks. `dense`: all genes.
    """
    beta = np.zeros(x.shape[1])
    if kind == "sparse":
        beta[random.choice(len(beta), effects, replace=False)] = random.choice([-1, 1], effects)
    elif kind == "grouped":
        beta[:block], beta[block : 2 * block] = 1, -1
    else:
        beta = random.standard_normal(len(beta))
    return beta * strength / (x @ beta).std()


def true_risk(eta: Array, years: float) -> Array:
    return -np.expm1(
        -((years / WEIBULL_SCALE_YEARS) ** WEIBULL_SHAPE) * np.exp(np.minimum(eta, 300))
    )


def simulate_outcome(random: np.random.Generator, eta: Array) -> tuple[Array, Array]:
    """Weibull times in days, censored uniformly over 2 to 25 years, and tied by whole weeks."""
    years = WEIBULL_SCALE_YEARS * (
        random.exponential(size=len(eta)) * np.exp(-np.clip(eta, -300, 300))
    ) ** (1 / WEIBULL_SHAPE)
    event, censoring = (
        7 * np.ceil(time * DAYS_PER_YEAR / 7) for time in (years, random.uniform(2, 25, len(eta)))
    )
    return np.minimum(event, censoring), event <= censoring


def draw_from_prior(
    random: np.random.Generator, genes: int, prior: str, scale: float = 5
) -> tuple[Array, Array]:
    """The penalties and coefficients, straight from their definitions."""
    lambda1, lambda2 = penalties = scale * np.abs(random.standard_cauchy(2))
    if prior == "mixture":
        z = random.exponential(2 / lambda1**2, genes)
        return penalties, random.standard_normal(genes) / np.sqrt(1 / z + lambda2)
    start = lambda1 / np.sqrt(lambda2)
    size = (truncnorm.rvs(start, np.inf, size=genes, random_state=random) - start) / np.sqrt(
        lambda2
    )
    return penalties, size * random.choice([-1, 1], genes)


def draw_from_scaled_prior(
    random: np.random.Generator, genes: int, mean_effect_sd: float = 0.5
) -> tuple[Array, Array]:
    """The effect SD, the lasso's share and the mixture's coefficients, from their definitions."""
    effect_sd, share = random.exponential(mean_effect_sd), random.uniform()

    def variance(latent: Array) -> Array:
        return latent / (share + (1 - share) * latent)

    mean_variance = quad(lambda latent: variance(latent) * np.exp(-latent), 0, np.inf)[0]
    relative = variance(random.exponential(size=genes)) / mean_variance
    beta = effect_sd * random.standard_normal(genes) * np.sqrt(relative / genes)
    return np.array([effect_sd, share]), beta


def draw_large_effects(random: np.random.Generator, x: Array, first: float = 0.1) -> Array:
    """Their part of the coefficients of one standardised block, likewise. `first` is the prior
    odds of one against none."""
    modules, genes = find_modules(x), x.shape[1]
    candidates, of_modules = np.vstack([modules, np.eye(genes)]), 0.05 * bool(len(modules))
    chances = np.repeat(
        [of_modules / max(len(modules), 1), (1 - of_modules) / genes], [len(modules), genes]
    )
    weights = np.r_[1, first * 0.6 ** np.arange(8)]
    while True:
        count = random.choice(len(weights), p=weights / weights.sum())
        chosen = random.choice(len(candidates), count, p=chances)
        if len(set(chosen)) == count:
            sds = np.minimum(0.35, 1 / np.abs(x @ candidates[chosen].T).max(axis=0))
            return sds * random.standard_normal(count) @ candidates[chosen]


def draw_from_horseshoe(
    random: np.random.Generator, genes: int, mean_effect_sd: float = 0.5
) -> tuple[Array, Array]:
    """The effect SD, the expected number of large effects and the coefficients, likewise."""
    effect_sd = random.exponential(mean_effect_sd)
    large_effects = np.exp(random.uniform(np.log(0.5), np.log(genes)))
    slab = effect_sd / np.sqrt(large_effects)
    scales = slab * large_effects / (genes - large_effects) * random.standard_cauchy(genes)
    beta = random.standard_normal(genes) / np.sqrt(scales**-2 + slab**-2)
    return np.array([effect_sd, large_effects]), beta


def as_cohort(x: Array, time: Array, event: Array) -> Cohort:
    ids = [f"simulated-{row + 1}" for row in range(len(x))]
    expression = Block(
        "simulated", ids, [Gene(f"G{j + 1}") for j in range(x.shape[1])], x.astype(np.float32)
    )
    patients = Patients.of_expression(expression, Columns("simulated", [], [[] for _ in ids], ids))
    return cohort_in_memory(patients, Outcome(time, event), "simulated event")


def standardised(x: Array, training_rows: int) -> Array:
    """As a fit would, so that true and fitted coefficients share their scale."""
    return (x - x[:training_rows].mean(axis=0)) / x[:training_rows].std(axis=0, ddof=1)
