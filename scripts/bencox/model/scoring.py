"""Score a file of new patients: what `bencox predict` and `bencox.predict` do."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from bencox.arrays import DAYS_PER_YEAR
from bencox.cohort.times import risk_times
from bencox.errors import BencoxError, BencoxWarning, counted, listing
from bencox.files import PathLike
from bencox.inputs.expression import term_name
from bencox.inputs.tissue import Tissue, tissue_of_sample
from bencox.model.expression_reading import ReadingOptions, Source
from bencox.model.file import load_model
from bencox.model.fitted import Model
from bencox.model.given_score import given_score
from bencox.model.new_blocks import FEWEST_TO_STANDARDISE
from bencox.model.new_patients import Aligned, align
from bencox.model.patient_checks import block_warnings, name_flagged, time_warnings, warnings_column
from bencox.model.reading import read_new_patients
from bencox.model.risk import predict_risks
from bencox.model.risk_groups import assign_risk_groups, group_column
from bencox.model.studies import for_new_study, for_platform, for_study
from bencox.prepare.predictors import Predictors
from bencox.settings.cohorts import Transform, known_encoding, sample_pattern

Years = float | Sequence[float] | None
GIVE_A_SCALE = (
    "Give --reference FILE, with patients who were measured on the same platform; or --study NAME,"
    " if they belong to one of its training studies."
)
SCALED_WITHIN = (
    "{} is taken for one new study, and scaled within itself. If its patients are a selection, or"
    " come from several platforms, {}."
)


def chosen_model(
    model: Model,
    study: str | None,
    reference: Source | None,
    options: ReadingOptions,
    allow_missing_genes: bool,
) -> Model:
    """As --study and --reference ask. The reference is read as the patients are, but needs only
    the continuous features."""
    model = model if study is None else for_study(model, study)
    if reference is None:
        return model
    parts = [
        replace(part, predictors=Predictors(blocks, [], []))
        for part in model.components
        if (blocks := {k: v for k, v in part.predictors.blocks.items() if v.kind == "continuous"})
    ]
    if not parts:
        raise BencoxError(f"model {model.name} has no feature to scale. Leave out --reference.")
    own = replace(options, clinical=None, blocks=None, sample_sheet=None)
    patients, _ = read_new_patients(replace(model, components=parts), reference, own)
    moved = for_platform(model, patients, allow_missing_genes or bool(model.studies))
    transform = options.transform or model.training["transform"]
    return replace(moved, training=moved.training | {"transform": transform})


def load_patients(
    model: Model | PathLike,
    data: Source,
    *,
    standardise: str | None = None,
    allow_missing_genes: bool = False,
    study: str | None = None,
    reference: Source | None = None,
    **reading: Any,
) -> tuple[Model, Aligned]:
    options = ReadingOptions(**reading)
    for option, value, choices in (
        ("standardise", standardise, ("cohort", "model")),
        ("transform", options.transform, get_args(Transform)),
        ("orientation", options.orientation, ("genes_in_rows", "patients_in_rows")),
        ("decimal", options.decimal, (".", ",")),
    ):
        if value is not None and value not in choices:
            raise BencoxError(f"{option} must be one of {listing(choices)}, not '{value}'.")
    try:
        known_encoding(options.encoding or "utf-8")
        sample_pattern(options.expression_samples or "*")
    except ValueError as error:
        raise BencoxError(f"{error}.") from None
    model = model if isinstance(model, Model) else load_model(model)
    if reference is not None and standardise == "cohort":
        raise BencoxError(
            "--reference and --standardise cohort each give a scale. Leave out one of them."
        )
    model = chosen_model(model, study, reference, options, allow_missing_genes)
    patients, notes = read_new_patients(model, data, options, allow_missing_genes)
    if model.needs_a_scale and standardise != "model":
        if not standardise and len(patients.ids) < FEWEST_TO_STANDARDISE:
            raise BencoxError(
                f"{patients.expression.origin} has {counted(len(patients.ids), 'patient')}, and"
                f" model {model.name} takes its scale from {FEWEST_TO_STANDARDISE} or more."
                f" {GIVE_A_SCALE}"
            )
        notes += (
            []
            if standardise
            else [SCALED_WITHIN.format(patients.expression.origin, "give a --reference")]
        )
        model, standardise = for_platform(model, patients), None
    model = for_new_study(model)
    aligned = align(model, patients, standardise, allow_missing_genes)
    given_score(model, aligned.patients.clinical)  # refuses patients who lack it
    for sample, flags in zip(patients.ids, aligned.patient_warnings, strict=True):
        donor = patients.expression.donors.get(sample)
        tissue = tissue_of_sample(sample, donor)
        if model.blocks and not tissue.may_be_tumour:
            kind = "normal tissue" if tissue == Tissue.NORMAL else "a cell line or xenograft"
            flags.append(f"the sample is {kind}" if donor else f"the barcode is that of {kind}")
    if standardise == "cohort":
        rescaled = [name for name, kind in model.blocks.items() if kind == "continuous"]
        as_read = {name: patients.blocks[name] for name in rescaled}
        aligned = replace(aligned, before_standardising=as_read)
    return model, replace(aligned, warnings=notes + aligned.warnings)


def predict(
    model: Model | PathLike, data: Source, years: Years = None, **options: Any
) -> pd.DataFrame:
    """Risks of the patients in `data`, a file or data frame, at `years` after the start.

    By default those are 5 and 10, or the longest round time within the model's follow-up.

    Returns one row per patient, cause and time. `risk` is a probability from 0 to 1, and
    `risk_score` a log hazard ratio against the average training patient. `risk_group` counts from
    1 for the lowest risk, by the cut-points that the model stored in training. A format 1 file
    has none, so the column is then missing values.

    The options are `bencox predict`'s: clinical, blocks (a dict of a block's name to its file or
    data frame), id, study, reference, standardise, allow_missing_genes, transform, orientation,
    decimal, sheet, encoding, probes, sample_sheet, expression_column and expression_samples.
    Raises BencoxError and warns with BencoxWarning. See docs/predict.md.
    """
    return risk_table(*load_patients(model, data, **options), years)


def reading_notes(model: Model, aligned: Aligned) -> list[str]:
    """What to know of these patients and this model, whatever is computed from them."""
    patients = aligned.patients
    notes = [
        *block_warnings(model, patients)[1],
        *aligned.warnings,
        *name_flagged(patients.ids, aligned.patient_warnings, patients.expression.origin),
    ]
    notes += model.platform_warnings
    if model.converged is False:
        notes.append(
            f"Model {model.name} did not converge, so its risks and intervals may be wrong."
        )
    repeated = [
        term_name(name, feature)
        for name, block in patients.blocks.items()
        for feature in block.left_out.get("duplicate", [])
    ]
    if repeated:
        notes.append(f"Only the first of each repeated gene is used: {listing(repeated)}.")
    return notes


def risk_table(model: Model, aligned: Aligned, years: Years) -> pd.DataFrame:
    years = model.usual_years if years is None else years
    times, patients = risk_times(years, DAYS_PER_YEAR, "years"), aligned.patients
    days, row = times * DAYS_PER_YEAR, np.repeat(np.arange(len(patients.ids)), len(times))
    for note in time_warnings(model, patients.clinical, days)[1] + reading_notes(model, aligned):
        warnings.warn(note, BencoxWarning, stacklevel=3)

    flags = warnings_column(model, patients, aligned.patient_warnings, days)
    by_cause = predict_risks(model, patients, days, days)
    groups = assign_risk_groups(model, patients, (by_cause, days))
    tables = [
        pd.DataFrame(
            {
                "patient_id": np.array(patients.ids, dtype=object)[row],
                "cause": cause,
                "years": np.tile(times, len(patients.ids)),
                **risks.as_columns(),
                "missing_genes": aligned.missing_genes[row],
                "missing_weight": aligned.missing_weight[row],
                "imputed_covariates": aligned.imputed_covariates[row],
                "warnings": flags,
                "risk_group": group_column(groups[cause][row]),
            },
            index=row,
        )
        for cause, risks in by_cause.items()
    ]
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
