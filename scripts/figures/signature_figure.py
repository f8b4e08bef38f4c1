"""Draw accuracy against the signature's size."""

from bencox.figures.style import save
from bencox.figures.validation import signature_plot
from bencox.files import read_tsv
from bencox.jobs.steps import Job, run_step
from bencox.report.blocks import feature_noun
from bencox.settings.labels import Labels


def main(job: Job) -> None:
    path, genes = read_tsv(job.input.path), read_tsv(job.input.genes)
    labels, noun = Labels(**job.params.labels), feature_noun(job.params.blocks)
    save(signature_plot(path, genes, labels, noun), job.output.signature, job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
