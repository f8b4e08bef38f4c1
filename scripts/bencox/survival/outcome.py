"""What happened to each patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bencox.arrays import Array


@dataclass(frozen=True)
class Outcome:
    time: Array  # patients: days from the origin to the event or to censoring
    event: Array  # patients: True for an event
    entry: Array | None = None  # patients: with delayed entry, at risk only after that day

    def __len__(self) -> int:
        return len(self.time)

    @property
    def events(self) -> int:
        return int(self.event.sum())

    def take(self, rows: Sequence[int] | Array) -> "Outcome":
        entry = None if self.entry is None else self.entry[rows]
        return Outcome(self.time[rows], self.event[rows], entry)

    def of_cause(self, event: Array) -> "Outcome":
        """With only these events; the others censor."""
        return replace(self, event=event)
