"""Draw each model's accuracy over the folds."""

from typing import Any

from bencox.steps import run_step
from bencox.figures.style import save
from bencox.figures.validation import fold_plot
from bencox.files import read_tsv


def main(job: Any) -> None:
    save(
        fold_plot(read_tsv(job.input.means), read_tsv(job.input.folds)),
        job.output.scheme,
        job.params.dpi,
    )


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
