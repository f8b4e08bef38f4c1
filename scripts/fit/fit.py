"""Fit a model, or finish one from its chains, and write its file."""

from bencox.fitting.finish import finish_model, value_warnings
from bencox.jobs.steps import Job, run_step, warn
from bencox.model.file import load_model, save_model
from bencox.prepare.gene_filter import load_filtered
from bencox.prepare.split import load_part
from bencox.sampling.draws import load_coefficients
from bencox.sampling.gate import load_verdict
from bencox.settings.resolved import EVERYONE, HOLDOUT, FitSettings


def main(job: Job) -> None:
    train = load_part(job.input.cohort, job.input.split, "train")
    model = finish_model(
        job.wildcards.model,
        train,
        load_filtered(job.input.genes).blocks,
        FitSettings(**job.params.settings),
        draws=list(map(load_coefficients, job.input.draws)),
        verdicts=list(map(load_verdict, job.input.verdicts)),
        full=load_model(job.input.full) if job.input.full else None,
    )
    if job.wildcards.split in (HOLDOUT, EVERYONE) and not job.input.full:
        warn(value_warnings(model, train))
    save_model(model, job.output.model)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
