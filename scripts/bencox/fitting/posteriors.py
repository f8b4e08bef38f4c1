"""One training set's posterior, from its design to its verdict, in one process."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bencox.prepare.training_sets import TrainingSets
from bencox.sampling.chain import Chain, OnProgress, run_chain, stream_label
from bencox.sampling.continuation import converge
from bencox.sampling.diagnostics import Posterior
from bencox.sampling.pooling import share_of
from bencox.sampling.problem import make_problem
from bencox.settings.analyses import ConvergenceSettings
from bencox.settings.models import Ben


def sample_set(
    sets: TrainingSets,
    index: int,
    method: Ben,
    sampler: ConvergenceSettings,
    cause: str,
    progress: Sequence[OnProgress],
    advise: Callable[[str], None],
    workers: int = 1,
) -> Posterior:
    """Its share of the pool, from one chain for each of `progress`, `workers` at a time."""
    label = stream_label(cause, index)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(workers) as pool:
        problem = make_problem(sets[index], sets.terms, method, {}, Path(scratch, "design.bin"))
        if problem.prior.advice and not index:
            advise(problem.prior.advice)

        def chain(number: int, on_progress: OnProgress) -> Chain:
            return run_chain(problem, sampler, label, number, on_progress=on_progress)

        chains = list(pool.map(chain, range(1, len(progress) + 1), progress))
        posterior = converge(chains, problem, sampler, label, progress, workers)
    return share_of(posterior, sampler.lengths(method).draws, len(sets))
