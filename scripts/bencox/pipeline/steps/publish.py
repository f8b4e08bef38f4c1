"""Write a model's file where users look for it, with its risk groups and its labels."""

from dataclasses import replace

from bencox.files import stored
from bencox.model.file import save_model
from bencox.pipeline.job import Job
from bencox.pipeline.reported import Reported
from bencox.settings.labels import Labels
from bencox.settings.resolved import FitSettings


def main(job: Job) -> None:
    reported: Reported = stored(job.input[0])
    model = reported.whole(reported.grouped(FitSettings(**job.params.settings)))
    save_model(replace(model, labels=Labels(**job.params.labels).over(model.labels)), job.output[0])
