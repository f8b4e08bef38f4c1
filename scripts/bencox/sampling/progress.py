"""Tell the user how far long chains have come."""

import math
import sys
import time

SECONDS_BETWEEN_REPORTS = 20.0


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
        self.shares, self.shown = [0.0] * chains, -1

    def __call__(self, chain: int, done: int, total: int) -> None:
        if done / total < self.shares[chain - 1] and self.shown == 20:
            print("\nThe chains go on, since they missed the gate.", file=sys.stderr)
            self.shares, self.shown = [0.0] * len(self.shares), -1
        self.shares[chain - 1] = 1 if total - done < 10 else done / total
        self._draw(int(20 * sum(self.shares) / len(self.shares)))

    def _draw(self, twentieths: int) -> None:
        if twentieths > self.shown:
            self.shown = twentieths
            bar = ("#" * twentieths).ljust(20)
            print(f"\rSampling [{bar}] {5 * twentieths}%", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        self._draw(20)
        print(file=sys.stderr)
