"""Download a study's archive, and record its checksum."""

from typing import Any

from bencox.cohort.download import download
from bencox.files import write_text
from bencox.steps import run_step


def main(job: Any) -> None:
    patience = {key: int(job.resources[key]) for key in ("timeout_seconds", "attempts")}
    found = download(path=job.output.archive, **job.params.request, **patience)
    write_text(f"{found}  {job.output.archive}\n", job.output.checksum)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
