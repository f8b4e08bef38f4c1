"""Draw accuracy against the signature's size."""

from typing import Any

from bencox.steps import run_step
from bencox.figures.style import save
from bencox.figures.validation import signature_plot
from bencox.files import read_tsv


def main(job: Any) -> None:
    save(
        signature_plot(read_tsv(job.input.path), read_tsv(job.input.genes)),
        job.output.signature,
        job.params.dpi,
    )


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
