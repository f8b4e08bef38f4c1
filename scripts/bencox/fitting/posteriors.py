"""One component's posterior, from its training sets to its verdict.

For a reported model the workflow runs `problems`, each chain and `posterior_of` as jobs of their
own. `sample` runs the same in one process.
"""

import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxWarning
from bencox.inputs.patients import Patients
from bencox.prepare.training_sets import TrainingSets
from bencox.sampling.build import compile_engine
from bencox.sampling.chain import Chain, OnProgress, no_progress, run_chain, stream_label
from bencox.sampling.continuation import converge
from bencox.sampling.diagnostics import Posterior
from bencox.sampling.pooling import pool, share_of
from bencox.sampling.problem import Problem, make_problem
from bencox.sampling.progress import ChainProgress, ProgressBar
from bencox.settings.analyses import ConvergenceSettings, PosteriorSettings
from bencox.settings.models import Ben

# An imputation's problem, its first chains, and what each tells of its progress if it is extended.
Started = tuple[Problem, list[Chain], Sequence[OnProgress]]


def problems(sets: TrainingSets, method: Ben, matrix: Callable[[int], Path]) -> Iterator[Problem]:
    """One for each imputation, or the only one. `matrix` says where each one's predictors go."""
    for index, design in enumerate(sets):
        yield make_problem(design, sets.terms, method, matrix(index))


def posterior_of(
    started: Iterable[Started],
    imputations: int,
    sampler: ConvergenceSettings,
    cause: str,
    workers: int = 1,
    held_out: Array | None = None,
) -> Posterior:
    """Each imputation is judged alone, and extended until it converges. Then they are pooled."""
    shares: list[Posterior] = []
    for problem, chains, progress in started:
        if held_out is not None and (deviations := len(problem.terms) - held_out.shape[1]):
            # Of several studies, the shared score is judged.
            at = held_out.shape[1] - problem.covariates
            held_out = np.insert(held_out, [at] * deviations, 0, axis=1)
        label, draws = stream_label(cause, len(shares)), sampler.lengths(problem.prior.settings)[1]
        posterior = converge(chains, problem, sampler, label, progress, workers, held_out)
        shares.append(share_of(posterior, draws, imputations))
        del posterior  # a transcriptome's are large
    return pool(shares)


def _held_out_design(sets: TrainingSets, patients: Patients) -> Array:
    """Rows x fitted terms, whose products with the coefficients are those patients' scores. With
    periods, a patient has a row for each."""
    predictors = sets.predictors().with_studies_of(patients)
    x = predictors.matrix(patients)
    if layout := predictors.period_layout:
        periods = 1 + np.eye(layout.count) - 1 / layout.count  # the common effect, and its own
        x = np.vstack([layout.fitted(own[:, None, None] * x) for own in periods])
    return x[x.any(axis=1)].astype(np.float32)  # an exactly average patient's score never moves


def sample(
    name: str,
    sets: TrainingSets,
    cause: str,
    method: Ben,
    sampler: PosteriorSettings,
    workers: int = 1,
    progress: bool | str = False,
    held_out: Patients | None = None,
) -> Posterior:
    """With `workers` chains at a time. `progress` is True for a bar, or the label of log lines."""
    compile_engine(sampler.engine)  # before any chain, as its messages would break the bar
    numbers = range(1, sampler.chains + 1)

    def started(matrix: Path) -> Iterator[Started]:
        for index, problem in enumerate(problems(sets, method, lambda _: matrix)):
            if problem.prior.advice and not index:
                warnings.warn(f"Model {name}: {problem.prior.advice}.", BencoxWarning, stacklevel=6)
            watchers: list[OnProgress] = [no_progress for _ in numbers]
            if bar := ProgressBar(sampler.chains) if progress is True else None:
                watchers = [partial(bar, number) for number in numbers]
            elif progress:
                watchers = [ChainProgress(f"{progress}, chain {number}") for number in numbers]
            first = sampler
            if held_out and problem.jumps and sampler.engine == "native" and not sampler.draws:
                # Fewer draws mostly pass a fold's gate here, and a fold that fails is continued.
                first = sampler.model_copy(update={"draws": 2 * sampler.lengths(method).draws // 3})
            run = partial(run_chain, problem, first, stream_label(cause, index))
            with ThreadPoolExecutor(workers) as threads:
                chains = list(threads.map(run, numbers, [1] * len(numbers), watchers))
            yield problem, chains, watchers
            if bar:
                bar.close()

    scored = _held_out_design(sets, held_out) if held_out else None
    with tempfile.TemporaryDirectory() as scratch:
        chains = started(Path(scratch, "design.bin"))
        return posterior_of(chains, len(sets), sampler, cause, workers, scored)
