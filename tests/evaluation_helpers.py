"""Predictions through the one evaluation path, as the workflow's jobs take them."""

import numpy as np

from bencox.evaluation.apply import labelled_as
from bencox.evaluation.bootstrap import bootstrap_shard, joined_shards
from bencox.evaluation.evaluate import evaluate
from bencox.evaluation.metrics import METRICS, Sample
from bencox.evaluation.observation import follow_up
from bencox.evaluation.patient_sets import patient_sets
from bencox.evaluation.prediction_table import PredictionTable
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.undefined import measure
from bencox.evaluation.views import performance_tables, scheme_tables
from bencox.settings.resolved import OUT_OF_FOLD

CROSS_VALIDATION = "cross_validation"


def weighted_metrics(part, counts):
    """Each resampled metric, with a value for each row of `counts`."""
    sample = Sample(part, follow_up(part, counts))
    metrics = {name: own for name, own in METRICS.items() if own.applies_to(part)}
    return {name: measure(sample, own)[0] for name, own in metrics.items() if not own.is_test}


def estimates(part):
    sample = Sample(part, follow_up(part))
    metrics = {name: own for name, own in METRICS.items() if own.applies_to(part)}
    return {name: float(measure(sample, own)[0, 0]) for name, own in metrics.items()}


def identified(part):
    """Patients without ids are numbered."""
    ids = np.array([f"{row:06}" for row in range(len(part["status"]))])
    return Predictions(part.about, {"patient_id": ids} | part.columns)


def results_of(sets, replicates, shards=1):
    sets = list(sets)
    each = (bootstrap_shard(sets, 1, replicates, k + 1, shards) for k in range(shards))
    return evaluate(sets, joined_shards(each))


def held_out_tables(models, replicates=200, shards=1):
    """performance and comparisons."""
    sets = patient_sets(PredictionTable([identified(part) for part in models]))
    return performance_tables(results_of(sets, replicates, shards))


def in_folds(part, fold):
    """By name, the patients who share a value of `fold`."""
    return {f"fold{k}": [identified(part).take(np.flatnonzero(fold == k))] for k in np.unique(fold)}


def table_of_folds(*repeats, scheme=CROSS_VALIDATION):
    """Each repeat holds, by a fold's name, the predictions of the models that could be fitted."""
    parts, names = [], []
    for repeat, folds in enumerate(repeats, 1):
        for name, own in folds.items():
            names.append(name if repeat == 1 else f"{name} of repeat {repeat}")
            place = {"scheme": scheme, "repeat": repeat, "folds": names[-1:]}
            parts += labelled_as(own, dataset=OUT_OF_FOLD, **place)
    return PredictionTable(parts, {scheme: names})


def fold_tables(table, replicates=100):
    """Of its only scheme: the pooled metrics, their comparisons, and each fold's own."""
    (scheme,) = table.folds
    return scheme_tables(results_of(patient_sets(table), replicates), table, scheme)
