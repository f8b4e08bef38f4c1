"""Merge a fit's chains, judge their convergence, and extend them if they have not converged."""

import shutil
from pathlib import Path

from bencox.files import each_stored, store, stored
from bencox.fitting.posteriors import posterior_of
from bencox.pipeline.job import Job
from bencox.sampling.draws import save_draws
from bencox.sampling.gate import JudgedFit
from bencox.sampling.progress import ChainProgress
from bencox.settings.analyses import ConvergenceSettings

# Smaller chains stay once they are merged, so that a further chain need not repeat them.
MOST_BYTES_KEPT = 50_000_000


def main(job: Job) -> None:
    where, sampler = job.wildcards, ConvergenceSettings(**job.params.sampler)
    problems, files = (
        stored(f"{job.input.design}/problems.pickle"),
        list(map(Path, job.input.chains)),
    )
    label = f"{where.analysis}, {where.model} ({where.cause}) has not converged; extending chain"
    progress = [ChainProgress(f"{label} {number + 1}") for number in range(len(files))]
    chains = list(map(each_stored, files))
    started = ((problem, list(map(next, chains)), progress) for problem in problems)
    posterior = posterior_of(started, len(problems), sampler, where.cause, job.threads)
    print(posterior.verdict)
    save_draws(posterior.draws, job.output.draws)
    tables = {"parameters": posterior.parameters, "chains": posterior.chains}
    key = {"model": where.model, "cause": where.cause}
    store({name: own.assign(**key) for name, own in tables.items()}, job.output.diagnostics)
    version = str(posterior.draws.statistics["stan_version"][0])
    verdict = JudgedFit(**vars(posterior.verdict), **dict(where.items()), stan_version=version)
    store(verdict, job.output.verdict)
    if sum(file.stat().st_size for file in files) > MOST_BYTES_KEPT:
        shutil.rmtree(job.input.design)
        for file in files:
            file.unlink()
