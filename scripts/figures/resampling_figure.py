"""Draw each model's accuracy over the folds."""

from bencox.figures.style import save
from bencox.figures.validation import fold_plot
from bencox.files import read_tsv
from bencox.jobs.steps import Job, run_step
from bencox.settings.labels import Labels


def main(job: Job) -> None:
    means, folds = read_tsv(job.input.means), read_tsv(job.input.folds)
    figure = fold_plot(means, folds, Labels(**job.params.labels), job.params.cause)
    save(figure, job.output.scheme, job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
