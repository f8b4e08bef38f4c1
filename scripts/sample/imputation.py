"""Complete the training data once, and sample and judge that data set's posterior."""

from pathlib import Path

import numpy as np

from bencox.fitting.posteriors import sample_set
from bencox.jobs.steps import Job, advise, run_step
from bencox.prepare.gene_filter import load_filtered
from bencox.prepare.split import load_part
from bencox.prepare.training_sets import TrainingSets
from bencox.sampling.pooling import save_share
from bencox.sampling.progress import ChainProgress
from bencox.settings.analyses import ConvergenceSettings
from bencox.settings.models import Ben
from bencox.settings.resolved import ComponentSettings


def main(job: Job) -> None:
    where, number = job.wildcards, int(job.wildcards.imputation)
    method, sampler = Ben(**job.params.method), ConvergenceSettings(**job.params.sampler)
    sets = TrainingSets(
        load_part(job.input.cohort, job.input.split, "train").in_fixed_order(),
        load_filtered(job.input.genes).blocks,
        ComponentSettings(**job.params.component),
        method.scaling,
        job.params.imputations,
        sampler.seed,
    )
    if number > len(sets):
        print("No covariate is missing, so the first imputation's fit is the only one.")
        save_share(None, job.output.share)
        return
    label = f"{where.analysis}, {where.split}, {where.model} ({where.cause}), imputation {number}"
    share = sample_set(
        sets,
        number - 1,
        method,
        sampler,
        where.cause,
        {Path(table).stem: np.load(table) for table in job.input.splines},
        [ChainProgress(f"{label}, chain {k + 1}") for k in range(job.params.chains)],
        lambda note: advise(f"Model {where.model}: {note}."),
        job.threads,
    )
    print(share.verdict)
    save_share(share, job.output.share)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
