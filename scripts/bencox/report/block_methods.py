"""What the methods say of each block: its source, filter and scaling, and who lacks it."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath

import pandas as pd

from bencox.errors import counted, joined
from bencox.export.formula import TRANSFORMS
from bencox.prepare.gene_filter import USUAL_QUANTILE
from bencox.report.blocks import fitted_blocks
from bencox.settings.cohorts import ALL, EXPRESSION, BlockSettings
from bencox.settings.resolved import Resolved

CONTENTS = {
    "mutation": "alterations, each present or absent,",  # they may be a karyotype's, not a gene's
    "copy_number": "copy number",
    "continuous": "measurements",
}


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
    scale = "within each study" if resolved.studies else "by their training means and SDs"
    return [*steps, f"standardised {scale}"]


def _genes(resolved: Resolved, counts: Mapping[str, float]) -> str:
    settings, steps = resolved.settings.filter, []
    if any(resolved.cohorts[own].probes for own in (resolved.settings.cohort, *resolved.studies)):
        steps.append("taken, on an array, as the mean of the probes that measure only them")
    if (transform := resolved.cohorts[resolved.settings.cohort].transform) != "none":
        steps.append(f"transformed as {TRANSFORMS[transform]}")
    for study in resolved.studies:
        if (transform := resolved.cohorts[study].transform) != "none":
            steps.append(
                f"transformed as {TRANSFORMS[transform]} in {resolved.labels.study(study)}"
            )
    if settings.expressed_above is not None and settings.expressed_in:
        steps.append(
            f"dropped unless at least {settings.expressed_above:g} in {settings.expressed_in:.0%}"
            " of the patients"
        )
    steps += _continuous_steps(resolved, counts["genes_low_variance"])
    return (
        f"Genes were {joined(steps)}; {counts['genes_kept']:,.0f} of"
        f" {counts['genes_raw']:,.0f} remained."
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


def describe_blocks(
    resolved: Resolved, counts: Mapping[str, float], features: pd.DataFrame
) -> Iterator[str]:
    """Those that some model was fitted on. `features` is tables/features.tsv."""
    declared, used = resolved.cohorts[resolved.settings.cohort].blocks, fitted_blocks(resolved)
    labels = resolved.labels
    if EXPRESSION in used:
        yield _genes(resolved, counts)
    for name in (name for name in declared if name in used):
        block = declared[name]
        source = "the studies that had it" if resolved.studies else _source(block)
        if block.kind == "continuous":
            steps = _continuous_steps(resolved, counts[f"{name}:features_low_variance"])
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
    lacking = {name: counts[f"{name}:patients_lacking"] for name in declared if name in used}
    found = [f"{n:,.0f} without {labels.block(name, False)}" for name, n in lacking.items() if n]
    if found:
        yield (
            f"Patients who lacked a whole block ({joined(found)}) stayed in the cohort with its"
            " training means, so that it neither raised nor lowered their risk score."
        )
