"""Run one chain."""

import numpy as np

from bencox.files import atomic_write
from bencox.jobs.steps import Job, run_step
from bencox.sampling.chain import run_chain
from bencox.sampling.problem import load_problem
from bencox.sampling.progress import ChainProgress
from bencox.settings.analyses import ChainSettings


def main(job: Job) -> None:
    where = job.wildcards
    label = f"{where.analysis}, {where.split}, {where.model} ({where.cause}), chain {where.chain}"
    problem, settings = (
        load_problem(job.input.data, job.input.matrix),
        ChainSettings(**job.params.sampler),
    )
    chain = run_chain(
        problem, settings, where.cause, int(where.chain), job.threads, ChainProgress(label)
    )
    print(f"{label}: {chain['gradients']:,} gradients in {chain['seconds']:.1f} s")
    with atomic_write(job.output.draws) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **chain)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
