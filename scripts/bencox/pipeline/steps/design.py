"""Write one Cox model's training data for Stan: once, or for each imputation."""

from pathlib import Path

from bencox.files import store
from bencox.fitting.fit import on_one_thread, training_sets
from bencox.fitting.posteriors import problems
from bencox.pipeline.job import Job, advise
from bencox.pipeline.training import split_and_filter
from bencox.prepare.split import part_of
from bencox.settings.models import Ben
from bencox.settings.resolved import FitSettings


@on_one_thread()
def main(job: Job) -> None:
    settings, folder = FitSettings(**job.params.settings), Path(job.output.design)
    assert isinstance(settings.method, Ben)
    cohort, labels, filtered = split_and_filter(job, settings.filter)
    (sets,) = training_sets(part_of(cohort, labels, "train"), filtered.blocks, settings).values()
    found = list(problems(sets, settings.method, lambda index: folder / f"matrix{index + 1}.bin"))
    store(found, folder / "problems.pickle")
    print(f"{found[0].prior.events:,} events, {len(sets.terms):,} terms")
    if advice := found[0].prior.advice:
        advise(f"Model {job.wildcards.model}: {advice}.")
