"""What keeps studies from being pooled, and what shows that one table is really several."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from bencox.arrays import evenly_spaced, rows_by_label
from bencox.cohort.cohort import Cohort
from bencox.cohort.overlap import shared_patients
from bencox.errors import BencoxError, counted, listing
from bencox.labels import is_missing, label_key, name_key
from bencox.prepare.covariates import covariate_cells, covariate_numbers
from bencox.prepare.ranks import PATIENTS_PER_KNOT
from bencox.prepare.scaling import moments
from bencox.settings.cohorts import CovariateSettings

# Of the typical gene, between two groups: the distance of their means in SDs, and the ratio of
# their SDs. Batches of one study stay well within both.
FARTHEST_MEANS, WIDEST_RATIO, GENES_TO_COMPARE = 2, 2.5, 2000
UNIT_RATIO = 5  # between two studies' medians, as of months and years, or mm and cm


def check_studies_apart(studies: Mapping[str, Cohort]) -> list[str]:
    """A patient in two studies would count twice, and be tested on after training. The warnings
    are of ids that may be one person's."""
    notes = []
    for larger, smaller in combinations(sorted(studies, key=lambda own: -len(studies[own])), 2):
        one, other = studies[larger], studies[smaller]
        seen, _ = shared_patients(one, other)
        ids = other.patients.ids
        if seen.any():
            raise BencoxError(
                f"the studies {larger} and {smaller} share patients: {seen.sum():,} of the"
                f" {len(other):,} in {smaller} match one in {larger}, by their ids or outcomes"
                f" ({listing((ids[row] for row in np.flatnonzero(seen)), 3)}). They would count"
                f" twice, and be tested on after training. Take {smaller} off the list of"
                " studies, or leave those patients out of one study, as with its `include`. If they"
                " are other people under the same ids, change the ids."
            )
        if alike := set(map(name_key, one.patients.ids)) & set(map(name_key, ids)):
            notes.append(
                f"The studies {larger} and {smaller} have {counted(len(alike), 'id')} in common,"
                " with other outcomes, so those count as different people. If any are one person,"
                " leave them out of one study."
            )
    return notes


def _check_levels(name: str, levels: Mapping[str, dict[str, str]]) -> Iterator[str]:
    for study, own in levels.items():
        others = {k: v for key, rest in levels.items() if key != study for k, v in rest.items()}
        if not (unshared := [cell for key, cell in own.items() if key not in others]) or not others:
            continue
        finding = (
            f"the covariate {name} has the levels {listing(sorted(unshared))} in the study {study}"
            f" alone, where the others have {listing(sorted(others.values()))}"
        )
        if len(unshared) == len(own) > 1:
            raise BencoxError(
                f"{finding}. Levels are matched by name, so spell them alike in the studies' files."
            )
        yield f"In these studies, {finding}. If they mean the same, spell them alike."


def _check_units(name: str, medians: Mapping[str, float]) -> Iterator[str]:
    low, high = (pick(medians, key=medians.__getitem__) for pick in (min, max))
    if 0 < UNIT_RATIO * medians[low] < medians[high]:
        yield (
            f"The median of the covariate {name} is {medians[low]:g} in the study {low}, and"
            f" {medians[high]:g} in {high}. If their units differ, convert one."
        )


def study_covariate_warnings(
    cohort: Cohort, covariates: Mapping[str, CovariateSettings]
) -> Iterator[str]:
    """Of a cohort of studies: whether each covariate means the same in all."""
    tables = {study: own.patients.clinical for study, own in cohort.studies()}
    for name, declared in covariates.items() if tables else ():
        cells = {study: covariate_cells(own, declared) for study, own in tables.items()}
        if lacking := [study for study, own in cells.items() if not any(own)]:
            yield f"The covariate {name} is missing throughout the studies {listing(lacking, 50)}."
        having = [study for study in cells if study not in lacking]
        if declared.type == "categorical":
            levels = {k: {label_key(cell): cell for cell in cells[k] if cell} for k in having}
            yield from _check_levels(name, levels)
        elif having:
            numbers = {study: covariate_numbers(tables[study], declared) for study in having}
            yield from _check_units(name, {k: float(np.nanmedian(v)) for k, v in numbers.items()})


def group_scale_warnings(cohort: Cohort, column: str | None) -> Iterator[str]:
    """Of a single table, whose groups are to be left out in turn."""
    block, clinical = cohort.patients.expression, cohort.patients.clinical
    if not (column and block.genes and clinical.has(column)) or block.studies:
        return
    values = block.values[:, evenly_spaced(len(block.genes), GENES_TO_COMPARE)]
    groups = {
        group: moments(values[rows])[:2]
        for group, rows in rows_by_label(np.array(clinical.text(column))).items()
        if len(rows) >= PATIENTS_PER_KNOT and not is_missing(group)
    }
    for (one, (mean, sd)), (other, (other_mean, other_sd)) in combinations(groups.items(), 2):
        if not (both := (sd > 0) & (other_sd > 0)).any():
            continue
        distance = np.median(np.abs(mean - other_mean)[both] / np.maximum(sd, other_sd)[both])
        ratio = np.exp(np.abs(np.median(np.log(sd[both] / other_sd[both]))))
        if distance > FARTHEST_MEANS or ratio > WIDEST_RATIO:
            yield (
                f"The groups of '{column}' are on different scales: between {one} and {other}, the"
                f" typical gene's means lie {distance:.1f} SDs apart, and its SDs differ"
                f" {ratio:.1f}-fold. One scaling and one baseline hazard do not suit them. Declare"
                " each group as a cohort, with `include`, and list those under `studies`."
            )
            return
