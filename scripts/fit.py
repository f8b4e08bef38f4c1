"""Fit a model, or finish one from its chains, and write its file."""

from typing import Any

from bencox.steps import run_step, warn
from bencox.files import read_json
from bencox.fitting.fit import (
    assemble,
    component_from_draws,
    fit_point_estimate,
    fit_signature,
)
from bencox.model.file import load_model, save_model
from bencox.prepare.gene_filter import load_scaling
from bencox.prepare.predictors import prepare
from bencox.prepare.split import load_part
from bencox.prepare.unusual_values import describe_unusual, unusual_values
from bencox.sampling.draws import load_coefficients


def main(job: Any) -> None:
    settings, scaling = job.params.settings, load_scaling(job.input.genes)
    train = load_part(job.input.cohort, job.input.split, "train")
    full = load_model(job.input.full) if job.input.full else None
    converged = full.converged if full else None
    if job.input.verdicts:
        converged = all(read_json(path)["converged"] for path in job.input.verdicts)
    parts = []
    for k, component in enumerate(settings["components"]):
        cause, (predictors, design) = component["cause"], prepare(train, scaling, component)
        if full:
            parts.append(fit_signature(full.components[k], design, settings, full.posterior))
        elif job.input.draws:
            parts.append(
                component_from_draws(
                    cause,
                    predictors,
                    design,
                    load_coefficients(job.input.draws[k]),
                    settings["sampler"]["keep"],
                )
            )
        else:
            parts.append(fit_point_estimate(cause, predictors, design, settings))
        print(cause, parts[-1].details)
    model = assemble(job.wildcards.model, parts, train, settings, converged)
    if job.wildcards.split in ("holdout", "all") and not full:
        cells = unusual_values(train.patients, scaling, model.covariates)
        warn(describe_unusual(cells, train.patients.expression.origin))
        warn(model.warnings)
    save_model(model, job.output.model)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
