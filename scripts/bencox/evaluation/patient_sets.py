"""The sets of patients on which models are judged, and who counts in each figure."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.errors import counted, listing
from bencox.evaluation.metrics import METRICS, OF_EACH_STUDY, OF_ONE_COHORT, Sample
from bencox.evaluation.observation import follow_up
from bencox.evaluation.prediction_table import (
    NO_LEVEL,
    PredictionTable,
    Repeats,
    cohort_rows,
    level_members,
)
from bencox.evaluation.predictions import OUT_OF_FOLD_VARIANCE, Predictions
from bencox.evaluation.undefined import measure
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.resolved import OUT_OF_FOLD, TEST
from bencox.survival.followup import FollowUp

# A model that knows nothing of more patients than this is not compared with another on them.
MOST_UNINFORMED = 0.1
Key = tuple[str, str]  # a model and a cause


class Place(NamedTuple):
    dataset: str
    scheme: str = ""
    fold: str = ""
    subgroup: str = ""
    level: str = ""
    study: str = ""


class Figure(NamedTuple):
    """One metric of one model, in those who count: a mask of repeats x patients, as bytes."""

    key: Key
    metric: str
    counted: bytes


class Comparison(NamedTuple):
    model: Figure
    reference: Figure
    note: str


@dataclass(frozen=True)
class PatientSet:
    """A metric is averaged over the repeats. The bootstrap draws patients, who bring all their
    predictions with them, so that more repeats do not pass for more patients."""

    place: Place
    models: Repeats
    metrics: Sequence[str] = OF_ONE_COHORT
    variance_factor: float = 1
    size: int = 0  # of a subgroup, with the patients who have no prediction
    reference: Key | None = None  # by default, each model is compared with all those before it

    @property
    def dependent(self) -> bool:
        """Whether these patients helped to predict each other."""
        return self.variance_factor > 1

    @cached_property
    def ids(self) -> Array:
        """Out of fold they are sorted, so that neither folds nor models decide who is drawn."""
        ids = np.concatenate([part["patient_id"] for own in self.models.values() for part in own])
        distinct, first = np.unique(ids, return_index=True)
        return distinct if self.place.dataset == OUT_OF_FOLD else ids[np.sort(first)]

    @cached_property
    def _aligned(self) -> dict[Key, list[tuple[int, Array, Predictions]]]:
        """Each repeat's number from 0, its patients' positions in `ids`, and its predictions."""
        position, found = {name: k for k, name in enumerate(self.ids)}, {}
        for key, parts in self.models.items():
            rows = [np.array([position[name] for name in own["patient_id"]], int) for own in parts]
            found[key] = [
                (own.about.get("repeat", 1) - 1, np.sort(at), own.take(np.argsort(at)))
                for at, own in zip(rows, parts, strict=True)
            ]
        return found

    def _blank(self) -> Array:
        repeats = 1 + max(repeat for own in self._aligned.values() for repeat, *_ in own)
        return np.zeros((repeats, len(self.ids)), bool)

    def _counted(self, key: Key, metric: str) -> Array:
        """A fold whose model lacks a risk that the metric needs is left out, unless all are."""
        predicted, usable = self._blank(), self._blank()
        for repeat, rows, part in self._aligned[key]:
            fold = part.columns.get("fold", np.zeros(len(rows)))
            predicted[repeat, rows] = True
            usable[repeat, rows] = ~np.isin(fold, fold[METRICS[metric].lacks(part)])
        return usable if usable.any() else predicted

    def _uninformed(self, key: Key) -> tuple[Array, str]:
        """Whom any other model would beat this one on by default, and that in words."""
        mask, groups = self._blank(), []
        for repeat, rows, part in self._aligned[key]:
            blind = part.columns.get("uninformed", np.zeros(len(rows), bool))
            fold = part.columns.get("fold", np.zeros(len(rows), int))
            whole = np.setdiff1d(fold, fold[~blind])
            mask[repeat, rows] = blind if blind.mean() > MOST_UNINFORMED else np.isin(fold, whole)
            if self.place.scheme == "leave_group_out":
                groups = [part.about["folds"][number] for number in whole]
        if not mask.any():
            return mask, ""
        where = f" (all of {listing(groups)} among them)" if groups else ""
        return mask, (
            f"this leaves out {counted(mask.any(axis=0).sum(), 'patient')}{where}, for whom model"
            f" {key[0]} has only imputed values"
        )

    @cached_property
    def figures(self) -> list[Figure]:
        return [
            Figure(key, name, self._counted(key, name).tobytes())
            for key, (part, *_) in self.models.items()
            for name in self.metrics
            if METRICS[name].applies_to(part)
        ]

    def _mask(self, figure: Figure) -> Array:
        return np.frombuffer(figure.counted, bool).reshape(-1, len(self.ids))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Both models are measured in the same patients."""
        figures = {(own.key, own.metric): own for own in self.figures}
        uninformed, found = {key: self._uninformed(key) for key in self.models}, []
        for earlier, later in itertools.combinations(self.models, 2):
            if earlier[1] != later[1] or self.reference not in (None, earlier) or self.place.fold:
                continue
            (ours, why), (theirs, why_else) = uninformed[later], uninformed[earlier]
            for name in self.metrics:
                if (later, name) in figures and METRICS[name].resampled:
                    pair = figures[later, name], figures[earlier, name]
                    shared = (self._mask(pair[0]) & self._mask(pair[1]) & ~ours & ~theirs).tobytes()
                    model, reference = (own._replace(counted=shared) for own in pair)
                    found.append(Comparison(model, reference, why_else or why))
        return found

    def parts(self, figure: Figure) -> Iterator[tuple[Array, Predictions]]:
        """For each repeat, those who count: their positions in `ids`, and their predictions."""
        mask = self._mask(figure)
        for repeat, rows, part in self._aligned[figure.key]:
            if (inside := mask[repeat, rows]).any():
                yield rows[inside], part if inside.all() else part.take(np.flatnonzero(inside))

    def measure(self, counts: Array | None = None) -> dict[Figure, Array]:
        """Every figure, as `undefined.measure` gives it, for each row of `counts`: how often each
        patient is drawn. Without them, of the patients as they are."""
        compared = (own for pair in self.comparisons for own in pair[:2])
        wanted = sorted({*self.figures, *compared}, key=lambda own: (own.counted, own.key[::-1]))
        found, followups = {}, dict[tuple[str, bytes], FollowUp]()
        for ((_, cause), _), group in itertools.groupby(wanted, lambda own: (own.key, own.counted)):
            figures = [own for own in group if counts is None or METRICS[own.metric].resampled]
            samples = []
            for rows, part in self.parts(figures[0]) if figures else ():
                if (whose := (cause, rows.tobytes())) not in followups:
                    followups[whose] = follow_up(part, None if counts is None else counts[:, rows])
                samples.append(Sample(part, followups[whose]))
            for own in figures:
                values = [measure(sample, METRICS[own.metric]) for sample in samples]
                nobody = np.full((2, 1 if counts is None else len(counts)), np.nan)
                found[own] = np.mean(values, axis=0) if values else nobody
        return found


def _by_model(parts: Sequence[Predictions]) -> Repeats:
    return {(own.about["model"], own.about["cause"]): [own] for own in parts}


def _subgroups(
    repeats: Repeats, scheme: str, cohort: Cohort, name: str, declared: CovariateSettings
) -> Iterator[PatientSet]:
    levels, lacking = level_members(cohort.patients.clinical, declared)
    metrics = [key for key, own in METRICS.items() if own.in_subgroups]
    if cohort.patients.study is not None:  # only these compare patients within their own study
        metrics = [key for key in metrics if METRICS[key].aspect == "ranking"]
    for level, members in (levels | {NO_LEVEL: lacking}).items():
        within: Repeats = {}
        for key, parts in repeats.items():
            for part in parts:
                if len(rows := np.flatnonzero(members[cohort_rows(cohort, part)])):
                    within.setdefault(key, []).append(part.take(rows))
        if within:
            # Only the pairs of patients that lie within the level count twice.
            factor = 1 + (OUT_OF_FOLD_VARIANCE - 1) * members.mean()
            place = Place(OUT_OF_FOLD, scheme, subgroup=name, level=level)
            yield PatientSet(place, within, metrics, factor, int(members.sum()))


def _folds(table: PredictionTable, scheme: str, repeats: Repeats) -> Iterator[PatientSet]:
    yield PatientSet(Place(OUT_OF_FOLD, scheme), repeats, variance_factor=OUT_OF_FOLD_VARIANCE)
    for fold in table.folds[scheme]:
        if parts := [own for own in table.in_folds(scheme) if own.about["folds"] == [fold]]:
            yield PatientSet(Place(OUT_OF_FOLD, scheme, fold), _by_model(parts))


def _studies(table: PredictionTable, scheme: str) -> Iterator[PatientSet]:
    """A study that is left out whole had no part in its own model, like an external cohort."""
    factor = 1 if scheme == "leave_group_out" else OUT_OF_FOLD_VARIANCE
    for study, own in table.by_study(scheme).items():
        place = Place(OUT_OF_FOLD, scheme, study=study)
        yield PatientSet(place, own.repeats(scheme), OF_EACH_STUDY, factor)


def patient_sets(
    table: PredictionTable,
    cohort: Cohort | None = None,
    subgroups: Mapping[str, CovariateSettings] | None = None,
) -> Iterator[PatientSet]:
    """Each dataset, each scheme's folds together and apart, and each level of a subgroup. Studies
    are only ever judged apart; and so, too, are several external cohorts, for their summary."""
    datasets = list(dict.fromkeys(own.about["dataset"] for own in table.held_out()))
    for dataset in datasets:
        yield PatientSet(Place(dataset), models := _by_model(table.held_out(dataset)))
        if dataset != TEST and len(set(datasets) - {TEST}) > 1:
            yield PatientSet(Place(dataset, study=dataset), models, OF_EACH_STUDY)
    for position, scheme in enumerate(table.folds):
        if not (repeats := table.repeats(scheme)):
            continue
        yield from _studies(table, scheme) if table.studies else _folds(table, scheme, repeats)
        if cohort and subgroups and not position:
            for name, declared in subgroups.items():
                yield from _subgroups(repeats, scheme, cohort, name, declared)
