"""Tell the user how far long chains have come."""

import math
import sys
import threading
import time

from tqdm import tqdm

SECONDS_BETWEEN_REPORTS = 20.0
BAR_FORMAT = "{desc} |{bar:20}| {percentage:3.0f}%"


def describe_progress(done: int, total: int, seconds: float) -> str:
    left = seconds * (total - done) / done
    remaining = f"{left / 60:.0f} min" if left >= 90 else f"{left:.0f} s"
    return f"iteration {done:,} of {total:,}, about {remaining} left"


class ChainProgress:
    """A line now and then, for a job's log."""

    def __init__(self, label: str) -> None:
        self.label, self.done, self.started, self.reported = label, math.inf, 0.0, 0.0

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if done < self.done:  # the clock starts with the chain, which may have waited for a core
            self.started = self.reported = now
        self.done = done
        if now - self.reported >= SECONDS_BETWEEN_REPORTS:
            self.reported = now
            line = describe_progress(done, total, now - self.started)
            print(f"Progress: {self.label}: {line}", file=sys.stderr, flush=True)


class ProgressBar:
    """One line for all the chains of a fit, redrawn in place, as terminals and notebooks allow."""

    def __init__(self, chains: int) -> None:
        self.shares, self.lock = [0.0] * chains, threading.Lock()  # each chain has a thread
        self._start("Sampling")

    def _start(self, label: str) -> None:
        self.shares = [0.0] * len(self.shares)
        self.bar = tqdm(desc=label, total=100, miniters=1, bar_format=BAR_FORMAT)

    def __call__(self, chain: int, done: int, total: int) -> None:
        with self.lock:
            if done / total < self.shares[chain - 1]:  # it has begun again, and so will the others
                self.close()
                self._start("Sampling (not converged; extending the chains)")
            self.shares[chain - 1] = done / total
            self.bar.update(int(100 * sum(self.shares) / len(self.shares)) - self.bar.n)

    def close(self) -> None:
        self.bar.n = 100  # an engine need not report its last iterations
        self.bar.close()
