"""Merge a fit's chains, judge their convergence, and continue them if they miss the gate.

With multiple imputation, each imputation has been judged already, and they are only pooled.
"""

import numpy as np

from bencox.files import write_parquet
from bencox.jobs.steps import Job, run_step
from bencox.sampling.chain import Chain
from bencox.sampling.continuation import converge
from bencox.sampling.diagnostics import Posterior
from bencox.sampling.draws import save_draws
from bencox.sampling.gate import JudgedFit, save_verdict
from bencox.sampling.pooling import load_share, pool
from bencox.sampling.problem import load_problem
from bencox.sampling.progress import ChainProgress
from bencox.settings.analyses import ConvergenceSettings


def load_chain(path: str) -> Chain:
    with np.load(path) as stored:
        return dict(stored)


def merged_chains(job: Job) -> Posterior:
    problem, where = load_problem(job.input.data, job.input.matrix), job.wildcards
    settings = ConvergenceSettings(**job.params.sampler)
    label = (
        f"{where.analysis}, {where.split}, {where.model} ({where.cause}) missed the gate, so goes"
        " on; chain"
    )
    progress = [ChainProgress(f"{label} {k + 1}") for k in range(len(job.input.chains))]
    # No name holds the chains, so that those which go on can free their memory.
    return converge(
        list(map(load_chain, job.input.chains)),
        problem,
        settings,
        where.cause,
        progress,
        job.threads,
    )


def main(job: Job) -> None:
    if job.input.imputations:
        posterior = pool([share for share in map(load_share, job.input.imputations) if share])
    else:
        posterior = merged_chains(job)
    print(posterior.verdict)
    save_draws(posterior.draws, job.output.draws)
    write_parquet(posterior.parameters, job.output.parameters)
    write_parquet(posterior.chains, job.output.chains)
    version = str(posterior.draws.statistics["stan_version"][0])
    judged = JudgedFit(
        **vars(posterior.verdict), **dict(job.wildcards.items()), stan_version=version
    )
    save_verdict(judged, job.output.verdict)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
