"""Tell the user how far a long chain has come."""

import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ITERATION = re.compile(r"Iteration:\s*(\d+) / (\d+).*\((\w+)\)")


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
def reporting_progress(folder: Path, label: str, every: float = 20.0) -> Iterator[None]:
    """While the block runs, report on the chain that writes into `folder`."""
    started, finished = time.monotonic(), threading.Event()

    def watch() -> None:
        while not finished.wait(every):
            console = "".join(path.read_text() for path in folder.glob("*stdout.txt"))
            if line := describe_progress(console, time.monotonic() - started):
                print(f"{label}: {line}", file=sys.stderr, flush=True)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
