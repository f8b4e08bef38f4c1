"""Fit a model, finish one from its merged chains, or bring a saved one to this cohort."""

from dataclasses import replace

from bencox.errors import BencoxError
from bencox.evaluation.signature_sizes import size_path
from bencox.files import store, stored
from bencox.fitting.fit import Sampled, fit
from bencox.model.old_formats import migrated
from bencox.pipeline.job import Job, warn
from bencox.pipeline.reported import Reported
from bencox.pipeline.training import split_and_filter
from bencox.prepare.split import part_of, training_part
from bencox.sampling.draws import load_draws
from bencox.settings.models import Signature
from bencox.settings.resolved import FitSettings


def main(job: Job) -> None:
    settings, full, sizes = FitSettings(**job.params.settings), None, None
    cohort, labels, filtered = split_and_filter(job, settings.filter)
    train, name = training_part(cohort, labels), job.wildcards.model
    if isinstance(settings.method, Signature):
        whole = stored(job.input.full[0])
        full, test = whole.whole(whole.fitted.ungrouped), part_of(cohort, labels, "test")
        sizes = size_path(full, train, test, settings.method.max_genes, job.params.ibs_years)
    merged = zip(job.input.draws, job.input.verdicts, strict=True)
    sampled = [Sampled(load_draws(draws), stored(verdict).converged) for draws, verdict in merged]
    fitted = fit(name, train, settings, full=full, filtered=filtered, sampled=sampled)
    if origin := fitted.ungrouped.origin:
        if origin["sha256"] != job.params.saved_checksum:
            raise BencoxError(f"{origin['file']} changed while the analysis ran. Run it again.")
        if origin["updates"]:  # it is judged as it will be saved
            fitted = replace(fitted, ungrouped=migrated(fitted.ungrouped))
    warn(job.wildcards.analysis, fitted.warnings)
    # The studies' own draws stay, since draws.nc has them only in the sampler's coordinates.
    fitted = fitted.without_draws(in_studies=False) if sampled else fitted
    store(Reported(fitted, labels, list(job.input.draws), sizes), job.output.fitted)
