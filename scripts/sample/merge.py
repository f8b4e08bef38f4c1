"""Merge a fit's chains, and judge their convergence."""

from contextlib import ExitStack

import numpy as np

from bencox.files import write_parquet
from bencox.jobs.steps import Job, run_step
from bencox.sampling.diagnostics import judge
from bencox.sampling.draws import merge_chains, save_draws
from bencox.sampling.gate import JudgedFit, save_verdict
from bencox.sampling.problem import load_problem


def main(job: Job) -> None:
    problem, where = load_problem(job.input.data, job.input.matrix), job.wildcards
    with ExitStack() as stack:
        draws = merge_chains(
            [stack.enter_context(np.load(path)) for path in job.input.chains], problem
        )
    posterior = judge(draws, problem.prior, job.threads)
    print(posterior.verdict)
    save_draws(draws, job.output.draws)
    write_parquet(posterior.parameters, job.output.parameters)
    write_parquet(posterior.chains, job.output.chains)
    version = str(draws.statistics["stan_version"][0])
    judged = JudgedFit(**vars(posterior.verdict), **dict(where.items()), stan_version=version)
    save_verdict(judged, job.output.verdict)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
