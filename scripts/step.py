"""What every rule runs: the step that its `step` parameter names."""

from bencox.pipeline.job import run_step

if __name__ == "__main__":
    run_step(globals()["snakemake"])
