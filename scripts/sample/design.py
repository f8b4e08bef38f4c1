"""Write one Cox model's training data for Stan."""

from pathlib import Path

import numpy as np

from bencox.fitting.problems import component_problem
from bencox.jobs.steps import Job, advise, run_step
from bencox.prepare.gene_filter import load_filtered
from bencox.prepare.split import load_part
from bencox.sampling.problem import save_problem
from bencox.settings.models import Ben
from bencox.settings.resolved import ComponentSettings


def main(job: Job) -> None:
    train = load_part(job.input.cohort, job.input.split, "train")
    problem = component_problem(
        train,
        load_filtered(job.input.genes).blocks,
        ComponentSettings(**job.params.component),
        Ben(**job.params.method),
        {Path(table).stem: np.load(table) for table in job.input.splines},
        job.output.matrix,
    )
    print(f"{len(train):,} patients, {problem.prior.events:,} events, {len(problem.terms):,} terms")
    if problem.prior.advice:
        advise(f"Model {job.wildcards.model}: {problem.prior.advice}.")
    save_problem(problem, job.output.data)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
