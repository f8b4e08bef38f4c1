"""Tell the user how far a long chain has come."""

import sys
import time

SECONDS_BETWEEN_REPORTS = 20.0


def describe_progress(done: int, warmup: int, total: int, seconds: float) -> str:
    left = seconds * (total - done) / done
    remaining = f"{left / 60:.0f} min" if left >= 90 else f"{left:.0f} s"
    phase = "warmup" if done <= warmup else "sampling"
    return f"iteration {done:,} of {total:,} ({phase}), about {remaining} left"


class Progress:
    def __init__(self, label: str, warmup: int, sampling: int) -> None:
        self.label, self.warmup, self.total = label, warmup, warmup + sampling
        self.started = self.reported = time.monotonic()

    def reach(self, iteration: int) -> None:
        if (now := time.monotonic()) - self.reported >= SECONDS_BETWEEN_REPORTS:
            self.reported = now
            line = describe_progress(iteration, self.warmup, self.total, now - self.started)
            print(f"{self.label}: {line}", file=sys.stderr, flush=True)
