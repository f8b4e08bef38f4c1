"""Compile an engine into this machine's cache, unless it is there, and note where."""

from bencox.files import write_text
from bencox.pipeline.job import Job
from bencox.sampling.build import compile_engine


def main(job: Job) -> None:
    write_text(f"{compile_engine(job.wildcards.engine)}\n", job.output.record)
