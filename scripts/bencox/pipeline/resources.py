"""What a job needs from a scheduler, from its cohort's size. Estimates err on the high side."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from bencox.cohort.sources import source_of
from bencox.machine import usable_cores
from bencox.sampling.effort import sampling_effort
from bencox.settings.analyses import DEFAULT_LENGTHS
from bencox.settings.config import Config
from bencox.settings.models import Ben
from bencox.settings.plan import Analysis

MOST_DEFAULT_DRAWS = max(lengths.draws for lengths in DEFAULT_LENGTHS.values())
BASE_MB, BASE_MINUTES = 700, 5
CELLS_WORTH_THREADS, MOST_THREADS = 4_000_000, 4
GENES_WORTH_THREADS = 800  # threads share out panels of columns, and fewer make one panel
SECONDS_PER_CELL_AND_ITERATION = 1e-7  # about 100 gradients, from main memory, on a slow node
SCHEMES = ("cross_validation", "leave_group_out")
# Shards are planned before any cohort is read, so their number goes by these rough figures.
SECONDS_WORTH_A_JOB, USUAL_GROUPS, PANEL_MB, TRANSCRIPTOME_MB = 40, 10, 5, 300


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
        deviations = min(counts["patients"], counts.get("studies", 0) * counts["genes_raw"])
        return Size(counts["patients"], counts["genes_raw"] + deviations, counts["events"])

    @property
    def cells(self) -> int:
        return self.patients * self.genes


def _fold_count(analysis: Analysis, scheme: str) -> int:
    plan = analysis.split_plan(scheme)
    return plan.folds * plan.repeats or len(analysis.cohort.studies) or USUAL_GROUPS


def _megabytes(name: str, config: Config) -> float:
    """Of the cohort's values, as text."""
    cohort = config.cohorts[name]
    if cohort.studies:  # their deviations add up to a column for each patient
        return sum(1 + _megabytes(study, config) for study in cohort.studies)
    if cohort.gene_list or cohort.cbioportal:
        return PANEL_MB if cohort.gene_list else TRANSCRIPTOME_MB
    return sum(Path(file).stat().st_size for file in source_of(name, cohort)[1]) / 1e6


def fold_shards(analysis: Analysis, model: str, scheme: str) -> int:
    """A small cohort's folds are one job, and a transcriptome's spread over a cluster."""
    plan, folds = analysis.model_plan(model), _fold_count(analysis, scheme)
    seconds = (
        (0.2 + 0.4 * _megabytes(analysis.settings.cohort, analysis.config))
        * folds
        * len(plan.components)
    )
    if analysis.settings.missing_covariates == "multiple":
        seconds *= plan.imputations_under(analysis.settings) or 1
    if isinstance(plan.method, Ben):
        seconds *= 1 if plan.method.hyperprior == "scaled" else 5
    else:
        seconds *= 0.3 if plan.method.tuned else 0
    wanted = analysis.settings.cross_validation.shards or round(seconds / SECONDS_WORTH_A_JOB)
    return max(
        1, min(wanted, folds if scheme != "leave_group_out" or analysis.cohort.studies else wanted)
    )


def bootstrap_shards(analysis: Analysis) -> int:
    settings = analysis.settings
    causes = sum(len(own) + (len(own) > 1) for own in analysis.components.values())
    in_folds = len(analysis.schemes) * settings.cross_validation.repeats + len(settings.subgroups)
    seconds = causes * (len(analysis.datasets) + in_folds) * settings.bootstrap.replicates / 1000
    return settings.bootstrap.shards or max(1, min(round(seconds / SECONDS_WORTH_A_JOB), 20))


def memory_mb(kind: str, size: Size, analysis: Analysis) -> int:
    sampler = analysis.settings.sampler
    draws = (sampler.draws or MOST_DEFAULT_DRAWS) * size.genes
    model = sampler.keep * (size.genes + 3 * size.patients)
    floats = {
        "data": 10 * size.cells,
        "chain": 4 * size.cells + 3 * draws,
        "merge": 4 * size.cells + (2 * sampler.chains + 2) * draws,  # it may continue the chains
        "model": 10 * size.cells + sampler.chains * draws + 2 * model,
        "folds": 12 * size.cells + (2 * sampler.chains + 2) * draws + 2 * model,
        "evaluate": size.cells + (2000 + 5 * sampler.keep) * size.patients * len(analysis.models),
    }[kind]
    return BASE_MB + math.ceil(4 * floats / 1e6)


def minutes(kind: str, size: Size, analysis: Analysis) -> int:
    sampler, bootstrap = analysis.settings.sampler, analysis.settings.bootstrap
    events = size.events // 2  # a fold or a cause has only some of them
    thin = sampler.thin or sampling_effort(size.genes, events).thin
    iterations = (sampler.warmup or 300) + (sampler.draws or MOST_DEFAULT_DRAWS) * thin
    chain = SECONDS_PER_CELL_AND_ITERATION * iterations * (size.cells + 500 * size.genes)
    diagnostics = 4e-6 * (sampler.draws or MOST_DEFAULT_DRAWS) * size.genes
    fits = max(
        analysis.model_plan(model).imputations_under(analysis.settings) or 1
        for model in analysis.models
    )
    seconds = {
        "data": fits * 1e-6 * size.cells,
        "chain": fits * chain,
        # Room for one continuation, which is the most that is usual. A retry gets more.
        "merge": fits * sampler.chains * (diagnostics + chain * bool(sampler.continuations)),
        "model": fits * 3e-5 * size.cells + 1e-8 * size.patients**2 * sampler.keep,
        "evaluate": (5e-6 * size.patients * len(analysis.models) * bootstrap.replicates),
    }
    whole_fit = seconds["data"] + sampler.chains * seconds["chain"] + seconds["model"]
    seconds["folds"] = whole_fit * max(_fold_count(analysis, own) for own in SCHEMES)
    return BASE_MINUTES + math.ceil(seconds[kind] / 60)


def threads_of_a_fit(size: Size) -> int:
    """Two chains of one large matrix share it in the processor's cache, where two jobs' would
    drive each other out."""
    return 2 if size.cells > CELLS_WORTH_THREADS else 1


def chain_threads(size: Size, analysis: Analysis, local_cores: int) -> int:
    """Cores that the chains would leave idle, where the data are large enough to gain from them."""
    sampler = analysis.settings.sampler
    if sampler.threads:
        return sampler.threads
    spare = min(local_cores, usable_cores()) // sampler.chains
    fits = len(analysis.sampled) * (1 + len(analysis.schemes))
    if size.cells < CELLS_WORTH_THREADS or size.genes < GENES_WORTH_THREADS:
        return 1
    return max(1, min(spare // max(fits, 1), MOST_THREADS))
