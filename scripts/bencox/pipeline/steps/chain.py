"""Run one chain: of the only design, or of each imputation in turn."""

from collections.abc import Iterator

from bencox.files import store_each, stored
from bencox.pipeline.job import Job
from bencox.sampling.chain import Chain, run_chain, stream_label
from bencox.sampling.progress import ChainProgress
from bencox.settings.analyses import ChainSettings


def _chains(job: Job) -> Iterator[Chain]:
    where, settings = job.wildcards, ChainSettings(**job.params.sampler)
    for index, problem in enumerate(stored(f"{job.input.design}/problems.pickle")):
        own = stream_label(where.cause, index)
        label = f"{where.analysis}, {where.model} ({own}), chain {where.chain}"
        progress = ChainProgress(label)
        yield (chain := run_chain(problem, settings, own, int(where.chain), job.threads, progress))
        print(f"{label}: {chain['gradients']:,} gradients in {chain['seconds']:.1f} s")


def main(job: Job) -> None:
    store_each(_chains(job), job.output.draws)
