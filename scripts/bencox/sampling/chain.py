"""Run one chain, on either engine."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bencox.arrays import Array, stream, stream_seed
from bencox.errors import BencoxError
from bencox.sampling import native_engine
from bencox.sampling.build import compile_engine
from bencox.sampling.effort import sampling_effort
from bencox.sampling.problem import Problem
from bencox.sampling.request import STATISTICS, EngineStopped, Output, Request
from bencox.settings.analyses import ChainSettings

Chain = dict[str, Array]  # `beta`, `hyperparameters`, STATISTICS, and facts about the whole run
OnProgress = Callable[[int, int], None]  # iterations done, and in all
FIRST_STEP_SIZE = 0.1


def _run_engine(request: Request, settings: ChainSettings) -> Output:
    if settings.engine == "native":
        return native_engine.run(request)
    from bencox.sampling import cmdstan_engine  # only those who use it wait for cmdstanpy

    return cmdstan_engine.run(request)


def run_chain(
    problem: Problem,
    settings: ChainSettings,
    cause: str,
    number: int,
    threads: int = 1,
    on_progress: OnProgress = lambda done, total: None,
) -> Chain:
    """Chain `number`, from 1. Its draws depend on the seed, the cause and that number alone."""
    binary, prior = compile_engine(settings.engine), problem.prior
    started, seed = time.perf_counter(), stream_seed(settings.seed or 0, "chains", cause)
    random, effort = stream(seed, "start", number), sampling_effort(prior.features, prior.events)
    thin, adapt_delta = settings.thin or effort.thin, settings.adapt_delta or effort.adapt_delta
    iterations, fifth = settings.warmup + settings.stored_draws * thin, settings.warmup // 5
    with tempfile.TemporaryDirectory() as scratch:
        request = Request(
            binary=binary,
            data=problem.stan_data(threads),
            scratch=Path(scratch),
            on_iteration=lambda done: on_progress(done, iterations),
            seed=seed,
            chain=number,
            start={
                "hyper_raw": prior.starting_values(random, number),
                "covariate_raw": random.standard_normal(problem.covariates).tolist(),
                "gene_raw": random.standard_normal(prior.features).tolist(),
            },
            # The coordinates have unit scale by design, so one window can refine the metric.
            inv_metric=prior.starting_variances + [1.0] * len(problem.terms),
            warmup_phases=[fifth, settings.warmup - 2 * fifth, fifth],
            step_size=FIRST_STEP_SIZE,
            draws=settings.stored_draws,
            thin=thin,
            adapt_delta=adapt_delta,
            max_treedepth=settings.max_treedepth,
        )
        try:
            output = _run_engine(request, settings)
        except EngineStopped as error:
            raise BencoxError(f"Stan stopped in chain {number}: {str(error)[:2000]}") from None
    facts = {
        "thin": thin,
        "adapt_delta": adapt_delta,
        "max_treedepth": settings.max_treedepth,
        "stan_version": output.stan_version,
        "gradients": output.gradients,
        "seconds": time.perf_counter() - started,
    }
    return {
        "beta": output.beta,
        "hyperparameters": output.hyperparameters,
        **dict(zip(STATISTICS, output.statistics.T, strict=True)),
        **{name: np.array(value) for name, value in facts.items()},
    }
