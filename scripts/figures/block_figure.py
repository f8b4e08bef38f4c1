"""Draw each block's effect SD."""

from bencox.figures.fit import effect_sds
from bencox.figures.style import save
from bencox.files import read_tsv
from bencox.jobs.steps import Job, run_step
from bencox.settings.labels import Labels


def main(job: Job) -> None:
    figure = effect_sds(read_tsv(job.input.blocks, text=("block",)), Labels(**job.params.labels))
    save(figure, job.output.blocks, job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
