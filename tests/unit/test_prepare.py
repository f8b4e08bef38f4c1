"""Splits and the gene filter."""

import numpy as np
import pytest

from bencox.errors import BencoxError
from bencox.inputs.patients import Patients
from bencox.prepare.gene_filter import filter_genes
from bencox.prepare.split import fold_numbers, holdout, make_split
from bencox.settings.analyses import FilterSettings
from bencox.settings.resolved import SplitPlan
from helpers import read, table_cohort

DEFAULTS = {"variance_quantile": 0, "patients": "all", "missing": "drop"}
TRAIN = np.arange(150) < 100


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_seeded_and_stratified(seed):
    event = np.random.default_rng(seed).random(198) < 0.3
    test, folds = holdout(event, 0.2, seed), fold_numbers(event, 5, seed)
    assert test.sum() == 40
    assert abs(event[test].sum() - 40 * event.mean()) <= 0.5
    assert np.array_equal(test, holdout(event, 0.2, seed)) and not np.array_equal(
        test, holdout(event, 0.2, seed + 1)
    )
    assert np.ptp(np.bincount(folds)[1:]) <= 1 and np.ptp(np.bincount(folds, event)[1:]) <= 1
    assert not np.array_equal(folds, fold_numbers(event, 5, seed, repeat=2))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("001,train\n002,valid", "line 3.*'valid' is neither"),
        ("1,train\n2,test", "Its ids are '1', '2'"),
    ],
)
def test_a_faulty_split_file(table_file, tmp_path, rows, message):
    (tmp_path / "split.csv").write_text("patient_id,set\n" + rows)
    with pytest.raises(BencoxError, match=message):
        make_split(read(table_cohort(table_file)), SplitPlan(file=str(tmp_path / "split.csv")))


def filtered(expression, settings):
    found = filter_genes(
        Patients.of_expression(expression, None), TRAIN, FilterSettings(**settings)
    )
    return found.blocks["expression"], found


@pytest.fixture
def expression(table_file):
    return read(table_cohort(table_file)).patients.expression


def test_scaling_uses_the_training_patients_alone(expression):
    z = filtered(expression, DEFAULTS)[0].standardise(expression)
    np.testing.assert_allclose(
        z,
        (expression.values - expression.values[:100].mean(axis=0))
        / expression.values[:100].std(axis=0, ddof=1),
        atol=1e-5,
    )


@pytest.mark.parametrize(("settings", "count"), [({"variance_quantile": 0.25}, 9), ({"top": 4}, 4)])
def test_the_most_variable_genes_are_kept(expression, settings, count):
    scaling, record = filtered(expression, DEFAULTS | settings)
    assert set(scaling.genes) == {
        expression.genes[j] for j in np.argsort(expression.values.var(axis=0))[-count:]
    }
    assert record.counts["genes_low_variance"] == 12 - count


@pytest.mark.parametrize(
    ("settings", "dropped", "imputed"),
    [({}, 2, 0), ({"patients": "train"}, 1, 1), ({"missing": "impute"}, 0, 2)],
)
def test_missing_and_constant_genes(expression, settings, dropped, imputed):
    expression.values[0, 0] = expression.values[149, 1] = np.nan
    expression.values[:100, 2] = 7.3
    scaling, record = filtered(expression, DEFAULTS | settings)
    assert [
        record.counts[key] for key in ("genes_missing_values", "values_imputed", "genes_constant")
    ] == [dropped, imputed, 1]
    assert (scaling.standardise(expression) == 0).sum() == imputed


def test_filtering_z_scores_is_warned_of(expression):
    assert filtered(expression, DEFAULTS | {"top": 5})[1].warnings == []
    expression.values[:] -= expression.values.mean(axis=0)
    expression.values[:] /= expression.values.std(axis=0)
    assert "already standardised" in filtered(expression, DEFAULTS | {"top": 5})[1].warnings[0]
