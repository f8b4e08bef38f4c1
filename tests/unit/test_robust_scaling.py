"""Rank scores: against exact ranks, in a model file, and for patients from elsewhere."""

import warnings

import numpy as np
import pytest
from scipy import special, stats

import bencox
from bencox.model.file import load_model, save_model
from bencox.prepare.ranks import learn_ranks
from helpers import HOSTILE, fit, simulated_table, table_cohort

FAIR_RIDGE = {"method": "ridge", "tune": "deviance", "scaling": "robust"}


@pytest.mark.parametrize("patients", [60, 200, 1500])
def test_scores_follow_the_normal_scores_of_the_ranks(patients):
    random = np.random.default_rng(patients)
    values = np.c_[random.normal(size=(patients, 5)), random.lognormal(0, 2, (patients, 5))]
    scores = learn_ranks(values).apply(values)
    exact = special.ndtri((stats.rankdata(values, axis=0) - 0.5) / patients)
    assert (scores * stats.zscore(exact, ddof=1)).sum(axis=0).min() / (patients - 1) > 0.96
    np.testing.assert_allclose(scores.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(scores.std(axis=0, ddof=1), 1, atol=1e-4)
    assert (np.diff(np.take_along_axis(scores, values.argsort(axis=0), 0), axis=0) >= 0).all()


def test_a_wild_training_value_changes_no_score():
    values = np.random.default_rng(0).normal(size=(100, 4))
    wild = np.where(values == values.max(axis=0), 14_000, values)
    np.testing.assert_array_equal(learn_ranks(wild).apply(wild), learn_ranks(values).apply(values))


@pytest.mark.parametrize("patients", [12, 25, 100, 400])
def test_no_knot_is_a_patients_value(patients):
    values = np.random.default_rng(0).lognormal(size=(patients, 30)).astype(np.float32)
    assert not (learn_ranks(values).values[None] == values[:, :, None]).any()


def test_zeros_and_gaps_give_finite_scores():
    values = np.random.default_rng(0).lognormal(size=(100, 3))
    values[:80, 0], values[:99, 1], values[::7, 2] = 0, 0, np.nan
    scores = learn_ranks(values).apply(values)
    np.testing.assert_array_equal(np.isfinite(scores), np.isfinite(values))
    np.testing.assert_allclose(np.nanstd(scores, axis=0, ddof=1), 1, atol=1e-4)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("robust"), simulated_table(300)
    table.to_csv(folder / "patients.csv", index=False)
    model, _ = fit(table_cohort(folder / "patients.csv"), FAIR_RIDGE)
    save_model(model, folder / "m.bencox")
    return model, load_model(folder / "m.bencox"), table


def scores(model, table, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bencox.BencoxWarning)
        return bencox.predict(model, table, years=5, **options)["risk_score"].to_numpy()


def test_one_new_patient_scores_as_among_all_and_the_file_keeps_the_ranks(trained):
    model, loaded, table = trained
    np.testing.assert_allclose(scores(loaded, table), scores(model, table), atol=1e-6)
    assert scores(loaded, table[7:8]) == pytest.approx(scores(model, table)[7], abs=1e-6)


def test_a_wild_new_value_counts_as_the_highest_and_is_flagged(trained):
    model, _, table = trained
    wild, highest = (table[:1].assign(**{HOSTILE[0]: v}) for v in (1e4, table[HOSTILE[0]].max()))
    assert scores(model, wild) == pytest.approx(scores(model, highest))
    with pytest.warns(bencox.BencoxWarning, match="outside its usual range"):
        bencox.predict(model, wild, years=5)


def test_standardising_within_a_cohort_undoes_any_increasing_transform(trained):
    model, _, table = trained
    unlogged = table.assign(**{gene.name: 2 ** table[gene.name] for gene in model.genes})
    found, expected = scores(model, unlogged, standardise="cohort"), scores(model, table)
    assert np.abs(found - expected).mean() < 0.03 * expected.std()
