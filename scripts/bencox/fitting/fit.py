"""The one fit: filter and prepare, sample or optimise, and finish a model.

The workflow runs these stages as jobs of their own. Everything else calls `fit`.
"""

import tempfile
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bencox.cohort.cohort import Cohort
from bencox.errors import BencoxWarning
from bencox.fitting.finish import Sampled, finish_model, value_warnings
from bencox.fitting.problems import component_problem
from bencox.model.fitted import Model
from bencox.prepare.gene_filter import Filtered, filter_genes
from bencox.prepare.predictors import with_scaling
from bencox.prepare.scaling import Scaling
from bencox.sampling.build import compile_engine
from bencox.sampling.chain import Chain, OnProgress, no_progress, run_chain
from bencox.sampling.continuation import converge
from bencox.sampling.diagnostics import Posterior
from bencox.sampling.progress import ProgressBar
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.models import Ben
from bencox.settings.resolved import ComponentSettings, FitSettings


@dataclass(frozen=True)
class Fit:
    model: Model
    posteriors: dict[str, Posterior]  # by cause; empty without MCMC
    warnings: list[str]  # they may name patients, so they are not part of the model


def _sample(
    name: str,
    train: Cohort,
    blocks: Mapping[str, Scaling],
    component: ComponentSettings,
    method: Ben,
    sampler: PosteriorSettings,
    workers: int,
    show_progress: bool,
) -> Posterior:
    compile_engine(sampler.engine)  # before any chain, as its messages would break the bar
    bar = ProgressBar(sampler.chains) if show_progress else None
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(workers) as pool:
        matrix = Path(scratch, "design.bin")
        problem = component_problem(train, blocks, component, method, {}, matrix)

        if problem.prior.advice:
            warnings.warn(f"Model {name}: {problem.prior.advice}.", BencoxWarning, stacklevel=3)
        numbers = range(1, sampler.chains + 1)
        progress = [partial(bar, number) if bar else no_progress for number in numbers]

        def chain(number: int, on_progress: OnProgress) -> Chain:
            return run_chain(problem, sampler, component.cause, number, on_progress=on_progress)

        chains = list(pool.map(chain, numbers, progress))
        posterior = converge(chains, problem, sampler, component.cause, progress, workers)
    if bar:
        bar.close()
    return posterior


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
        if settings.uses_genes:
            everyone = np.ones(len(train), bool)
            filtered = filter_genes(train.patients, everyone, settings.filter or FilterSettings())
        blocks = filtered.blocks
        if isinstance(method := settings.method, Ben):
            # Once, for the chains and the model alike.
            blocks = with_scaling(train.in_fixed_order(), blocks, method.scaling)
            sampler = settings.sampler or PosteriorSettings()
            posteriors = {
                part.cause: _sample(
                    name, train, blocks, part, method, sampler, workers, show_progress
                )
                for part in settings.components
            }
        sampled = [
            Sampled(
                own.draws.coefficients,
                own.verdict.converged,
                own.draws.hyperparameters,
            )
            for own in posteriors.values()
        ]
        model = finish_model(name, train, blocks, settings, sampled=sampled, full=full)
    return Fit(model, posteriors, filtered.warnings + value_warnings(model, train))
