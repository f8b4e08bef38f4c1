"""Write each gene set's contribution to each model's score, and what was left out."""

from bencox.evaluation.gene_sets import gene_set_tables
from bencox.files import write_tsv
from bencox.inputs.gene_sets import read_gene_sets
from bencox.jobs.steps import Job, run_step, warn
from bencox.model.file import load_model
from bencox.prepare.split import load_training


def main(job: Job) -> None:
    patients = load_training(job.input.cohort, job.input.split).patients
    sets = read_gene_sets(job.params.file, patients.features(job.params.blocks))
    table, left_out = gene_set_tables(sets, map(load_model, job.input.models), patients)
    if table.empty:
        warn([f"No set of {job.params.file} has enough genes in a model: see {job.output[1]}."])
    write_tsv(table, job.output.gene_sets)
    write_tsv(left_out, job.output.gene_sets_left_out)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
