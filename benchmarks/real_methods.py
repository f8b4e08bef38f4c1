"""Each contender on one fold of a real cohort: its predictions, and what the fit cost."""

import resource
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.fitting.components import component_from_estimate
from bencox.fitting.fit import fit
from bencox.model.fitted import Model
from bencox.model.risk import predict_risks
from bencox.prepare.design import Design
from bencox.prepare.gene_filter import filter_genes
from bencox.prepare.predictors import Predictors, prepare
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.models import Ben, Cox, Method, Ridge
from bencox.settings.resolved import ComponentSettings, FitSettings
from contenders import run_glmnet

FILTER = FilterSettings()
# Without robust scaling, a linear model does better on these cohorts with the paper's filter.
PEERS_FILTER = FilterSettings(variance_quantile=0.1)
GENES, NOTHING = ComponentSettings(ties="efron"), ComponentSettings(genes=False, ties="efron")
BEN_AUTO = Ben(hyperprior="scaled", scaling="robust")
DENSE = BEN_AUTO.only(Ben, large_effects=0)
DEFAULT_CHAINS = PosteriorSettings(seed=1)
# The paper's prior would take hours to pass the gate here. This is enough for posterior means.
SHORT_CHAIN = PosteriorSettings(
    seed=1, chains=1, warmup=100, draws=200, thin=1, adapt_delta=0.8, max_treedepth=7
)


@dataclass(frozen=True)
class Fold:
    train: Cohort
    test: Cohort
    clinical: ComponentSettings
    days: Array

    def with_blocks(self, beside_genes: list[str]) -> "Fold":
        def narrowed(cohort: Cohort) -> Cohort:
            blocks = {name: cohort.patients.blocks[name] for name in (EXPRESSION, *beside_genes)}
            return replace(cohort, patients=replace(cohort.patients, blocks=blocks))

        return replace(self, train=narrowed(self.train), test=narrowed(self.test))


@dataclass(frozen=True)
class Result:
    score: Array  # test patients
    risks: Array  # test patients x days
    cpu_seconds: float
    gradients: float = np.nan
    converged: float = np.nan  # 1 or 0, for a fit with the default chains
    effect_sd: float = np.nan  # of the genes


def cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    usage = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(own.ru_utime + own.ru_stime for own in usage)


def _result(model: Model, fold: Fold, seconds: float) -> Result:
    risks = predict_risks(model, fold.test.patients, fold.days, fold.days[:0])[ALL]
    return Result(risks.score, risks.mean, seconds)


def ours(
    method: Method,
    fold: Fold,
    component: ComponentSettings = GENES,
    sampler: PosteriorSettings = DEFAULT_CHAINS,
    gene_filter: FilterSettings = FILTER,
) -> Result:
    """The time is the whole fit's: filter, scaling, preconditioning, chains, gate and model."""
    settings = FitSettings(
        method=method, components=[component], seed=1, filter=gene_filter, sampler=sampler
    )
    started = cpu_seconds()
    fitted = fit(method.method, fold.train, settings)
    result = _result(fitted.model, fold, cpu_seconds() - started)
    if not (posterior := fitted.posteriors.get(ALL)):
        return result
    effect_sds = fitted.model.components[0].details.get("effect_sd", {})
    return replace(
        result,
        gradients=posterior.chains["gradients"].sum(),
        converged=float(posterior.verdict.converged) if sampler == DEFAULT_CHAINS else np.nan,
        effect_sd=effect_sds.get(EXPRESSION, [np.nan])[0],
    )


def _prepared(fold: Fold, gene_filter: FilterSettings) -> tuple[Predictors, Design]:
    """The genes that pass the filter, standardised."""
    filtered = filter_genes(fold.train.patients, np.ones(len(fold.train), bool), gene_filter)
    return prepare(fold.train, filtered.blocks, GENES)


def glmnet(alpha: float, fold: Fold) -> Result:
    """Its coefficients, with the baseline that ours get. The time is that of cv.glmnet alone."""
    predictors, design = _prepared(fold, PEERS_FILTER)
    with tempfile.TemporaryDirectory() as scratch:
        _, seconds = run_glmnet(design, Path(scratch), alpha)
        beta = np.fromfile(Path(scratch, "beta.f64"))
    null = fit("glmnet", fold.train, FitSettings(method=Cox(), components=[NOTHING])).model
    part = component_from_estimate(ALL, predictors, [design], beta, {})
    return _result(replace(null, components=[part]), fold, seconds)


def forest(fold: Fold) -> Result:
    predictors, design = _prepared(fold, FILTER)
    started = cpu_seconds()
    trees = RandomSurvivalForest(n_estimators=200, min_samples_leaf=10, random_state=1)
    trees.fit(design.features, Surv.from_arrays(design.outcome.event, design.outcome.time))
    seconds, new = cpu_seconds() - started, predictors.matrix(fold.test.patients)
    survival = np.pad(
        trees.predict_survival_function(new, return_array=True), [(0, 0), (1, 0)], constant_values=1
    )
    return Result(
        trees.predict(new),
        1 - survival[:, np.searchsorted(trees.unique_times_, fold.days, "right")],
        seconds,
    )


METHODS: dict[str, Callable[[Fold], Result]] = {
    "ben_auto": partial(ours, BEN_AUTO),
    "dense": partial(ours, DENSE),
    "ben_auto_unranked": partial(ours, Ben(hyperprior="scaled")),
    "ben_short": partial(
        ours, Ben(), component=ComponentSettings(), sampler=SHORT_CHAIN, gene_filter=PEERS_FILTER
    ),
    "glmnet_ridge": partial(glmnet, 0),
    "glmnet_lasso": partial(glmnet, 1),
    "fair_ridge": partial(ours, Ridge(scaling="robust")),
    "fair_ridge_unranked": partial(ours, Ridge()),
    "forest": forest,
    "clinical": lambda fold: ours(Cox(), fold, fold.clinical),
    "null": partial(ours, Cox(), component=NOTHING),
}
