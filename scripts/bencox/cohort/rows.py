"""Which of a patient's rows count, where there is one for each endpoint, diagnosis or visit."""

from dataclasses import dataclass, field

import numpy as np

from bencox.cohort.eligibility import judge
from bencox.cohort.times import read_ends, read_status
from bencox.errors import BencoxError, counted
from bencox.inputs.columns import Columns, RowsById, endpoint_advice
from bencox.inputs.table import require_column
from bencox.labels import is_missing
from bencox.settings.cohorts import CohortSettings


@dataclass
class RowChoice:
    """It is called before a table's rows are merged, and keeps what there is to say of that."""

    settings: CohortSettings
    every_row: Columns | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return list(self.settings.include)

    def __call__(self, rows: Columns, by_id: RowsById) -> RowsById:
        self.every_row = rows
        chosen = self._meeting_criteria(rows, by_id)
        if self.settings.repeated_rows == "longest":
            self._keep_longest_follow_up(rows, chosen)
        return chosen

    def _outcome_columns(self, rows: Columns) -> list[int]:
        """Those that change from one visit to the next."""
        outcome = self.settings.outcome
        names = [
            *outcome.ends,
            outcome.status,
            *([outcome.causes.column] if outcome.causes else []),
        ]
        return [require_column(rows.header, name, rows.origin) for name in names]

    def _meeting_criteria(self, rows: Columns, by_id: RowsById) -> RowsById:
        """A patient who has no such row stays by those that came nearest, to be counted."""
        judged, chosen = judge(rows, rows, self.settings), {}
        of_outcome, doubtful = self._outcome_columns(rows), dict[str, set[str]]()
        for patient, own in by_id.items():
            best = judged.met[own].max()
            chosen[patient] = [row for row in own if judged.met[row] == best]
            for row in (row for row in own if judged.unknown[row] and judged.met[row] < best):
                ours, theirs = rows.rows[chosen[patient][0]], rows.rows[row]
                if any(not is_missing(theirs[i]) and theirs[i] != ours[i] for i in of_outcome):
                    doubtful.setdefault(judged.columns[judged.met[row]], set()).add(patient)
        self.warnings += [
            f"For {counted(len(patients), 'patient')}, `include` leaves out a row with another"
            f" outcome only because it has no value of '{column}'. If the rows are visits, give"
            " that value in each of them."
            for column, patients in doubtful.items()
        ]
        return chosen

    def _keep_longest_follow_up(self, rows: Columns, by_id: RowsById) -> None:
        """The other visits lose their outcome. What else they say must still agree where it is
        used, since a covariate from the last visit would give the outcome away."""
        outcome, of_outcome = self.settings.outcome, self._outcome_columns(rows)
        for own in (own for own in by_id.values() if len(own) > 1):
            if advice := endpoint_advice(rows.header, [rows.rows[row] for row in own]):
                raise BencoxError(f"{rows.origin}, {rows.places[own[0]]}: {advice}")
        kept = [row for own in by_id.values() if len(own) > 1 for row in own]
        status, ends = np.full(len(rows.rows), -1), np.full(len(rows.rows), np.nan)
        status[kept] = read_status(rows.take(kept), outcome)
        ends[kept] = read_ends(rows.take(kept), status[kept], outcome)
        for own in by_id.values():
            if not (known := [row for row in own if status[row] >= 0 and not np.isnan(ends[row])]):
                continue
            last = max(known, key=lambda row: (ends[row], status[row]))
            # A status that is the same in every row is the patient's, and not the visit's.
            early = [row for row in own if status[row] == 1 and not ends[row] >= ends[last]]
            if early and not status[known].all():
                raise BencoxError(
                    f"{rows.place(early[0], outcome.status)}: the event is not in the longest"
                    f" follow-up, {rows.places[last]}. Give the event its time, and remove the"
                    " rows after it; or correct the status."
                )
            for row in set(own) - {last}:
                for column in of_outcome:
                    rows.rows[row][column] = ""
