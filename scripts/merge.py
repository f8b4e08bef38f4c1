"""Merge a fit's chains, and judge their convergence."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from bencox.steps import run_step
from bencox.files import read_json, write_json, write_parquet
from bencox.sampling.diagnostics import (
    chain_diagnostics,
    parameter_diagnostics,
    unbounded_penalties,
    verdict,
)
from bencox.sampling.draws import merge_chains, save_draws


def main(job: Any) -> None:
    design = read_json(job.input.data)
    with ExitStack() as stack:
        files = [stack.enter_context(np.load(path)) for path in job.input.chains]
        draws = merge_chains(files, design["terms"], design["data"]["learned"])
    save_draws(draws, job.output.draws)
    parameters, chains = (
        parameter_diagnostics(draws, job.threads),
        chain_diagnostics(draws, job.params.max_treedepth),
    )
    write_parquet(parameters, job.output.parameters)
    write_parquet(chains, job.output.chains)
    print(found := verdict(parameters, chains, unbounded_penalties(draws, design["data"])))
    where = {key: job.wildcards[key] for key in ("analysis", "split", "model", "cause")}
    write_json(
        {**where, **found, "stan_version": str(draws.statistics["stan_version"][0])},
        job.output.verdict,
    )


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
