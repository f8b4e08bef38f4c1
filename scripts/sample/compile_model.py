"""Compile an engine into this machine's cache, unless it is there, and note where."""

from bencox.files import write_text
from bencox.jobs.steps import Job, run_step
from bencox.sampling.build import compile_engine


def main(job: Job) -> None:
    write_text(f"{compile_engine(job.wildcards.engine)}\n", job.output.record)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
