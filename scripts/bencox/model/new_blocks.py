"""Check that a block of features from elsewhere suits a model, and bring it onto its scale."""

from dataclasses import dataclass, replace

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.expression import Block
from bencox.inputs.genes import match_genes
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.limits import (
    FEWEST_TO_TELL_SPREAD,
    LEAST_SPREAD,
    BlockLimits,
    block_limits,
    scale_limit,
)
from bencox.model.patient_checks import failed_features, feature_warnings, profile_findings
from bencox.prepare.alterations import CODING_IN_WORDS, coding_of
from bencox.prepare.ranks import RankMap, learn_ranks
from bencox.prepare.scaling import Scaling, moments
from bencox.prepare.unusual_values import centre_and_spread
from bencox.prepare.usual_ranges import UsualProfile, usual_profile
from bencox.settings.cohorts import EXPRESSION

FEWEST_TO_STANDARDISE = 30
FEWEST_TO_TELL_CODING = 30  # values


@dataclass(frozen=True)
class AlignedBlock:
    block: Block  # the model's features, in its order
    absent: Array  # a mask of those that nobody has
    warnings: list[str]
    patient_warnings: list[list[str]]


def feature_table(model: Model, name: str) -> tuple[Scaling, Array]:
    """The scaling of all the model's features in a block, and their absolute coefficients."""
    position = {gene: index for index, gene in enumerate(model.features(name))}
    mean, sd, weight = np.zeros((3, len(position)))
    ranks, coding = None, None
    for part in model.components:
        if not (scaling := part.predictors.blocks.get(name)):
            continue
        at = [position[gene] for gene in scaling.genes]
        mean[at], sd[at], coding = scaling.mean, scaling.sd, scaling.coding
        if own := scaling.ranks:
            ranks = ranks or RankMap(*np.zeros((2, len(mean), own.values.shape[1]), np.float32))
            ranks.values[at], ranks.scores[at] = own.values, own.scores
        weight[at] += np.abs(part.mean[part.predictors.block_terms[name]])
    if model.blocks[name] == "mutation":  # per SD, so that they compare with the genes'
        weight *= np.sqrt(mean * (1 - mean))
    return Scaling(list(position), mean, sd, ranks, model.blocks[name], coding), weight


def usual_profiles(model: Model, patients: Patients) -> dict[str, UsualProfile]:
    """Of each continuous block, among the patients who gave the model its scale."""
    found = {}
    for name in (name for name, kind in model.blocks.items() if kind == "continuous"):
        scaling, _ = feature_table(model, name)
        if usual := usual_profile(scaling.columns_of(patients.blocks[name]), scaling):
            found[name] = usual
    return found


def _scale_mismatch(z: Array, limits: BlockLimits) -> str | None:
    """Why these z-scores cannot be on the training scale, if so. The limits allow for chance."""
    findings = profile_findings(z, limits)
    if (wild := np.array(findings, bool)).mean() > 0.5:
        return (
            f"in {wild.sum():,} of {len(z):,} profiles, and in the first of those"
            f" {findings[wild.argmax()]}"
        )
    z = z[~wild]  # they are flagged one by one, and must not speak for the rest
    known = z[~np.isnan(z)]
    typical = float(np.median(np.abs(known)))
    if typical > scale_limit(*z.shape) or (
        known.size >= FEWEST_TO_TELL_SPREAD and typical < LEAST_SPREAD
    ):
        return (
            f"the typical value lies {typical:.2g} training SDs from its gene's training mean,"
            " where 0.7 is usual"
        )
    if len(z) >= FEWEST_TO_STANDARDISE:
        mean, sd, missing = moments(z)
        shift, spread = (
            float(np.median(np.abs(values[missing < len(z) - 1]))) for values in (mean, sd)
        )
        if shift > 1 or not 0.5 < spread < 2:
            return (
                f"the typical gene's mean is {shift:.2g} training SDs off, and its SD is"
                f" {spread:.2g} times the training's"
            )
    return None


def _onto_training_scale(
    values: Array, scaling: Scaling, limits: BlockLimits, standardise: str | None, origin: str
) -> tuple[Array, list[str]]:
    if standardise == "cohort":
        if len(values) < FEWEST_TO_STANDARDISE:
            raise BencoxError(
                f"{origin} has {len(values)} patients, too few to standardise within: that needs"
                f" {FEWEST_TO_STANDARDISE}. Score them together with more patients measured the"
                " same way."
            )
        mean, sd, _ = moments(values)
        if scaling.ranks:  # each value becomes the training value of the same rank
            matched, varying = np.full_like(values, np.nan), np.flatnonzero(sd > 0)
            scores = learn_ranks(values[:, varying]).apply(values[:, varying])
            matched[:, varying] = scaling.ranks.take(varying).invert(scores)
            return matched, []
        z = (values - mean) / np.where(sd > 0, sd, np.nan)
        return (z * scaling.sd + scaling.mean).astype(np.float32), []
    if not (reason := _scale_mismatch((values - scaling.mean) / scaling.sd, limits)):
        return values, []
    finding = f"{origin} is on another scale than the training data: {reason}."
    if standardise != "model":
        raise BencoxError(
            f"{finding} Set `standardise` to cohort, to z-score each gene within these patients, "
            "or to model, to use the training means and SDs all the same. To score a few patients"
            " of another platform, give --reference."
        )
    return values, [finding]


def _coding_warnings(
    name: str, values: Array, scaling: Scaling, standardise: str | None, origin: str
) -> list[str]:
    """Two copies, read as the call 2, would make every normal gene an amplified one."""
    found = coding_of(values)
    certain = found == "ratios" or (~np.isnan(values)).sum() >= FEWEST_TO_TELL_CODING
    if not (found and scaling.coding and certain) or found == scaling.coding:
        return []
    finding = (
        f"{origin} seems to give {name} as {CODING_IN_WORDS[found]}, where the training data had"
        f" {CODING_IN_WORDS[scaling.coding]}."
    )
    if standardise != "model":
        raise BencoxError(
            f"{finding} Give it as in training, or set `standardise` to model if it is already."
        )
    return [finding]


def with_unlisted_genes(model: Model, name: str, block: Block) -> Block:
    """A gene with no row in a list of mutations is wild type in everyone who was sequenced."""
    if not block.absent_is_zero:
        return block
    scaling, _ = feature_table(model, name)
    unlisted = np.array([at is None for at in match_genes(scaling.genes, block.genes)])
    values = scaling.columns_of(block)
    values[np.ix_(~block.lacking, unlisted)] = 0
    return replace(block, genes=scaling.genes, values=values)


def _lacking(model: Model, block: Block, values: Array, scaling: Scaling) -> Array:
    """A mask of the features that only --allow-missing-genes excuses. `values` are those of the
    patients who have the block."""
    if scaling.kind != "continuous" or not len(values):  # an empty cell is a gene not sequenced
        return np.array([at is None for at in match_genes(scaling.genes, block.genes)])
    # A model that was trained with imputed values takes those, but no wholly absent gene.
    imputes = model.settings.get("filter", {}).get("missing") == "impute"
    return np.asarray(np.isnan(values).all(axis=0) if imputes else np.isnan(values).any(axis=0))


def align_block(
    model: Model,
    name: str,
    block: Block,
    scaling: Scaling,
    weight: Array,
    standardise: str | None,
    allow_missing: bool,
) -> AlignedBlock:
    """`weight` is each feature's share of the model's. Mutations and copy number keep their own
    units, whatever `standardise` says."""
    block = with_unlisted_genes(model, name, block)
    origin, values = block.origin, scaling.columns_of(block)
    nouns = "genes" if name == EXPRESSION else f"features in {name}"
    measured = np.flatnonzero(~np.isnan(values).all(axis=1))
    rows = measured if len(measured) < len(values) else slice(None)  # a slice makes no copy
    excused = allow_missing or block.gaps_allowed
    if not excused and (lacking := _lacking(model, block, values[rows], scaling)).any():
        names = [scaling.genes[i].name for i in np.flatnonzero(lacking)]
        raise BencoxError(
            f"{origin} lacks values for {len(names):,} of the model's {len(weight):,} {nouns}:"
            f" {listing(names, 50)}. Add them, or pass --allow-missing-genes to use their training"
            " means."
        )
    among_themselves = standardise == "cohort" and scaling.kind == "continuous"
    limits, warnings = block_limits(model, name, scaling, among_themselves), []
    if among_themselves:  # their own SDs would hide a wild value
        limits["centre"], limits["spread"] = centre_and_spread(values)
    if (failed := failed_features(values[rows], limits)).any():
        finding = (
            f"{origin} has one value for every patient in {failed.sum():,} of the model's {nouns},"
            f" as if the measurement had failed:"
            f" {listing(scaling.genes[i].name for i in np.flatnonzero(failed))}."
        )
        if not allow_missing:
            fix = "make them NaN" if block.gaps_allowed else "pass --allow-missing-genes"
            raise BencoxError(f"{finding} Correct them, or {fix} to use their training means.")
        values[:, failed], warnings = np.nan, [finding]
    flags = feature_warnings(name, values, scaling, limits)
    if scaling.kind == "copy_number":
        warnings += _coding_warnings(name, values, scaling, standardise, origin)
    elif scaling.kind == "continuous" and len(measured):
        where = origin if name == EXPRESSION else f"The block {name} of {origin}"
        values[rows], notes = _onto_training_scale(
            values[rows], scaling, limits, standardise, where
        )
        warnings += notes
    unknown = np.isnan(values[rows])
    if (absent := np.asarray(unknown.all(axis=0))).any():
        warnings.append(
            f"{origin} lacks {absent.sum():,} of the {len(weight):,} {nouns} of model {model.name},"
            f" with {weight[absent].sum():.0%} of its weight. They are held at their training"
            " means."
        )
    if scattered := int(unknown[:, ~absent].sum()):
        within = "" if name == EXPRESSION else f" in {name}"
        warnings.append(
            f"{origin} has {scattered:,} missing values{within}, which are held at their training"
            " means."
        )
    return AlignedBlock(replace(block, genes=scaling.genes, values=values), absent, warnings, flags)
