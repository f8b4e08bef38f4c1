"""Write every topic's tables."""

from pathlib import Path

from bencox.evaluation.bootstrap import joined_shards
from bencox.files import stored, write_tsv
from bencox.pipeline.context import applied_of, resolved_of
from bencox.pipeline.job import Job
from bencox.report.sources import Sources
from bencox.report.topics import part_of_topic


def main(job: Job) -> None:
    described, applied = stored(job.input.described), applied_of(job)
    sources = Sources(
        resolved=resolved_of(job),
        external=dict(zip(described.external, map(stored, job.input.external), strict=True)),
        cohort=stored(job.input.cohort),
        split=described.split,
        filtered=described.filtered,
        applied=applied,
        replicates=joined_shards(map(stored, job.input.replicates)),
        diagnostics=list(map(stored, job.input.diagnostics)),
    )
    files = {Path(file).stem: file for file in job.output}
    for topic in job.params.topics:
        for name, table in part_of_topic(topic, "tables")(sources).items():
            write_tsv(table, files[name])
