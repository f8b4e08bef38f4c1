"""Which genes, and which features of the other blocks, enter the models."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bencox.arrays import Array
from bencox.errors import CannotFit, counted, listing
from bencox.inputs.expression import Block
from bencox.inputs.patients import Patients
from bencox.prepare.alterations import FEWEST_TO_AVERAGE, coding_of, count_calls, shareable_centres
from bencox.prepare.ranks import PATIENTS_PER_KNOT
from bencox.prepare.scaling import Scaling, has_block, measured_features, moments
from bencox.settings.analyses import FilterSettings
from bencox.settings.cohorts import EXPRESSION

# By default, the least variable tenth goes. A panel's features were each chosen for a reason.
USUAL_QUANTILE, FEWEST_TO_FILTER = 0.1, 1000


@dataclass(frozen=True)
class Filtered:
    """Each block's kept features with their scaling, and a record of the rest."""

    blocks: dict[str, Scaling]  # all of the cohort's, even those with nothing left
    counts: dict[str, int]  # of the expression block
    warnings: list[str]
    left_out: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by block and reason
    # Training patients, by block and feature, for mutations and copy-number calls.
    patients_altered: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class _FilteredBlock:
    scaling: Scaling
    left_out: dict[str, list[str]]
    warnings: list[str]
    imputed: int = 0
    patients_altered: dict[str, int] = field(default_factory=dict)


def _names(block: Block, mask: Array) -> list[str]:
    return [block.genes[i].name for i in np.flatnonzero(mask)]


def _are_z_scores(mean: Array, sd: Array) -> bool:
    """Roughly, as they are in a part of their cohort, or against its diploid samples."""
    return bool(len(sd) and np.median(np.abs(mean)) < 0.3 and 0.75 < np.median(sd) < 1.33)


def _most_variable(spread: Array, usable: Array, quantile: float, top: int | None) -> Array:
    """A mask of the features, as `usable` is."""
    kept = np.zeros(len(spread), bool)
    if usable.any():
        variance = spread[usable] ** 2
        wide = np.flatnonzero(usable)[variance >= np.quantile(variance, quantile)]
        kept[wide[np.argsort(-spread[wide], kind="stable")[:top]]] = True
    return kept


class _Screened(NamedTuple):
    scaling: Scaling  # of every feature
    spread: Array  # what the variance filter ranks by
    standardised: bool  # whether the values look like z-scores, whose variance says nothing
    incomplete: Array
    silent: Array
    constant: Array

    @property
    def usable(self) -> Array:
        return np.asarray(~self.incomplete & ~self.silent & ~self.constant)


def _screen(name: str, block: Block, train: Array, settings: FilterSettings) -> _Screened:
    mean, sd, missing = moments(block.values[train])
    spread = sd
    if settings.patients == "all":
        _, spread, missing = moments(block.values)
    incomplete = missing > 0 if settings.missing == "drop" else np.zeros(len(sd), bool)
    silent = np.zeros(len(sd), bool)
    if name == EXPRESSION and settings.expressed_above is not None:  # it is in expression's units
        seen = block.values if settings.patients == "all" else block.values[train]
        share = (seen >= settings.expressed_above).mean(axis=0)
        silent = ~incomplete & (share < settings.expressed_in)
    constant = ~incomplete & ~silent & (sd <= 1e-7 * np.abs(mean))
    usable = ~incomplete & ~constant & ~silent
    standardised = _are_z_scores(mean[usable], sd[usable])
    return _Screened(
        Scaling(block.genes, mean, sd), spread, standardised, incomplete, silent, constant
    )


def _screen_studies(name: str, block: Block, train: Array, settings: FilterSettings) -> _Screened:
    """A feature is usable if it is so in any study, and counts as the average in the others. Its
    spread is its mean rank by variance, since the studies' units differ."""
    count, each, by_study, ranks = len(block.genes), [], {}, []
    lacking = block.lacking
    for study, everyone in block.studies.items():
        rows = everyone[~lacking[everyone]]
        each.append(own := _screen(name, block.take(rows), train[rows], settings))
        values = block.values[rows[train[rows]]]
        usable = own.usable & measured_features(values, min(len(values), PATIENTS_PER_KNOT))
        mean, sd = np.where(usable, [own.scaling.mean, own.scaling.sd], np.nan)
        by_study[study] = Scaling(block.genes, mean, sd)
        ranks.append(rank := np.zeros(count))
        below = np.searchsorted(np.sort(own.spread[usable]), own.spread[usable])
        rank[usable] = 0.5 if own.standardised else (below + 0.5) / max(usable.sum(), 1)
    studies = np.count_nonzero(ranks, axis=0)
    incomplete = (studies == 0) & np.any([own.incomplete for own in each], axis=0)
    silent = (studies == 0) & ~incomplete & np.any([own.silent for own in each], axis=0)
    return _Screened(
        Scaling(block.genes, np.zeros(count), np.ones(count), by_study=by_study),
        np.sum(ranks, axis=0) / np.maximum(studies, 1),
        all(own.standardised for own in each),
        incomplete,
        silent,
        (studies == 0) & ~incomplete & ~silent,
    )


def _gaps(block: Block, scaling: Scaling) -> Array:
    """Each feature's missing values, apart from those of the studies that lack it altogether."""
    if not scaling.by_study:
        return np.asarray(np.isnan(block.values).sum(axis=0))
    each = ((block.take(rows), scaling.by_study[name]) for name, rows in block.studies.items())
    return np.sum([_gaps(part, own) * ~np.isnan(own.mean) for part, own in each], axis=0)


def _filter_continuous(
    name: str, block: Block, train: Array, settings: FilterSettings
) -> _FilteredBlock:
    found = (_screen_studies if block.studies else _screen)(name, block, train, settings)
    scaling, spread, standardised, incomplete, silent, constant = found
    usable = found.usable
    if (quantile := settings.variance_quantile) is None:
        quantile = 0 if standardised or usable.sum() < FEWEST_TO_FILTER else USUAL_QUANTILE
    kept = _most_variable(spread, usable, quantile, settings.top)

    left_out = {
        "missing_values": _names(block, incomplete),
        "barely_expressed": _names(block, silent),
        "constant": _names(block, constant),
        "low_variance": _names(block, usable & ~kept),
    }
    noun, subject = ("gene", "Genes") if name == EXPRESSION else ("feature", f"Features of {name}")
    warnings = [
        f"{subject} left out as {words} ({len(left_out[key]):,}): {listing(left_out[key])}."
        for key, words in (("missing_values", "incomplete"), ("constant", "constant in training"))
        if left_out[key]
    ]
    if imputed := int(_gaps(block, scaling)[kept].sum()):
        mean = "mean in their study" if block.studies else "training mean"
        warnings.append(f"{imputed:,} missing {name} values are replaced by their {noun}'s {mean}.")
    if left_out["low_variance"] and standardised:
        warnings.append(
            f"The {name} values are already standardised, so the variance filter drops {noun}s "
            "almost at random. Set filter.variance_quantile to 0 to keep them all."
        )
    elif left_out["low_variance"] and usable.sum() < FEWEST_TO_FILTER and not settings.top:
        names = left_out["low_variance"]
        warnings.append(f"{subject} left out for low variance ({len(names):,}): {listing(names)}.")
    return _FilteredBlock(scaling.take(np.flatnonzero(kept)), left_out, warnings, imputed)


def _filter_alterations(name: str, block: Block, train: Array) -> _FilteredBlock:
    """A gene that was not sequenced in some patients stays, and is judged on the others."""
    values, warnings, altered = block.values[train], [], {}
    centre, sd, _ = moments(values)
    coding = coding_of(values) if block.kind == "copy_number" else None
    if coding != "ratios":
        calls, fewest = count_calls(values, coding), max(block.min_patients, 1)
        rare = calls.altered < fewest
        kept = ~rare & (calls.others >= fewest)
        left_out = {
            "rarely_altered": _names(block, rare),
            "nearly_always_altered": _names(block, ~rare & ~kept),
        }
        centre = shareable_centres(centre, calls)
        altered = dict(zip((g.name for g in block.genes), calls.altered.tolist(), strict=True))
        if telling := _names(block, kept & (calls.others < FEWEST_TO_AVERAGE)):
            warnings.append(
                f"In {name}, fewer than {FEWEST_TO_AVERAGE} training patients differ from the rest"
                f" in {counted(len(telling), 'feature')}, whose hazard ratios can therefore hint at"
                " those patients' outcomes. Before you share a model or its report, raise"
                f" `min_patients` to {FEWEST_TO_AVERAGE}."
            )
    else:
        kept = sd > 1e-7 * np.abs(centre)
        left_out = {"constant": _names(block, ~kept)}
    if imputed := int(np.isnan(block.values).sum(axis=0)[kept].sum()):
        warnings.append(
            f"{imputed:,} missing {name} values are replaced by their feature's training mean."
        )
    scaling = Scaling(block.genes, centre, np.ones(len(centre)), kind=block.kind, coding=coding)
    return _FilteredBlock(scaling.take(np.flatnonzero(kept)), left_out, warnings, imputed, altered)


def _nothing_left(name: str, block: Block, left_out: dict[str, list[str]]) -> str:
    reasons = {reason: len(names) for reason, names in left_out.items()}
    if "rarely_altered" in reasons:
        return (
            f"no feature of {name} is left, since none is altered in at least"
            f" {block.min_patients} training patients and not in as many others. Lower the block's"
            " `min_patients`."
        )
    if block.kind != "continuous":
        return f"no feature of {name} is left, since all are constant. Check the data."
    return (
        f"no {'gene' if name == EXPRESSION else f'feature of {name}'} is left, since"
        f" {reasons['missing_values']} have missing values, {reasons['constant']} are constant and"
        f" {reasons['barely_expressed']} are barely expressed. Check the data; for missing values,"
        " set filter.missing to impute."
    )


def filter_genes(patients: Patients, train: Array, settings: FilterSettings) -> Filtered:
    """Filter every block, each on the patients who have it. `train` is a mask of the patients."""
    found, warnings = {}, []
    for name, block in patients.blocks.items():
        # A study that lacks the whole block still needs a scaling that says so.
        by_study = block.kind == "continuous" and block.study is not None
        rows = np.flatnonzero(has_block(patients, name) | by_study)
        if block.kind == "continuous":
            own = _filter_continuous(name, block.take(rows), train[rows], settings)
        else:
            own = _filter_alterations(name, block.take(rows), train[rows])
        found[name] = own
        warnings += own.warnings
        if own.scaling.genes:
            continue
        problem = f"{block.origin}: {_nothing_left(name, block, own.left_out)}"
        if len(patients.blocks) == 1:
            raise CannotFit(problem)
        if block.genes:  # only the models that have nothing else will fail
            warnings.append(problem)
    genes = found[EXPRESSION]
    counts = {f"genes_{reason}": len(names) for reason, names in genes.left_out.items()}
    return Filtered(
        {name: own.scaling for name, own in found.items()},
        counts | {"genes_kept": len(genes.scaling.genes), "values_imputed": genes.imputed},
        warnings,
        {name: own.left_out for name, own in found.items()},
        {name: own.patients_altered for name, own in found.items() if own.patients_altered},
    )


def unfiltered(patients: Patients) -> Filtered:
    """Every feature, for an analysis whose models were fitted elsewhere."""
    blocks = {
        name: Scaling(own.genes, *moments(own.values)[:2], kind=own.kind)
        for name, own in patients.blocks.items()
    }
    counts = {"genes_kept": len(patients.expression.genes)}
    return Filtered(blocks, counts, [], {name: {} for name in blocks})
