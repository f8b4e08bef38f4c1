"""Merge a fit's chains, judge their convergence, and continue them if they miss the gate.

With multiple imputation, each imputation is judged alone, and then they are pooled.
"""

from collections.abc import Iterator

from bencox.files import read_json, write_parquet
from bencox.jobs.steps import Job, run_step
from bencox.sampling.chain import load_chain, stream_label
from bencox.sampling.continuation import converge
from bencox.sampling.diagnostics import Posterior
from bencox.sampling.draws import save_draws
from bencox.sampling.gate import JudgedFit, save_verdict
from bencox.sampling.pooling import pool, share_of
from bencox.sampling.problem import load_problems
from bencox.sampling.progress import ChainProgress
from bencox.settings.analyses import ConvergenceSettings


def shares(job: Job) -> Iterator[Posterior]:
    where, settings = job.wildcards, ConvergenceSettings(**job.params.sampler)
    count = len(read_json(job.input.data))
    for index, problem in enumerate(load_problems(job.input.data, job.input.matrix)):
        own = stream_label(where.cause, index)
        label = (
            f"{where.analysis}, {where.split}, {where.model} ({own}) missed the gate, so goes on;"
            " chain"
        )
        progress = [ChainProgress(f"{label} {k + 1}") for k in range(len(job.input.chains))]
        # No name holds the chains, so that those which go on can free their memory.
        posterior = converge(
            [load_chain(path, index) for path in job.input.chains],
            problem,
            settings,
            own,
            progress,
            job.threads,
        )
        yield share_of(posterior, settings.lengths(problem.prior.settings).draws, count)


def main(job: Job) -> None:
    posterior = pool(list(shares(job)))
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
