"""Fit a model, or finish one from its chains, and write its file."""

from bencox.errors import BencoxError
from bencox.fitting.finish import Sampled, finish_model, value_warnings
from bencox.jobs.steps import Job, run_step, warn
from bencox.model.file import load_model, save_model
from bencox.prepare.gene_filter import load_filtered
from bencox.prepare.split import load_training
from bencox.sampling.draws import load_coefficients, load_imputation_of_draws, load_traces
from bencox.sampling.gate import load_verdict
from bencox.settings.resolved import EVERYONE, HOLDOUT, FitSettings


def main(job: Job) -> None:
    train = load_training(job.input.cohort, job.input.split)
    sampled = [
        Sampled(
            load_coefficients(draws),
            load_verdict(verdict).converged,
            load_traces(draws, []),
            load_imputation_of_draws(draws),
        )
        for draws, verdict in zip(job.input.draws, job.input.verdicts, strict=True)
    ]
    model = finish_model(
        job.wildcards.model,
        train,
        load_filtered(job.input.genes).blocks,
        FitSettings(**job.params.settings),
        sampled=sampled,
        full=load_model(job.input.full) if job.input.full else None,
    )
    if model.origin and model.origin["sha256"] != job.params.saved_checksum:
        raise BencoxError(f"{model.origin['file']} changed while the analysis ran. Run it again.")
    if job.wildcards.split in (HOLDOUT, EVERYONE) and not job.input.full:
        warn(value_warnings(model, train))
    save_model(model, job.output.model)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
