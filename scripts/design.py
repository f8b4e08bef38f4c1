"""Write one Cox model's training data for Stan."""

from typing import Any

import numpy as np

from bencox.steps import run_step
from bencox.files import whole, write_json
from bencox.prepare.gene_filter import load_scaling
from bencox.prepare.predictors import prepare
from bencox.prepare.split import load_part
from bencox.sampling.design_file import write_matrix
from bencox.sampling.stan_data import stan_data


def main(job: Any) -> None:
    train = load_part(job.input.cohort, job.input.split, "train")
    predictors, design = prepare(train, load_scaling(job.input.genes), job.params.component)
    print(
        f"{len(train):,} patients, {design.event.sum():,} events, {len(predictors.terms):,} terms"
    )
    with whole(job.output.matrix) as partial:
        write_matrix(design, partial)
    data = stan_data(design, job.params.settings, np.load(job.input.spline))
    write_json({"terms": predictors.terms, "data": data}, job.output.data)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
