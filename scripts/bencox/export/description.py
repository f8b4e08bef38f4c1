"""A model as plain data, which the R script and the calculator embed and the CSV prints.

It is made from the model as the current format stores it, and holds no more than such a file.
Parts refer to each other by position, from 0, and never by a name that a user chose.
"""

import math
from itertools import product
from typing import TypedDict

import numpy as np

from bencox import __version__
from bencox.arrays import Array, last_day_reached
from bencox.errors import counted
from bencox.export.invented import DESCRIBED, distances, invented_patients, mean_risks
from bencox.inputs.expression import term_name
from bencox.labels import label_key
from bencox.model.baseline import AnyBaseline, Baseline
from bencox.model.fitted import FORMAT, Component, Model
from bencox.model.limits import (
    BlockLimits,
    CovariateLimits,
    block_limits,
    covariate_limits,
    gap_weights,
    why_no_intervals,
)
from bencox.model.new_blocks import feature_table
from bencox.model.old_formats import migrated
from bencox.model.risk import MOST_STEPS_OF_A_POSTERIOR, MOST_STEPS_OF_AN_ESTIMATE, step_ends
from bencox.model.studies import for_new_study
from bencox.prepare.covariates import Covariate
from bencox.prepare.imputation_rule import Rule
from bencox.survival.round_times import follow_up_in_words

RESEARCH_ONLY = "For research only. It is not a medical device, and must not guide anyone's care."


class Variable(TypedDict):
    """A covariate or a stratum. Its terms are (basis - centre) / scale, where the basis is an
    indicator of each level but the first, or the transformed number, or its spline."""

    name: str
    column: str  # its heading in the training file
    levels: list[str]  # the reference comes first; empty if it is numeric
    level_keys: list[str]  # `label_key` of each
    missing_keys: list[str]  # and of the codes that were declared to mean missing
    transform: str  # its name, for messages
    logged: bool  # whether the basis is log(value + shift)
    shift: float
    knots: list[float]
    fill: float  # the training median, or the position of the commonest level
    centre: list[float]
    scale: list[float]
    unit: str
    limits: CovariateLimits | None  # of a number


class Features(TypedDict):
    """One block. A term is (value - mean) / sd or, if there are ranks, the broken line through
    them, which is flat beyond its ends. A missing value gives 0."""

    name: str
    kind: str  # continuous, mutation or copy_number
    coding: str | None  # of copy number: calls, copies or ratios
    features: list[str]
    terms: list[str]  # as tables name them: TP53, or mutations:TP53
    patterns: list[str]  # of its columns in the training table, such as *_mut
    mean: Array
    sd: Array
    rank_values: Array | None  # features x knots
    rank_scores: Array | None
    weight: Array  # each feature's share of the model's absolute coefficients
    gap_weight: Array  # and of its block, which decides whether a patient gets an interval
    limits: BlockLimits
    limits_within: BlockLimits  # for patients who are standardised within their cohort


class Product(TypedDict):
    """An interaction: each term of `first` times each of `second`, which varies fastest, less
    `centre`. A categorical variable takes part with its indicators uncentred."""

    first: int
    second: int
    centre: list[float]


class Imputation(TypedDict):
    """Scores are `intercept` plus, for each of `inputs`, that variable's inputs times its
    `weights`. See prepare/imputation_rule.py."""

    variable: int
    levels: list[int]
    intercept: list[float]
    inputs: list[int]
    weights: list[Array]  # for each of `inputs`: its inputs x scores


class Hazard(TypedDict):
    """Of a stratum. Over the span that ends at time[i], draw d gains exp(log_hazard[i, d]). After
    the share u of that span, it has gained expm1(tilt * u) / expm1(tilt) of that."""

    stratum: int  # the positions of its levels, read as the digits of one number
    name: str
    follow_up: str  # in words
    early_day: float  # before it, an interval's lower limit is 0
    last_day: float  # the latest at which a risk is given
    time: Array  # spans; days
    log_hazard: Array  # spans x draws
    tilt: Array  # spans x draws


class Cause(TypedDict):
    """One Cox model. Its terms run through `features`, `covariates` and `interactions`."""

    cause: str
    terms: list[str]
    features: list[list[int]]  # for each block, the positions of those that it uses
    blocks: list[int]  # those that it uses, in the order of its terms
    covariates: list[int]
    interactions: list[Product]
    strata: list[int]
    imputation: list[Imputation]  # a variable that has none gets its `fill`
    mean: Array  # the coefficients of the risk score
    cut_days: list[float]  # a cut belongs to the period that it ends
    draws: Array  # periods x draws x terms
    baselines: list[Hazard]  # a stratum that has none gets no risks


class Steps(TypedDict):
    """Competing causes are integrated over the steps that end at these days, and then over what
    is left up to the time that is asked for. See model/risk.py."""

    strata: list[int]  # one for each cause
    ends: Array


class Groups(TypedDict):
    """A value above k of the cuts is in group k + 1. See model/risk_groups.py."""

    cause: str  # "all", or one of the competing causes
    of: str  # risk_score, given_score (the only variable's own value) or risk (its mean)
    cuts: list[float]
    years: float | None  # of the risk


class Description(TypedDict):
    name: str
    version: str  # of bencox
    posterior: bool  # without one there is a single draw, and no intervals
    no_intervals: str  # why a posterior gives nobody one; usually empty
    converged: bool | None
    cautions: list[str]  # sentences that every export shows
    follow_up: str  # in words
    usual_years: list[float]  # the times of its risks, unless others are asked for
    id: str  # the heading of the training file's ids
    transform: str  # of the expression block, before scaling: none, log2 or log_cpm
    counted_genes: int  # for log_cpm, how many made up a sample's total
    needs_a_scale: bool  # as a model of several studies does, from the patients that it scores
    takes_missing_genes: bool  # whether scattered gaps need no --allow-missing-genes
    is_score: bool  # the only variable is an existing score, which may not be missing
    variables: list[Variable]
    blocks: list[Features]
    causes: list[Cause]
    steps: list[Steps]  # empty with one cause
    risk_groups: list[Groups]  # for the causes that have any
    grouped_by: "Description | None"  # the model whose values they cut, if it is not this one


def _variable(item: Covariate) -> Variable:
    return Variable(
        name=item.name,
        column=item.declared.column,
        levels=item.levels,
        level_keys=list(map(label_key, item.levels)),
        missing_keys=list(map(label_key, item.declared.missing or [])),
        transform=item.declared.transform,
        logged=item.transform.logged,
        shift=item.transform.shift,
        knots=item.knots,
        fill=item.levels.index(item.fill) if item.levels else item.fill,
        centre=item.centre,
        scale=item.scale,
        unit=item.declared.unit or "",
        limits=None if item.levels else covariate_limits(item),
    )


def _blocks(model: Model) -> list[Features]:
    tables = {name: feature_table(model, name) for name in model.blocks}
    total = sum(weight.sum() for _, weight in tables.values()) or 1
    readings = model.training.get("reading", {}).get("blocks", {})
    return [
        Features(
            name=name,
            kind=scaling.kind,
            coding=scaling.coding,
            features=[gene.name for gene in scaling.genes],
            terms=[term_name(name, gene.name) for gene in scaling.genes],
            patterns=readings.get(name, {}).get("columns", []),
            mean=scaling.mean,
            sd=scaling.sd,
            rank_values=scaling.ranks.values if scaling.ranks else None,
            rank_scores=scaling.ranks.scores if scaling.ranks else None,
            weight=weight / total,
            gap_weight=gap_weights(model, name),
            limits=block_limits(model, name, scaling),
            limits_within=block_limits(model, name, scaling, within=True),
        )
        for name, (scaling, weight) in tables.items()
    ]


def _imputation(name: str, rule: Rule, position: dict[str, int]) -> Imputation:
    return Imputation(
        variable=position[name],
        levels=rule["levels"],
        intercept=rule["intercept"],
        inputs=[position[other] for other in rule["weights"]],
        weights=[np.array(weights) for weights in rule["weights"].values()],
    )


def _hazard(part: Component, stratum: int, baseline: AnyBaseline) -> Hazard:
    assert isinstance(baseline, Baseline), "steps would give patients away"
    return Hazard(
        stratum=stratum,
        name=part.predictors.stratum_name(stratum),
        follow_up=follow_up_in_words(baseline.follow_up),
        early_day=baseline.early_day,
        last_day=float(last_day_reached(baseline.follow_up)),
        time=baseline.time,
        log_hazard=baseline.log_hazard,
        tilt=baseline.tilt,
    )


def _cause(model: Model, part: Component) -> Cause:
    predictors = part.predictors
    position = {item.name: index for index, item in enumerate(model.covariates)}
    features = []
    for name in model.blocks:
        among_all = {gene: index for index, gene in enumerate(model.features(name))}
        used = predictors.blocks[name].genes if name in predictors.blocks else []
        features.append([among_all[gene] for gene in used])
    return Cause(
        cause=part.cause,
        terms=predictors.terms,
        features=features,
        blocks=list(map(list(model.blocks).index, predictors.blocks)),
        covariates=[position[item.name] for item in predictors.covariates],
        interactions=[
            Product(
                first=position[own.first.name], second=position[own.second.name], centre=own.centre
            )
            for own in predictors.interactions
        ],
        strata=[position[item.name] for item in predictors.strata],
        imputation=[_imputation(*named, position) for named in predictors.imputation.items()],
        mean=part.mean,
        cut_days=part.cut_days.tolist(),
        draws=part.draws_by_period,
        baselines=[_hazard(part, *numbered) for numbered in part.baselines.items()],
    )


def _can_go_together(parts: list[Component], strata: tuple[int, ...]) -> bool:
    """Whether one patient can be in these strata, one for each cause."""
    level_of: dict[str, int] = {}
    for part, number in zip(parts, strata, strict=True):
        if part.predictors.imputation:  # its rule may fill a gap unlike another cause's
            continue
        for item in reversed(part.predictors.strata):
            number, level = divmod(number, len(item.levels))
            if level_of.setdefault(item.name, level) != level:
                return False
    return True


def _steps(model: Model) -> list[Steps]:
    """For every combination of strata in which each cause had events."""
    parts, found = model.components, []
    if len(parts) == 1:
        return []
    most = MOST_STEPS_OF_A_POSTERIOR if model.has_posterior else MOST_STEPS_OF_AN_ESTIMATE
    cuts = np.concatenate([part.cut_days for part in parts])
    for strata in product(*(part.baselines for part in parts)):
        if not _can_go_together(parts, strata):
            continue
        baselines = [part.baselines[own] for part, own in zip(parts, strata, strict=True)]
        found.append(Steps(strata=list(strata), ends=np.union1d(step_ends(baselines, most), cuts)))
    return found


def cautions(model: Model) -> list[str]:
    """What the reader of any export must know."""
    notes = list(model.warnings)
    if (origin := model.origin) and origin["recalibrate"] != "none":
        changed = "baseline" if origin["recalibrate"] == "baseline" else "baseline and slope"
        notes.append(
            f"Model {model.name} is the model {origin['name']}, which was fitted to"
            f" {counted(origin['training_patients'], 'patient')}, with its {changed} estimated"
            f" again on {origin['patients']:,}. The patients and events counted here are those."
        )
    if study := model.training.get("study"):
        notes.append(
            f"Model {model.name} was fitted to several studies, and here has the effects and the"
            f" baseline of {study}. The patients and events counted here are that study's."
        )
    if model.platform:
        notes.append(
            f"Model {model.name} takes its scale from {model.platform['patients']:,} reference"
            " patients, and so is only for values that are measured and normalised as theirs were."
        )
    if model.needs_a_scale:
        ranked = any(
            own.ranks for part in model.components for own in part.predictors.blocks.values()
        )
        notes.append(
            f"Model {model.name} is of several studies, and takes each continuous feature as its"
            f" {'rank-normal score' if ranked else 'z-score'} within the patient's own study. To"
            " score one patient from values as measured, export it with --reference or --study."
        )
    if model.converged is False:
        notes.insert(
            0, f"Model {model.name} did not converge, so its risks and intervals may be wrong."
        )
    return notes


def rewriting_note(loaded: Model, rewritten: Model) -> list[str]:
    if loaded.format == FORMAT:
        return []
    patients, years = invented_patients(loaded), loaded.usual_years
    old, new = (mean_risks(own, patients, years) for own in (loaded, rewritten))
    found = distances(old, new, years)
    return [
        f"The model file has format {loaded.format}, whose baselines give training patients away,"
        " so they are pooled here. Risks match those of the file that `bencox export --to bencox`"
        " writes."
        " They differ from the original's by up to"
        f" {max((own.largest for own in found), default=math.nan):.2g} on {DESCRIBED}; the limits"
        " of intervals can differ by more."
    ]


def describe(loaded: Model) -> Description:
    """A model of an older format is first rewritten, as by `--to bencox`."""
    model = migrated(for_new_study(loaded))
    training = model.training
    return Description(
        name=model.name,
        version=__version__,
        posterior=model.has_posterior,
        no_intervals=why_no_intervals(model),
        converged=model.converged,
        cautions=cautions(loaded) + rewriting_note(loaded, model),
        follow_up=follow_up_in_words(model.follow_up_days),
        usual_years=model.usual_years,
        id=training["id"],
        transform=training["transform"],
        counted_genes=training.get("reading", {}).get("counted_genes", 0),
        needs_a_scale=loaded.needs_a_scale,
        takes_missing_genes=model.settings.get("filter", {}).get("missing") == "impute",
        is_score=model.settings.get("method") == "score",
        variables=list(map(_variable, model.covariates)),
        blocks=_blocks(model),
        causes=[_cause(model, part) for part in model.components],
        steps=_steps(model),
        risk_groups=[
            Groups(cause=cause, of=own.of, cuts=own.cuts, years=own.years)
            for cause, own in model.risk_groups.items()
            if own.cuts
        ],
        grouped_by=describe(model.grouped_by) if model.grouped_by else None,
    )
