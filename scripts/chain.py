"""Run one chain."""

from pathlib import Path
from typing import Any

import numpy as np

from bencox.steps import run_step
from bencox.arrays import stream_seed
from bencox.files import read_json, whole
from bencox.sampling.chain import run_chain
from bencox.sampling.effort import sampling_effort


def main(job: Any) -> None:
    where = job.wildcards
    data = read_json(job.input.data)["data"]
    sampler = {
        **sampling_effort(data["genes"], events=sum(data["risk_sets"][0])),
        **job.params.sampler,
        "seed": stream_seed(job.params.sampler["seed"], where.split, where.cause),
    }
    label = f"{where.analysis}, {where.split}, {where.model} ({where.cause}), chain {where.chain}"
    draws = run_chain(
        Path(job.input.binary),
        data,
        Path(job.input.matrix),
        sampler,
        int(where.chain),
        job.threads,
        label,
    )
    print(f"{label}: {draws['gradients']:,} gradients in {draws['seconds']:.1f} s")
    with whole(job.output.draws) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **draws)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
