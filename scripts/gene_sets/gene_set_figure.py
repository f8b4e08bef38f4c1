"""Draw one model's gene sets."""

from bencox.evaluation.gene_sets import rows_to_show
from bencox.figures.gene_sets import gene_set_figure
from bencox.figures.style import save
from bencox.files import read_tsv
from bencox.jobs.steps import Job, run_step
from bencox.settings.labels import Labels


def main(job: Job) -> None:
    table = read_tsv(job.input.table, text=("block", "gene_set"))
    rows = rows_to_show(table, job.params.featured, job.params.cause)
    save(gene_set_figure(rows, Labels(**job.params.labels)), job.output.gene_sets, job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
