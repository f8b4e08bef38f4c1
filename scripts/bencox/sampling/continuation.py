"""Chains that miss the gate go on from where they stopped, up to a limit."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from bencox.arrays import Array
from bencox.sampling.chain import Chain, OnProgress, last_state, run_chain
from bencox.sampling.diagnostics import Posterior, hyperparameters_fail, judge, too_divergent
from bencox.sampling.draws import merge_chains
from bencox.sampling.problem import Problem
from bencox.sampling.request import COUNTS, STATISTICS
from bencox.sampling.scaled_prior import LARGE_VARIANCE
from bencox.settings.analyses import DEFAULT_LENGTHS, ChainSettings, ConvergenceSettings

PER_DRAW = ("beta", "large", LARGE_VARIANCE, "hyperparameters", *STATISTICS)


def _halved(chain: Mapping[str, Array], name: str) -> Array:
    """Every second draw, up to the last. A count takes in the draw before it."""
    values = chain[name]
    if name not in COUNTS:
        return values[len(values) % 2 + 1 :: 2]
    return np.diff(np.cumsum(values)[len(values) % 2 + 1 :: 2], prepend=0).astype(values.dtype)


def _continued(
    problem: Problem,
    settings: ChainSettings,
    cause: str,
    diverged: bool,
    number: int,
    chain: Mapping[str, Array],
    on_progress: OnProgress,
) -> Chain:
    """The chain at twice its length; or, if it diverged, at its length again with half the step."""
    state, count = last_state(chain), int(chain["continuations"]) + 1
    draws, thin = len(chain["energy"]), int(chain["thin"])
    if diverged:  # those draws may have missed a part of the posterior, so they are dropped
        state = state._replace(step_size=state.step_size / 2)
        kept = {name: chain[name][:0] for name in PER_DRAW}
    elif 2 * draws <= DEFAULT_LENGTHS[problem.prior.settings.hyperprior, settings.engine].draws:
        kept = {name: chain[name] for name in PER_DRAW}
    else:  # thinned, so that memory and the cost of judging it stop growing
        kept = {name: _halved(chain, name) for name in PER_DRAW}
        draws, thin = draws - draws // 2, 2 * thin
    settings = settings.model_copy(update={"draws": draws, "thin": thin})
    more = run_chain(
        problem, settings, cause, number, on_progress=on_progress, resume=(count, state)
    )
    return {
        **more,
        **{name: np.concatenate([kept[name], more[name]]) for name in PER_DRAW},
        **{name: chain[name] + more[name] for name in ("warmup", "gradients", "seconds")},
        "continuations": np.array(count),
    }


def converge(
    chains: list[Chain],
    problem: Problem,
    settings: ConvergenceSettings,
    cause: str,
    progress: Sequence[OnProgress],
    workers: int = 1,
    held_out: Array | None = None,
) -> Posterior:
    """Merge and judge the chains, and continue them until they pass or reach the limit.

    `progress` is told how far each has come. One chain alone has no R-hat, so could never pass.
    `chains` is changed in place, so that memory never holds the shorter ones too.
    """
    for _ in range(settings.continuations if len(chains) > 1 else 0):
        draws = merge_chains(chains, problem)
        diverged = too_divergent(draws)
        # Judging every coefficient takes time, which is wasted if the chains must go on anyway.
        if not (diverged or hyperparameters_fail(draws)):
            posterior = judge(draws, problem.prior, workers, held_out)
            if posterior.verdict.converged:
                return posterior
            del posterior
        del draws  # a transcriptome's are large
        go_on = partial(_continued, problem, settings, cause, diverged)
        with ThreadPoolExecutor(workers) as pool:
            chains[:] = list(pool.map(go_on, range(1, len(chains) + 1), chains, progress))
    return judge(merge_chains(chains, problem), problem.prior, workers, held_out)
