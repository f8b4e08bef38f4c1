"""Fail the run if a fit did not converge."""

from bencox.errors import BencoxError
from bencox.files import write_text
from bencox.jobs.steps import Job, run_step, warn
from bencox.sampling.gate import load_verdict


def main(job: Job) -> None:
    failed = [found for found in map(load_verdict, job.input.verdicts) if not found.converged]
    lines = [
        f"{f.analysis}, model {f.model} ({f.split}, cause {f.cause}): {problem}"
        for f in failed
        for problem in f.problems
    ]
    if any(job.params.required[found.analysis] for found in failed):
        raise BencoxError(
            "a fit did not converge.\n  "
            + "\n  ".join(lines)
            + f"\nIts draws and tables are kept, and marked in {', '.join(job.input.reports)}. "
            "To accept it as it is, set sampler.require_convergence to false."
        )
    warn(lines)
    write_text("\n".join(lines or ["Every fit converged."]) + "\n", job.output[0])


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
