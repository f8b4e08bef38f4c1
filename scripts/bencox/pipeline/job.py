"""Run one step of the workflow. Its output goes to its log, and its errors to the terminal too."""

import io
import resource
import sys
import traceback
from collections.abc import Iterable
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from typing import Any, Protocol, TextIO

from bencox.errors import BencoxError, CannotFit


class Job(Protocol):
    """What Snakemake hands to a script. Each part has the names that the rule gave it."""

    input: Any
    output: Any
    params: Any
    wildcards: Any
    resources: Any
    log: Any
    threads: int


class _Both(io.StringIO):
    def __init__(self, *streams: TextIO) -> None:
        super().__init__()
        self.streams = streams

    def write(self, text: str) -> int:
        for stream in self.streams:
            stream.write(text)
            stream.flush()
        return len(text)


def warn(about: str, notes: Iterable[str]) -> None:
    """`about` names the analysis or the cohort, since one run may have several."""
    for note in notes:
        print(f"Warning: [{about}] {note}", file=sys.stderr)


def advise(note: str) -> None:
    """A warning that must not wait for the end of a long run."""
    print(f"Advice: {note}", file=sys.stderr)


def _cost() -> str:
    """A child's peak starts from its parent's, so the two are not added."""
    usage = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    seconds = sum(part.ru_utime + part.ru_stime for part in usage)
    unit = 1 if sys.platform == "darwin" else 1024  # a Mac counts bytes, and Linux kibibytes
    megabytes = max(part.ru_maxrss for part in usage) * unit / 1e6
    return f"CPU time {seconds:.2f} s, peak memory {megabytes:.0f} MB"


def run_step(job: Job) -> None:
    with (
        open(job.log[0], "w", buffering=1, encoding="utf-8") as log,
        redirect_stdout(log),
        redirect_stderr(_Both(log, sys.stderr)),
    ):
        try:
            import_module(job.params.step["module"]).main(job)
        except BencoxError as error:
            model = isinstance(error, CannotFit) and job.wildcards.get("model")
            print(f"\nError: {f'model {model}: ' if model else ''}{error}\n", file=sys.stderr)
            sys.exit(1)
        except Exception:
            traceback.print_exc()
            sys.exit(1)
        print(f"Wrote {', '.join(job.output)}", _cost(), sep="\n")
