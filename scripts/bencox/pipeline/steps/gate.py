"""Fail the run if a fit did not converge."""

from bencox.errors import BencoxError
from bencox.files import stored, write_text
from bencox.pipeline.job import Job, warn


def main(job: Job) -> None:
    failed = [found for found in map(stored, job.input.verdicts) if not found.converged]
    problems = [
        (own.analysis, f"model {own.model} ({own.split}, cause {own.cause}): {problem}")
        for own in failed
        for problem in own.problems
    ]
    lines = list(map(", ".join, problems))
    if any(job.params.required[found.analysis] for found in failed):
        raise BencoxError(
            "a fit did not converge.\n  "
            + "\n  ".join(lines)
            + f"\nIts draws and tables are kept, and marked in {', '.join(job.input.reports)}. "
            "To accept it as it is, set sampler.require_convergence to false."
        )
    for analysis, problem in problems:
        warn(analysis, [f"Not converged: {problem}."])
    write_text("\n".join(lines or ["Every fit converged."]) + "\n", job.output[0])
