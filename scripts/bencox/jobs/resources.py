"""What a job needs from a scheduler, from its cohort's size. Estimates err on the high side."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

from bencox.sampling.effort import sampling_effort
from bencox.settings.analyses import DEFAULT_LENGTHS
from bencox.settings.plan import Analysis

MOST_DEFAULT_DRAWS = max(lengths.draws for lengths in DEFAULT_LENGTHS.values())
BASE_MB, BASE_MINUTES = 700, 5
CELLS_WORTH_THREADS, MOST_THREADS = 4_000_000, 4
GENES_WORTH_THREADS = 800  # threads share out panels of columns, and fewer make one panel
SECONDS_PER_CELL_AND_ITERATION = 1e-7  # about 100 gradients, from main memory, on a slow node


@dataclass(frozen=True)
class Size:
    patients: int = 2000
    genes: int = 500
    events: int = 1000

    @staticmethod
    def read(summary: str) -> "Size":
        """A typical size until the cohort has been read; the scheduler asks again after that."""
        if not Path(summary).exists():
            return Size()
        counts = json.loads(Path(summary).read_text(encoding="utf-8"))["counts"]
        return Size(counts["patients"], counts["genes_raw"], counts["events"])

    @property
    def cells(self) -> int:
        return self.patients * self.genes


def memory_mb(kind: str, size: Size, analysis: Analysis) -> int:
    sampler = analysis.settings.sampler
    draws = (sampler.draws or MOST_DEFAULT_DRAWS) * size.genes
    model = sampler.keep * (size.genes + 3 * size.patients)
    floats = {
        "data": 6 * size.cells,
        "chain": 2 * size.cells + 3 * draws,
        "merge": 2 * size.cells + (2 * sampler.chains + 2) * draws,  # it may continue the chains
        "model": 10 * size.cells + sampler.chains * draws + 2 * model,
        "evaluate": 2000 * size.patients * len(analysis.models),
    }[kind]
    return BASE_MB + math.ceil(4 * floats / 1e6)


def minutes(kind: str, size: Size, analysis: Analysis) -> int:
    sampler, bootstrap = analysis.settings.sampler, analysis.settings.bootstrap
    events = size.events // 2  # a fold or a cause has only some of them
    thin = sampler.thin or sampling_effort(size.genes, events).thin
    iterations = (sampler.warmup or 300) + (sampler.draws or MOST_DEFAULT_DRAWS) * thin
    chain = SECONDS_PER_CELL_AND_ITERATION * iterations * (size.cells + 500 * size.genes)
    diagnostics = 4e-6 * (sampler.draws or MOST_DEFAULT_DRAWS) * size.genes
    fits = max(analysis.imputations(model) or 1 for model in analysis.models)
    seconds = {
        "data": fits * 1e-6 * size.cells,
        "chain": fits * chain,
        # Room for one continuation, which is the most that is usual. A retry gets more.
        "merge": fits * sampler.chains * (diagnostics + chain * bool(sampler.continuations)),
        "model": fits * 3e-5 * size.cells + 1e-8 * size.patients**2 * sampler.keep,
        "evaluate": (
            5e-6 * size.patients * len(analysis.models) * bootstrap.replicates / bootstrap.shards
        ),
    }[kind]
    return BASE_MINUTES + math.ceil(seconds / 60)


def chain_threads(size: Size, analysis: Analysis, local_cores: int) -> int:
    """Cores that the chains would leave idle, where the data are large enough to gain from them."""
    sampler = analysis.settings.sampler
    if sampler.threads:
        return sampler.threads
    spare = min(local_cores, len(os.sched_getaffinity(0))) // sampler.chains
    fits = len(analysis.sampled) * (1 + len(analysis.folds))
    if size.cells < CELLS_WORTH_THREADS or size.genes < GENES_WORTH_THREADS:
        return 1
    return max(1, min(spare // max(fits, 1), MOST_THREADS))
