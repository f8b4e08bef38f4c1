"""Tell the user how far a long chain has come."""

import io
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

ITERATION = re.compile(r"Iteration:\s*(\d+) / (\d+).*\((\w+)\)")
SECONDS_BETWEEN_REPORTS = 20.0


def describe_progress(console: str, seconds: float) -> str | None:
    """One line from CmdStan's console output after `seconds`, once there is a rate to go by."""
    found = ITERATION.findall(console)
    if len(found) < 2:
        return None
    done, total, phase = int(found[-1][0]), int(found[-1][1]), found[-1][2].lower()
    left = seconds * (total - done) / done
    remaining = f"{left / 60:.0f} min" if left >= 90 else f"{left:.0f} s"
    return f"iteration {done:,} of {total:,} ({phase}), about {remaining} left"


@contextmanager
def reporting_progress(label: str) -> Iterator[None]:
    """Report on the chain whose console the block prints.

    cmdstanpy also copies the console to a file, but buffers more of it than a whole chain writes.
    """
    started, finished, console = time.monotonic(), threading.Event(), io.StringIO()

    def watch() -> None:
        while not finished.wait(SECONDS_BETWEEN_REPORTS):
            if line := describe_progress(console.getvalue(), time.monotonic() - started):
                print(f"{label}: {line}", file=sys.stderr, flush=True)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        with redirect_stdout(console):
            yield
    finally:
        finished.set()
        watcher.join()
