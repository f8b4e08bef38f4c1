"""Read a cohort from its source, and decide who is in it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.cohort.builtin import read_gse7390
from bencox.cohort.cbioportal import read_study
from bencox.cohort.cohort import Cohort, CohortRecord
from bencox.cohort.outcome import read_outcome
from bencox.cohort.own_files import read_own_files
from bencox.errors import BencoxError, listing
from bencox.files import checksum
from bencox.inputs.expression import Block, transformed
from bencox.inputs.genes import looks_like_date, read_gene_list
from bencox.inputs.patients import Patients, natural_order
from bencox.labels import is_total, label_key
from bencox.settings.cohorts import CohortSettings, OutcomeSettings
from bencox.survival.outcome import Outcome

FEWEST_PATIENTS = 10
# Mistaking the unit of time multiplies or divides every time by 4 or more.
SHORTEST_STUDY_YEARS, LONGEST_STUDY_YEARS, LONGEST_MEDIAN_YEARS = 1, 50, 25


def _read_source(settings: CohortSettings) -> tuple[Patients, dict[str, int]]:
    wanted = read_gene_list(settings.gene_list) if settings.gene_list else None
    if portal := settings.cbioportal:
        return read_study(Path(str(portal.archive)), portal.profile, wanted)
    return read_own_files(settings, wanted) if settings.table else read_gse7390(wanted)


def _checksums(settings: CohortSettings, files: Sequence[str]) -> dict[str, str]:
    found, portal = {str(file): checksum(file) for file in files}, settings.cbioportal
    if (
        portal
        and portal.sha256
        and (actual := found.get(str(portal.archive))) != portal.sha256.lower()
    ):
        raise BencoxError(
            f"{portal.archive} has the checksum {actual or 'of a folder'}, not"
            f" {portal.sha256}. Get the archive that you meant, or change `sha256`."
        )
    return found


def _warnings(expression: Block, days: Array, outcome: OutcomeSettings) -> list[str]:
    notes = []
    if (largest := np.nanmax(expression.values)) > 100 and np.nanmin(expression.values) >= 0:
        notes.append(
            f"Expression values reach {largest:,.0f} and look unlogged. Consider `transform: log2`."
        )
    if dates := [gene.name for gene in expression.genes if looks_like_date(gene.name)]:
        notes.append(
            f"Gene names look like spreadsheet dates: {listing(dates)}. Restore the symbols (such"
            " as SEPT2 or MARCH1)."
        )
    if totals := [gene.name for gene in expression.genes if is_total(gene.name)]:
        notes.append(f"The gene {listing(totals)} looks like a summary of the others. Remove it.")
    if {label_key(label) for label in outcome.event} & {"alive", "living"}:
        notes.append("The event is being alive, so this analysis does not model death.")
    longest, median = days.max() / DAYS_PER_YEAR, np.median(days) / DAYS_PER_YEAR
    if not SHORTEST_STUDY_YEARS <= longest <= LONGEST_STUDY_YEARS or median > LONGEST_MEDIAN_YEARS:
        notes.append(
            f"The times have a median of {median:,.3g} years and reach {longest:,.3g}, which is"
            f" unusual for a study. Check that the outcome's `unit` is really {outcome.unit}."
        )
    for reason, words in (
        ("absent", "Listed genes that are not in the data"),
        ("duplicate", "Repeats of a gene, left out for its first"),
    ):
        if names := expression.left_out[reason]:
            notes.append(f"{words} ({len(names):,}): {listing(names)}.")
    return notes


def read_cohort(settings: CohortSettings, files: Sequence[str] = ()) -> Cohort:
    """The cohort that `settings` declare. The checksums of `files` go into its record."""
    checksums = _checksums(settings, files)
    patients, counts = _read_source(settings)
    expression, outcome = patients.expression, settings.outcome
    if not expression.genes:
        raise BencoxError(
            f"{expression.origin} has none of the genes asked for "
            f"({listing(expression.left_out['absent'], 5)}). Check the cohort's `genes`."
        )
    days, status = read_outcome(patients.clinical, outcome)
    measured = ~np.isnan(expression.values).all(axis=1)
    complete = measured & ~np.isnan(days) & (status >= 0)
    kept = sorted(
        np.flatnonzero(complete & (days > 0)).tolist(),
        key=lambda row: natural_order(patients.ids[row]),
    )
    events, labels = int(status[kept].sum()), ", ".join(map(str, outcome.event))
    if len(kept) < FEWEST_PATIENTS:
        raise BencoxError(
            f"{patients.clinical.origin}: {len(kept)} patients have expression, a status and a "
            f"positive time, and bencox needs {FEWEST_PATIENTS}. Check the outcome's columns."
        )
    if not events:
        raise BencoxError(
            f"{patients.clinical.origin}, column '{outcome.status}': no events, since no usable "
            f"patient has the status {listing(outcome.event)}. Check the outcome's `event`."
        )
    counts |= {
        "patients_without_expression": counts["patients_raw"] - int(measured.sum()),
        "patients_missing_outcome": int((measured & ~complete).sum()),
        "patients_nonpositive_time": int(complete.sum()) - len(kept),
        "patients": len(kept),
        "events": events,
        **{f"genes_{reason}": len(names) for reason, names in expression.left_out.items()},
        "genes_raw": len(expression.genes),
    }
    patients = patients.take(kept)
    patients = Patients.of_expression(
        transformed(patients.expression, settings.transform), patients.clinical
    )
    record: CohortRecord = {
        "counts": counts,
        "counted": f"{events:,} events: {labels}",
        "event": labels,
        "status": outcome.status,
        "transform": settings.transform,
        "id": settings.id,
        "warnings": _warnings(patients.expression, days[kept], outcome),
        "checksums": checksums,
    }
    return Cohort(patients, Outcome(days[kept], status[kept] == 1), record)
