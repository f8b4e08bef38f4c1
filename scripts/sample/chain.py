"""Run one chain: of the only design, or of each imputation in turn."""

from collections.abc import Iterator

from bencox.jobs.steps import Job, run_step
from bencox.sampling.chain import Chain, run_chain, save_chains, stream_label
from bencox.sampling.problem import load_problems
from bencox.sampling.progress import ChainProgress
from bencox.settings.analyses import ChainSettings


def chains(job: Job) -> Iterator[Chain]:
    where, settings = job.wildcards, ChainSettings(**job.params.sampler)
    for index, problem in enumerate(load_problems(job.input.data, job.input.matrix)):
        own = stream_label(where.cause, index)
        label = f"{where.analysis}, {where.split}, {where.model} ({own}), chain {where.chain}"
        progress = ChainProgress(label)
        yield (chain := run_chain(problem, settings, own, int(where.chain), job.threads, progress))
        print(f"{label}: {chain['gradients']:,} gradients in {chain['seconds']:.1f} s")


def main(job: Job) -> None:
    save_chains(chains(job), job.output.draws)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
