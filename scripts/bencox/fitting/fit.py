"""The one fit: filter and prepare, sample or optimise, and finish a model.

The workflow runs these stages as jobs of their own. Everything else calls `fit`.
"""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from bencox.cohort.cohort import Cohort
from bencox.errors import BencoxWarning
from bencox.fitting.finish import Sampled, finish_model, value_warnings
from bencox.fitting.posteriors import sample_set
from bencox.model.fitted import Model
from bencox.prepare.gene_filter import Filtered, filter_genes
from bencox.prepare.predictors import with_scaling
from bencox.prepare.training_sets import TrainingSets
from bencox.sampling.build import compile_engine
from bencox.sampling.chain import no_progress
from bencox.sampling.diagnostics import Posterior
from bencox.sampling.pooling import imputation_of_draws, pool
from bencox.sampling.progress import ProgressBar
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.models import Ben, Saved
from bencox.settings.resolved import FitSettings


@dataclass(frozen=True)
class Fit:
    model: Model
    posteriors: dict[str, Posterior]  # by cause; empty without MCMC
    warnings: list[str]  # they may name patients, so they are not part of the model


def _sample(
    name: str,
    sets: TrainingSets,
    cause: str,
    method: Ben,
    sampler: PosteriorSettings,
    workers: int,
    show_progress: bool,
) -> Posterior:
    compile_engine(sampler.engine)  # before any chain, as its messages would break the bar

    def advise(note: str) -> None:
        warnings.warn(f"Model {name}: {note}.", BencoxWarning, stacklevel=5)

    shares = []
    for index in range(len(sets)):
        bar = ProgressBar(sampler.chains) if show_progress else None
        numbers = range(1, sampler.chains + 1)
        progress = [partial(bar, number) if bar else no_progress for number in numbers]
        shares.append(sample_set(sets, index, method, sampler, cause, progress, advise, workers))
        if bar:
            bar.close()
    return pool(shares)


def fit(
    name: str,
    train: Cohort,
    settings: FitSettings,
    *,
    full: Model | None = None,
    workers: int = 1,
    show_progress: bool = False,
) -> Fit:
    """Fit a model to these patients, with `workers` chains at a time.

    A signature needs the `full` model that it is projected from.
    """
    # As in the workflow's jobs, since the last digit of a sum depends on its threads.
    with threadpool_limits(1):
        filtered, posteriors = Filtered({}, {}, []), {}
        if settings.uses_genes and not isinstance(settings.method, Saved):
            everyone = np.ones(len(train), bool)
            filtered = filter_genes(train.patients, everyone, settings.filter or FilterSettings())
        blocks = filtered.blocks
        if isinstance(method := settings.method, Ben):
            # Once, for the chains and the model alike.
            ordered = train.in_fixed_order()
            blocks = with_scaling(ordered, blocks, method.scaling)
            sampler = settings.sampler or PosteriorSettings()
            for part in settings.components:
                sets = TrainingSets(
                    ordered, blocks, part, method.scaling, settings.imputations, sampler.seed
                )
                posteriors[part.cause] = _sample(
                    name, sets, part.cause, method, sampler, workers, show_progress
                )
            del ordered, sets  # a transcriptome's are large
        sampled = [
            Sampled(
                own.draws.coefficients,
                own.verdict.converged,
                own.draws.hyperparameters,
                imputation_of_draws(own.draws),
            )
            for own in posteriors.values()
        ]
        model = finish_model(name, train, blocks, settings, sampled=sampled, full=full)
    return Fit(model, posteriors, filtered.warnings + value_warnings(model, train))
