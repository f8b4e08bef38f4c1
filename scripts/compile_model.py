"""Compile the Stan model, or take it from this machine's cache."""

import shutil
from typing import Any

from bencox.steps import run_step
from bencox.files import whole
from bencox.sampling.build import compile_program


def main(job: Any) -> None:
    with whole(job.output.binary) as partial:
        shutil.copy(compile_program(), partial)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
