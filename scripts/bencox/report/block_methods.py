"""What the methods say of each block: its source, filter and scaling, and who lacks it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

import pandas as pd

from bencox.errors import counted, joined
from bencox.export.formula import TRANSFORMS
from bencox.model.fitted import Model
from bencox.prepare.gene_filter import USUAL_QUANTILE
from bencox.report.blocks import fitted_blocks
from bencox.settings.cohorts import ALL, EXPRESSION, BlockSettings, CohortSettings
from bencox.settings.resolved import Resolved

CONTENTS = {
    "mutation": "alterations, each present or absent,",  # they may be a karyotype's, not a gene's
    "copy_number": "copy number",
    "continuous": "measurements",
}


def _scaling(resolved: Resolved, models: Sequence[Model], block: str) -> str:
    """As the fitted models have it."""
    where = "within each study" if resolved.studies else "in the training patients"
    ways = {
        True: "turned into normal scores of their ranks",
        False: "standardised by their means and SDs",
    }
    ranked = {
        bool(part.predictors.blocks[block].ranks)
        for model in models
        for part in model.components
        if block in part.predictors.blocks and not model.origin
    }
    if len(ranked) == 1:
        return f"{ways[ranked.pop()]} {where}"
    return f"{ways[False]} {where} or, where a model's description says so, {ways[True]}"


def _continuous_steps(resolved: Resolved, dropped: float) -> list[str]:
    """`dropped` is how many features went for their low variance."""
    settings = resolved.settings.filter
    steps = ["dropped if constant or incomplete"]
    if settings.missing != "drop":
        steps = ["dropped if constant, imputed by their training mean where missing"]
    quantile = USUAL_QUANTILE if settings.variance_quantile is None else settings.variance_quantile
    # Under a `top`, the default quantile decides nothing that the limit does not.
    if quantile and dropped and (settings.variance_quantile or not settings.top):
        among = "all" if settings.patients == "all" else "the training"
        spread = (
            "their mean rank by variance" if resolved.studies else f"variance in {among} patients"
        )
        steps.append(f"dropped if below the {quantile:g} quantile of {spread}")
    if settings.top:
        steps.append(f"limited to the {settings.top} most variable")
    return steps


def measuring_steps(cohort: CohortSettings) -> list[str]:
    steps = ["taken as the mean of the probes that measure only them"] if cohort.probes else []
    if cohort.transform != "none":
        steps.append(f"transformed as {TRANSFORMS[cohort.transform]}")
    return steps


def _genes(resolved: Resolved, counts: Mapping[str, float], scaling: str) -> str:
    settings, cohort = resolved.settings.filter, resolved.cohort
    steps = measuring_steps(cohort)
    for study in resolved.studies:
        own = measuring_steps(resolved.cohorts[study])
        steps += [f"{step} in {resolved.labels.study(study)}" for step in own]
    if settings.expressed_above is not None and settings.expressed_in:
        steps.append(
            f"dropped unless at least {settings.expressed_above:g} in {settings.expressed_in:.0%}"
            " of the patients"
        )
    steps += _continuous_steps(resolved, counts["genes_low_variance"])
    source = "that were measured"
    if cohort.gene_list and not resolved.studies:
        source = f"of the list {PurePath(cohort.gene_list).name}"
    return (
        f"The candidates were the {counts['genes_raw']:,.0f} genes {source}. Genes were"
        f" {joined([*steps, scaling])}; {counts['genes_kept']:,.0f} of {counts['genes_raw']:,.0f}"
        " remained."
    )


def _source(block: BlockSettings) -> str:
    if block.profile:
        return f"the study's profile {block.profile}"
    if block.file:
        return f"the file {PurePath(block.file).name}"
    return f"the table's columns {joined(block.columns or [])}"


def _alteration_steps(block: BlockSettings, are_calls: bool) -> list[str]:
    altered, rest, unit = "altered", "unaltered", "per unit of copy number"
    if block.kind == "mutation":
        altered, rest, unit = "mutant", "wild type", "of mutant against wild type"
    rule = "dropped if constant"
    if are_calls:
        rule = (
            f"kept if {altered} in at least {counted(block.min_patients, 'training patient')} and"
            f" {rest} in as many"
        )
    return [
        rule,
        "imputed by their training mean where missing",
        f"centred without scaling, so that hazard ratios are {unit}",
    ]


def describe_candidates(
    resolved: Resolved, counts: Mapping[str, float], features: pd.DataFrame, models: Sequence[Model]
) -> Iterator[str]:
    """Those that some model was fitted on. `features` is tables/features.tsv."""
    declared, used = resolved.cohorts[resolved.settings.cohort].blocks, fitted_blocks(resolved)
    labels = resolved.labels
    if EXPRESSION in used:
        yield _genes(resolved, counts, _scaling(resolved, models, EXPRESSION))
    for name in (name for name in declared if name in used):
        block = declared[name]
        source = "the studies that had it" if resolved.studies else _source(block)
        if block.kind == "continuous":
            steps = _continuous_steps(resolved, counts[f"{name}:features_low_variance"])
            steps.append(_scaling(resolved, models, name))
        else:
            altered = features.loc[features["block"] == name, "patients_altered"]
            steps = _alteration_steps(block, are_calls=bool(altered.notna().any()))
        yield (
            f"The block “{labels.block(name)}” held {CONTENTS[block.kind]} from {source}."
            f" Its features were {joined(steps)}; {counts[f'{name}:features_kept']:,.0f} of"
            f" {counts[f'{name}:features_raw']:,.0f} remained."
        )
        if block.sequenced == ALL and not resolved.studies:
            yield "Every patient counted as sequenced, so one without a row there was wild type."
    plans = [plan for plan in resolved.models.values() if plan.method.develops]
    if names := list(dict.fromkeys(name for plan in plans for name in plan.variables)):
        words = joined([labels.covariate(own, False) for own in names])
        yield f"The clinical variables were {words}."


def describe_lacking_blocks(resolved: Resolved, counts: Mapping[str, float]) -> Iterator[str]:
    used = [name for name in resolved.cohort.blocks if name in fitted_blocks(resolved)]
    lacking = {
        resolved.labels.block(name, False): counts[f"{name}:patients_lacking"] for name in used
    }
    if found := [f"{count:,.0f} without {name}" for name, count in lacking.items() if count]:
        yield (
            f"Patients who lacked a whole block ({joined(found)}) stayed in the cohort with its"
            " training means, so that it neither raised nor lowered their risk score."
        )
