"""Single values so far from the other patients' that they are probably mistakes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bencox.arrays import Array, chunks
from bencox.inputs.expression import Block, term_name
from bencox.inputs.patients import Patients
from bencox.prepare.covariates import Covariate, covariate_numbers
from bencox.prepare.scaling import Scaling

# In SDs of the central 95% of patients. Real expression has long tails: METABRIC's reach 47.
GENE_LIMIT, COVARIATE_LIMIT = 50, 20
MOST_NAMED = 5


class UnusualValue(NamedTuple):
    patient_id: str
    term: str
    value: float
    distance: float  # in SDs


def centre_and_spread(values: Array) -> tuple[Array, Array]:
    """Of each term (patients x terms): its median, and the SD of the central 95% around that.

    The plain SD would hide a wild value, since it grows with it. A term that is constant in that
    share, such as a rare mutation, gets an infinite spread.
    """
    known = ~np.isnan(values)
    centre, spread = np.zeros((2, values.shape[1]))
    columns = np.flatnonzero(known.sum(axis=0) > 2)
    complete = known[:, columns].all()
    median, quantile = (np.median, np.quantile) if complete else (np.nanmedian, np.nanquantile)
    centre[columns] = median(values[:, columns], axis=0)
    away = np.abs(values[:, columns] - centre[columns])
    central = away <= quantile(away, 0.95, axis=0, method="lower")
    spread[columns] = np.sqrt((away**2).mean(axis=0, where=central))
    return centre, np.where(spread > 0, spread, np.inf)


def distances_from_the_rest(values: Array) -> Array:
    """How far each value (patients x terms) is from its median, in `centre_and_spread`'s SDs.

    A code that many patients have would enter the central 95%, and hide itself. So a term's lowest
    and highest values take no part in it, unless one of them is the usual value.
    """
    ends = (values == np.fmin.reduce(values)) | (values == np.fmax.reduce(values))
    repeated = (ends.mean(axis=0) > 0.04) & (ends.sum(axis=0) > 2) & (ends.mean(axis=0) < 0.5)
    centre, spread = centre_and_spread(np.where(ends & repeated, np.nan, values))
    return np.nan_to_num(np.abs(values - centre) / spread)


def _in_block(name: str, block: Block, scaling: Scaling) -> Iterator[UnusualValue]:
    if scaling.kind != "continuous":  # an alteration is far from the rest by its nature
        return
    if block.studies:  # each has a scale of its own
        for rows in block.studies.values():
            yield from _in_block(name, replace(block.take(rows), study=None), scaling)
        return
    values = scaling.columns_of(block)
    for columns in chunks(values.shape[1], len(values)):
        own, genes = values[:, columns], scaling.genes[columns]
        distance = distances_from_the_rest(own)
        for i, j in np.argwhere(distance > GENE_LIMIT):
            term = term_name(name, genes[j].name)
            yield UnusualValue(block.ids[i], term, float(own[i, j]), distance[i, j])


def unusual_values(
    patients: Patients, blocks: Mapping[str, Scaling], covariates: Sequence[Covariate]
) -> list[UnusualValue]:
    """Among these features and covariates, the farthest first."""
    found = [
        cell for name, own in blocks.items() for cell in _in_block(name, patients.blocks[name], own)
    ]
    for item in covariates:
        if item.levels:
            continue
        numbers = covariate_numbers(patients.clinical, item.declared)
        term = np.where(np.isnan(numbers), np.nan, item.basis(patients.clinical)[:, 0])
        distance = distances_from_the_rest(term[:, None])[:, 0]
        found += [
            UnusualValue(patients.ids[i], item.name, numbers[i], distance[i])
            for i in np.flatnonzero(distance > COVARIATE_LIMIT)
        ]
    return sorted(found, key=lambda cell: -cell.distance)


def describe_unusual(cells: Sequence[UnusualValue], origin: str) -> list[str]:
    """A warning for the terminal. It names patients, so it goes into no report or model file."""
    if not cells:
        return []
    named = "; ".join(
        f"patient '{cell.patient_id}', {cell.term} = {cell.value:g} ({cell.distance:,.0f} SDs out)"
        for cell in cells[:MOST_NAMED]
    )
    rest = f"; and {len(cells) - MOST_NAMED:,} more" if len(cells) > MOST_NAMED else ""
    return [
        f"{origin} has values far from all the other patients', which can distort a model:"
        f" {named}{rest}. Correct any mistakes. If a gene's values are real, use models with"
        " `scaling: robust`, such as ben_auto, which they cannot distort."
    ]
