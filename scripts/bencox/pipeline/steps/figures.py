"""Draw every topic's figures."""

from bencox.figures.style import save
from bencox.pipeline.context import applied_of, context_of, resolved_of
from bencox.pipeline.job import Job
from bencox.report.topics import part_of_topic


def main(job: Job) -> None:
    context = context_of(job, resolved_of(job), applied_of(job), names={})
    folder, dpi = f"results/{job.wildcards.analysis}/figures", context.resolved.settings.figures.dpi
    for topic in job.params.topics:
        for name, figure in part_of_topic(topic, "figures")(context):
            save(figure, f"{folder}/{name}.png", dpi)
