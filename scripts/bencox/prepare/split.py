"""Who trains and who is held out. A split labels each patient train or test or, if they
are left out, unused (by a split file) or incomplete (for a missing covariate or score)."""

import math

import numpy as np

from bencox.arrays import Array, stream
from bencox.cohort.cohort import FEWEST_PATIENTS, Cohort
from bencox.errors import BencoxError, CannotFit, counted, listing
from bencox.files import unescape_formula
from bencox.inputs.columns import read_columns
from bencox.inputs.formats import open_table
from bencox.inputs.patients import natural_order
from bencox.inputs.sample_ids import IdIndex
from bencox.labels import is_missing, label_key
from bencox.prepare.covariates import covariate_cells, under_either_name
from bencox.settings.resolved import SplitPlan

MOST_GROUPS = 50
INCOMPLETE, UNLISTED = "incomplete", "unused"


def holdout(event: Array, test_fraction: float, seed: int) -> Array:
    """A mask of test patients, with the cohort's share of events."""
    size = math.ceil(round(test_fraction * len(event), 6))
    events, random = round(size * event.mean()), stream(seed, "holdout")
    test = np.zeros(len(event), bool)
    for members, count in ((event, events), (~event, size - events)):
        test[random.permutation(np.flatnonzero(members))[:count]] = True
    return test


def fold_numbers(
    event: Array, folds: int, seed: int, repeat: int = 1, study: Array | None = None
) -> Array:
    """Each patient's fold, from 1. Events are dealt out first, study by study, so every fold gets
    its share."""
    shuffled = stream(seed, "folds", repeat).permutation(len(event))
    keys = [~event[shuffled], *([] if study is None else [study[shuffled]])]
    numbers = np.empty(len(event), int)
    numbers[shuffled[np.lexsort(keys)]] = np.arange(len(event)) % folds + 1
    return numbers


def group_labels(cohort: Cohort, column: str) -> list[str]:
    if studies := cohort.record.get("studies"):
        return list(studies)
    clinical = cohort.patients.clinical
    spelling = {
        label_key(cell): cell for cell in reversed(clinical.text(column)) if not is_missing(cell)
    }
    if not 2 <= len(spelling) <= MOST_GROUPS:
        raise BencoxError(
            f"{clinical.origin}, column '{column}' has {len(spelling)} groups, and leaving one out "
            f"needs 2 to {MOST_GROUPS}. Change cross_validation.group."
        )
    return sorted(spelling.values(), key=natural_order)


def _from_file(cohort: Cohort, path: str) -> Array:
    with open_table(path, ["patient_id", "set"]) as table:
        ids, columns, _ = read_columns(table, "patient_id")
    sets = [label_key(cell) for cell in columns.text("set")]
    for row, value in enumerate(sets):
        if value not in ("train", "test"):
            raise BencoxError(
                f"{columns.place(row, 'set')}: '{value}' is neither train nor test. Correct it."
            )
    rows = map(IdIndex(list(map(unescape_formula, ids))).row_of, cohort.patients.ids)
    labels = np.array([UNLISTED if row is None else sets[row] for row in rows])
    if not {"train", "test"} <= set(labels):
        raise BencoxError(
            f"{path} must put some of the cohort's patients ({listing(cohort.patients.ids, 3)}) in "
            f"each of train and test. Its ids are {listing(ids, 3)}."
        )
    return labels


def _complete_cases(cohort: Cohort, plan: SplitPlan) -> Array:
    """A mask of the patients who have every covariate and score that the plan needs."""
    clinical, complete, gaps = cohort.patients.clinical, np.ones(len(cohort), bool), {}
    for name, declared in under_either_name(plan.complete, clinical).items():
        known = np.array(list(map(bool, covariate_cells(clinical, declared))))
        complete, gaps[name] = complete & known, int((~known).sum())
    events = cohort.outcome.event[complete].sum()
    if not complete.all() and (complete.sum() < FEWEST_PATIENTS or events < 2):
        worst = max(gaps, key=gaps.__getitem__)
        raise BencoxError(
            f"{clinical.origin}: the complete cases are {counted(complete.sum(), 'patient')} with"
            f" {counted(events, 'event')}, too few to fit. '{worst}' is missing most often, for"
            f" {gaps[worst]:,}. Drop it from the models or, if it is a covariate, impute it with"
            " `missing_covariates: multiple`."
        )
    return complete


def _in_group(cohort: Cohort, column: str, number: int, complete: Array) -> Array:
    """A mask of the complete cases. Groups are numbered in the whole cohort."""
    clinical, group = cohort.patients.clinical, group_labels(cohort, column)[number - 1]
    members = np.array([label_key(cell) == label_key(group) for cell in clinical.text(column)])
    if cohort.patients.study is not None:
        members = cohort.patients.study == group
    if not members[complete].any():
        fix = "List the other groups under the cohort's `include`"
        fix = fix if cohort.patients.study is None else "Take it off the list of `studies`"
        raise BencoxError(
            f"{clinical.origin}, column '{column}': everyone in the group '{group}' lacks a"
            " covariate or score, or is not in the split file, so there is nobody to test on."
            f" {fix}, or impute covariates with `missing_covariates: multiple`."
        )
    return members[complete]


def _held_out(cohort: Cohort, plan: SplitPlan, complete: Array) -> Array:
    """A mask of the complete cases."""
    event = cohort.outcome.event[complete]
    if plan.test_fraction:
        return holdout(event, plan.test_fraction, plan.seed)
    if plan.folds:
        if plan.folds > len(event):
            raise BencoxError(
                f"{len(event)} patients cannot make {plan.folds} folds. Use fewer folds."
            )
        study = None if cohort.patients.study is None else cohort.patients.study[complete]
        return fold_numbers(event, plan.folds, plan.seed, plan.repeat, study) == plan.fold
    if plan.column:
        return _in_group(cohort, plan.column, plan.group, complete)
    return np.zeros(len(event), bool)


def make_split(cohort: Cohort, plan: SplitPlan) -> Array:
    """Each patient's label."""
    complete, labels = _complete_cases(cohort, plan), np.full(len(cohort), INCOMPLETE)
    if file := plan.file or plan.listed:
        labels[complete] = _from_file(cohort.take(np.flatnonzero(complete)), file)
    if not plan.file:
        members = complete & (labels != UNLISTED)
        labels[members] = np.where(_held_out(cohort, plan, members), "test", "train")
    events = cohort.outcome.event[labels == "train"].sum()
    if events < 2 and plan.test_fraction != 1:
        raise CannotFit(
            f"the split leaves {counted(events, 'event')} to train on. Hold out fewer patients."
        )
    return labels


def fold_plans(cohort: Cohort, plan: SplitPlan) -> list[tuple[str, SplitPlan]]:
    """Each fold of each repeat, or each group, under its name."""
    if plan.column:
        groups = enumerate(group_labels(cohort, plan.column), 1)
        return [(name, plan.only(SplitPlan, group=number)) for number, name in groups]
    return [
        (f"repeat{repeat}_fold{fold}", plan.only(SplitPlan, repeat=repeat, fold=fold))
        for repeat in range(1, plan.repeats + 1)
        for fold in range(1, plan.folds + 1)
    ]


def analysed(labels: Array) -> Array:
    """A mask of the patients whom a split does not leave out."""
    return np.isin(labels, ["train", "test"])


def part_of(cohort: Cohort, labels: Array, part: str) -> Cohort:
    """The train or the test patients."""
    return cohort.take(np.flatnonzero(labels == part))


def training_part(cohort: Cohort, labels: Array) -> Cohort:
    """Those who train. Where all are tested, a saved model is brought to all of them."""
    return part_of(cohort, labels, "train" if "train" in labels else "test")
