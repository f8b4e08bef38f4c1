"""What the estimator is given, checked and put into the library's terms."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bencox.arrays import DAYS_PER_YEAR, Array, rows_by_label
from bencox.cohort.cohort import Cohort
from bencox.cohort.times import in_unit
from bencox.errors import BencoxError, BencoxWarning, ConfigError, InputError, counted, listing
from bencox.inputs.columns import Columns
from bencox.inputs.numbers import LARGEST
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.new_patients import align
from bencox.model.patient_checks import (
    block_warnings,
    name_flagged,
    number_findings,
)
from bencox.model.scoring import SCALED_WITHIN
from bencox.model.studies import for_new_study, for_patients_of
from bencox.prepare.split import make_split
from bencox.settings.cohorts import EXPRESSION, CovariateSettings
from bencox.settings.models import MOST_PERIODS
from bencox.settings.resolved import SplitPlan

RARE_SHARE = 0.2  # of the patients


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, BencoxWarning, stacklevel=3)


@contextmanager
def as_input_errors() -> Iterator[None]:
    """scikit-learn expects a ValueError. A config's keys are the estimator's arguments."""
    try:
        yield
    except ConfigError as error:
        place = [] if error.path[:1] == ["analyses"] else error.path
        where = f"BenCox, {'.'.join(place)}" if place else "BenCox"
        raise InputError(f"{where}: {error.problem}") from None
    except BencoxError as error:
        raise InputError(str(error)) from None


def period_years(periods: ArrayLike | None, days_per_unit: float | None) -> list[float]:
    given = in_unit([] if periods is None else periods, days_per_unit, "periods")
    if len(given) >= MOST_PERIODS or not (np.diff(given, prepend=0.0) > 0).all():
        raise InputError(
            f"BenCox: periods must list up to {MOST_PERIODS - 1} positive times at which a period"
            f" ends, in the unit of y and in ascending order, not {periods!r}."
        )
    days = given * (days_per_unit or 1)
    years = days / DAYS_PER_YEAR
    # An event at the very end of a period must not be rounded into the next.
    return np.where(years * DAYS_PER_YEAR < days, np.nextafter(years, np.inf), years).tolist()


def complete_cases(cohort: Cohort, plan: SplitPlan) -> Cohort:
    labels = make_split(cohort, plan)
    if left_out := int((labels != "train").sum()):
        cohort.record["warnings"].append(
            f"{counted(left_out, 'patient')} left out, for a missing covariate."
        )
    return cohort.take(np.flatnonzero(labels == "train"))


def _with_rare_values(
    model: Model, clinical: Columns, categories: Mapping[str, set[str]], in_fold: bool
) -> dict[str, CovariateSettings]:
    """The covariates, declared so as to admit what a fold's training patients lacked by chance: a
    rare level, or a rare third value. One that many patients have is another coding.

    Outside a fold a new level may be a misspelling, unless it was among training's `categories`.
    """
    declared, most = {}, RARE_SHARE * len(clinical.rows)
    for item in model.covariates:
        own, cells = item.declared, np.array(clinical.text(item.declared.column))
        unseen = cells[item.codes(clinical) == -2].tolist() if item.levels else []
        expected = in_fold or set(unseen) <= categories.get(own.column, set())
        if expected and 0 < len(unseen) <= most:
            levels = listing(dict.fromkeys(unseen))
            warn([f"X: no training patient has {levels} as {item.name}, so it counts as missing."])
            declared[item.name] = own.model_copy(update={"missing": (own.missing or []) + unseen})
        elif in_fold and item.two_valued and len(number_findings(item, clinical)[0]) <= most:
            declared[item.name] = own.model_copy(update={"range": (-LARGEST, LARGEST)})
    return declared


class NewPatients(NamedTuple):
    """Those of one study, with the model as it applies to them."""

    rows: Array  # of X
    model: Model
    patients: Patients
    flags: list[list[str]]  # for each, what looks wrong


def new_patients(
    model: Model,
    given: Patients,
    study: Array | None,
    standardise: str | None,
    categories: Mapping[str, set[str]],
    in_fold: bool,
) -> Iterator[NewPatients]:
    """Checked as `bencox predict` checks them."""
    declared = _with_rare_values(
        model, given.clinical, categories, in_fold or standardise == "model"
    )
    if study is None and model.needs_a_scale and not standardise:
        warn([SCALED_WITHIN.format("X, which comes with no `study`,", "pass each row's `study`")])
    for name, rows in (rows_by_label(study) or {"": np.arange(len(given.ids))}).items():
        own, patients, scale = for_new_study(model), given.take(rows), standardise
        as_they_are = standardise == "model" and name not in (model.studies or ())
        if (name or model.studies) and not as_they_are:
            whose = replace(patients.expression, origin=f"X's study '{name}'" if name else "X")
            named = replace(patients, blocks=patients.blocks | {EXPRESSION: whose})
            own = for_patients_of(model, name, named)
            scale = None if standardise == "cohort" else standardise
        aligned = align(own, patients, scale, False, declared)
        patients, flags = aligned.patients, aligned.patient_warnings
        warn(name_flagged(patients.ids, flags, "X") + block_warnings(own, patients)[1])
        warn(aligned.warnings + own.platform_warnings)
        yield NewPatients(rows, own, patients, flags)
