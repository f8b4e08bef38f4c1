"""Draw each block's effect SD."""

from bencox.figures.fit import effect_sds
from bencox.figures.style import save
from bencox.files import read_tsv
from bencox.jobs.steps import Job, run_step


def main(job: Job) -> None:
    save(effect_sds(read_tsv(job.input.blocks, text=("block",))), job.output.blocks, job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
