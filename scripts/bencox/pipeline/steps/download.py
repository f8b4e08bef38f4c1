"""Download a study's archive, and record its checksum."""

from bencox.cohort.download import download
from bencox.files import write_text
from bencox.pipeline.job import Job


def main(job: Job) -> None:
    request, patience = job.params.request, job.resources
    found = download(
        request["url"],
        job.output.archive,
        request["sha256"],
        patience.timeout_seconds,
        patience.attempts,
    )
    write_text(f"{found}  {job.output.archive}\n", job.output.checksum)
