"""An analysis, cut into the settings that each job depends on and no others.

Snakemake reruns a job when its parameters change, so these decide how narrow a rerun is.
"""

from typing import Any

from bencox.pipeline.resources import bootstrap_shards
from bencox.settings.analyses import (
    BootstrapSettings,
    ChainSettings,
    ConvergenceSettings,
    FigureSettings,
    PosteriorSettings,
    SamplerSettings,
)
from bencox.settings.labels import Labels
from bencox.settings.plan import Analysis
from bencox.settings.resolved import (
    HOLDOUT,
    TEST,
    DataSettings,
    FitSettings,
    FoldSettings,
    PredictionSettings,
    Resolved,
)


def _labels_of_terms(analysis: Analysis) -> Labels:
    return analysis.labels.only(Labels, models={}, causes={}, cohorts={}, events={}, about={})


def data(analysis: Analysis) -> DataSettings:
    return DataSettings(
        filter=analysis.filter_settings(HOLDOUT) if analysis.filters_genes else None,
        covariates=analysis.covariates,
        external={name: analysis.covariates_of(name) for name in analysis.external},
        trains=bool(analysis.new_models),
        causes=analysis.causes,
        has_criteria=bool(analysis.cohort.include),
        group=analysis.settings.cross_validation.group,
        gene_sets=analysis.gene_set_file,
        gene_set_blocks=analysis.gene_set_blocks if analysis.gene_set_file else [],
        labels=_labels_of_terms(analysis),
    )


def design(analysis: Analysis, model: str, split: str, cause: str) -> FitSettings:
    """Of one cause. The sampler's seed also deals the imputations."""
    whole, part = analysis.fit_settings(model, split), analysis.components[model][cause]
    return FitSettings(
        method=whole.method,
        components=[part],
        filter=whole.filter if part.used_blocks else None,
        imputations=whole.imputations,
        sampler=PosteriorSettings(seed=whole.seed) if whole.imputations else None,
    )


def chain(analysis: Analysis, model: str) -> ChainSettings:
    return analysis.sampler_settings(model).only(ChainSettings)


def convergence(analysis: Analysis, model: str) -> ConvergenceSettings:
    return analysis.sampler_settings(model).only(ConvergenceSettings)


def ranking_years(analysis: Analysis, model: str) -> float | None:
    """The time by whose risk a signature's sizes are compared, if no one score ranks patients."""
    by_risk = model in analysis.signatures and analysis.model_plan(model).groups_cut_risks
    return analysis.settings.evaluation.ibs_years if by_risk else None


def folds(analysis: Analysis, model: str, scheme: str) -> FoldSettings:
    names = [model, *(name for name, full in analysis.signatures.items() if full == model)]
    return FoldSettings(
        scheme=scheme,
        split=analysis.split_plan(scheme),
        models={name: analysis.fit_settings(name, scheme).before_grouping for name in names},
        scoring=PredictionSettings(causes=analysis.prediction_settings(model).causes),
        ibs_years=ranking_years(analysis, names[-1]),
    )


def datasets(analysis: Analysis, model: str) -> list[dict[str, Any]]:
    return [analysis.prediction_settings(model, own).plain() for own in (TEST, *analysis.external)]


def model_labels(analysis: Analysis, model: str) -> Labels:
    return analysis.labels.of_model(model, analysis.model_plan(model).variables)


def bootstrap(analysis: Analysis) -> BootstrapSettings:
    seed, shards = analysis.seed("bootstrap"), bootstrap_shards(analysis)
    return analysis.settings.bootstrap.only(BootstrapSettings, seed=seed, shards=shards)


def figures(analysis: Analysis) -> Resolved:
    """Without what only the report prints."""
    resolved = analysis.resolved()
    sampler = SamplerSettings()
    settings = resolved.settings.model_copy(update={"note": None, "sampler": sampler})
    return resolved.only(Resolved, settings=settings)


def tables(analysis: Analysis) -> Resolved:
    """Nor what only the figures show."""
    resolved = figures(analysis)
    settings = resolved.settings.model_copy(update={"figures": FigureSettings()})
    return resolved.only(
        Resolved, settings=settings, featured="", labels=_labels_of_terms(analysis)
    )
