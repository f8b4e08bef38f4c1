"""Run one chain, on either engine, or continue it."""

import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from bencox.arrays import Array, stream, stream_seed
from bencox.errors import BencoxError
from bencox.sampling import native_engine
from bencox.sampling.build import compile_engine
from bencox.sampling.problem import Problem
from bencox.sampling.request import STATE, STATISTICS, ChainState, EngineStopped, Output, Request
from bencox.settings.analyses import ChainSettings

# For each draw its coefficients, `hyperparameters` and STATISTICS; facts of the run; and its end.
Chain = dict[str, Array]
OnProgress = Callable[[int, int], None]  # iterations done, and in all


def no_progress(done: int, total: int) -> None:
    pass


def _first_state(problem: Problem, random: np.random.Generator, number: int) -> ChainState:
    """The terms' coordinates have unit scale by design, and so start from a standard normal."""
    hyperparameters = problem.prior.starting_values(random, number)
    centre = np.r_[problem.centre, np.zeros(len(problem.terms))]
    variance = np.r_[problem.variance, np.ones(len(problem.terms))]
    standard = np.r_[hyperparameters, random.standard_normal(len(problem.terms))]
    position = centre + np.sqrt(variance) * standard
    empty = np.tile([-1.0, 0.0], problem.prior.large_effects)
    return ChainState(np.array(problem.prior.effort.first_step), position, variance, centre, empty)


def last_state(chain: Mapping[str, Array]) -> ChainState:
    return ChainState(*(chain[STATE + name] for name in ChainState._fields))


def _run_engine(request: Request, settings: ChainSettings) -> Output:
    if settings.engine == "native":
        return native_engine.run(request)
    from bencox.sampling import cmdstan_engine  # only those who use it wait for cmdstanpy

    return cmdstan_engine.run(request)


def stream_label(cause: str, index: int) -> str:
    """The chains' seeds come from this, and imputations must not share their Monte Carlo errors."""
    return f"{cause}, imputation {index + 1}" if index else cause


def run_chain(
    problem: Problem,
    settings: ChainSettings,
    cause: str,
    number: int,
    threads: int = 1,
    on_progress: OnProgress = no_progress,
    resume: tuple[int, ChainState] | None = None,
) -> Chain:
    """Chain `number`, from 1. Its draws depend on the seed, the cause and that number alone.

    With `resume`, which counts the continuations and gives a state, it goes on without warm-up.
    """
    binary, effort = compile_engine(settings.engine), problem.prior.effort
    started, seed = time.perf_counter(), stream_seed(settings.seed or 0, "chains", cause)
    warmup, draws = settings.lengths(problem.prior.settings)
    if resume:
        warmup, seed, state = 0, stream_seed(seed, "continued", resume[0]), resume[1]
    else:
        state = _first_state(problem, stream(seed, "start", number), number)
    thin, adapt_delta = settings.thin or effort.thin, settings.adapt_delta or effort.adapt_delta
    with tempfile.TemporaryDirectory() as scratch:
        request = Request(
            binary=binary,
            data=problem.stan_data(threads),
            scratch=Path(scratch),
            on_iteration=lambda done: on_progress(done, warmup + draws * thin),
            seed=seed,
            chain=number,
            start=state,
            parameter_sizes={
                "hyper_raw": len(problem.centre),
                "covariate_raw": problem.covariates,
                "gene_raw": problem.prior.features,
            },
            # The coordinates are well scaled already, so one window can refine the metric.
            warmup_phases=[warmup // 5, warmup - 2 * (warmup // 5), warmup // 5],
            draws=draws,
            thin=thin,
            adapt_delta=adapt_delta,
            max_treedepth=settings.max_treedepth,
        )
        try:
            output = _run_engine(request, settings)
        except EngineStopped as error:
            raise BencoxError(f"Stan stopped in chain {number}: {str(error)[:2000]}") from None
    facts = {
        "warmup": warmup,
        "thin": thin,
        "adapt_delta": adapt_delta,
        "max_treedepth": settings.max_treedepth,
        "stan_version": output.stan_version,
        "gradients": output.gradients,
        "seconds": time.perf_counter() - started,
        "continuations": 0,
    }
    return {
        **problem.coefficients(output.beta, output.slots),
        "hyperparameters": output.hyperparameters,
        **dict(zip(STATISTICS, output.statistics.T, strict=True)),
        **{name: np.array(value) for name, value in facts.items()},
        **{STATE + name: values for name, values in output.end._asdict().items()},
    }
