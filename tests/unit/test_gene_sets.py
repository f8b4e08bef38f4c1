"""Gene sets' contributions: their numbers, their tables, their figure and their config."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

from bencox import BencoxError
from bencox.evaluation.gene_sets import gene_set_tables, rows_to_show
from bencox.figures.gene_sets import gene_set_figure
from bencox.inputs.gene_sets import GeneSet, GeneSets
from bencox.model.scoring import load_patients
from bencox.model.set_contributions import set_contributions, stands_out
from bencox.settings.labels import Labels
from bencox.settings.plan import Plan
from export_models import GENES, new_patients, stored
from figure_helpers import LONG_LABEL, assert_legible
from studies.gene_sets import Scenario, rates

LONG_NAME = "A_SET_OF_GENES_THAT_ROSE_IN_SOME_CELL_LINE_AFTER_SOME_TREATMENT_AT_24_HOURS_UP" * 2


def with_patients(name):
    model, aligned = load_patients(stored(name), new_patients(name, 60))
    return model, aligned.patients


def test_they_are_least_squares_slopes_per_sd_in_each_draw():
    model, patients = with_patients("splines")
    (part,), genes = model.components, np.array([0, 3, 4, 7])
    x = part.predictors.matrix(patients)[:, : len(GENES)]
    activity = x[:, genes].sum(axis=1)
    found = set_contributions(part, "expression", patients, [np.arange(3), genes]).iloc[1]
    for columns, names in (
        (genes, ["contribution", "lower", "upper"]),
        (np.arange(len(GENES)), ["association", "association_lower", "association_upper"]),
    ):
        mean, *draws = (
            linregress(activity / activity.std(ddof=1), x[:, columns] @ beta[columns]).slope
            for beta in [part.mean, *part.draws]
        )
        expected = [mean, *np.quantile(draws, [0.025, 0.975])]
        np.testing.assert_allclose(found[names].astype(float), expected, atol=1e-5)
    assert found["spread"] == pytest.approx((x[:, genes] @ part.mean[genes]).std(ddof=1), rel=1e-4)
    assert found["leading_genes"].startswith("A") and found["direction"] == "higher risk"


def test_the_simultaneous_band_allows_for_distinct_sets_and_not_for_copies():
    model, patients = with_patients("logged")
    draws = np.random.default_rng(0).standard_normal((20_000, len(GENES)), np.float32)
    part = replace(model.components[0], mean=np.zeros(len(GENES)), draws=draws)
    # Normal quantiles: for one set, and by Šidák's formula for ten independent ones.
    for sets, reach in (([[0]] * 10, 1.96), ([[j] for j in range(10)], 2.80)):
        table = set_contributions(part, "expression", patients, np.array(sets))
        np.testing.assert_allclose(1.96 * table["simultaneous_upper"] / table["upper"], reach, 0.04)
        assert not stands_out(table).any()


def test_a_planted_set_is_found_with_its_direction_and_null_sets_are_not():
    planted = rates(Scenario("module", genes=400), cohorts=4)
    assert planted["found"] == 1 and planted["stands_out"] >= 0.75
    assert planted["null_found"] < 0.025 and planted["any_null_stands_out"] == 0
    assert rates(Scenario("nothing", 0, genes=400), cohorts=2)["null_found"] < 0.005


@pytest.fixture(scope="module")
def tables():
    sets = [
        GeneSet(LONG_NAME, ["a", "B", "C", "ABSENT", "2-Sep"]),
        GeneSet("$x_$", ["D", "E", "F"]),
        GeneSet("small", ["B", "TP53", "KRAS"]),
    ]
    causes, patients = with_patients("causes")
    models = [causes, stored("point_causes"), stored("clinical")]
    return gene_set_tables(GeneSets(sets, ["small"], "", []), models, patients)


def test_every_set_and_gene_is_used_or_reported(tables):
    table, left_out = tables
    own = table[table["model"] == "causes"]
    columns = ["cause", "block", "gene_set", "genes_listed", "genes_used"]
    assert own[columns].to_numpy().tolist() == [
        ["cancer", "expression", LONG_NAME, 5, 3],
        ["cancer", "expression", "$x_$", 3, 3],
    ]
    own = left_out.query("model == 'causes' and block == 'expression'")
    assert own[["name", "reason"]].to_numpy().tolist() == [
        ["small", "under 3 of its genes are in the model"],
        ["small", "repeats an earlier set"],
        ["ABSENT", "not in the cohort"],
        ["2-Sep", "looks like a date"],
        ["TP53", "not in the cohort"],
        ["KRAS", "not in the cohort"],
    ]
    assert "clinical" not in set(table["model"])


def test_a_point_estimate_claims_no_direction_and_is_shown_only_if_featured(tables):
    point = rows_to_show(tables[0], "point_causes", "other")
    assert list(point["cause"]) == ["other", "other", "cancer", "cancer"]
    assert set(point["direction"]) == {""} and point["contribution"].notna().all()
    assert point.filter(regex="lower|upper|probability").isna().all(axis=None)
    assert set(rows_to_show(tables[0], "clinical", "all")["model"]) == {"causes"}


def test_the_figure_shows_long_names_whole(tables):
    rows = rows_to_show(tables[0], "point_causes", "all")
    text = assert_legible(gene_set_figure(rows, Labels(causes={"cancer": LONG_LABEL})))
    assert LONG_NAME in text.replace(" ", "") and "$x_$ (3)" in text
    many = pd.concat([rows_to_show(tables[0], "causes", "all")] * 15)
    assert "20 of 30 sets" in assert_legible(gene_set_figure(many, Labels()))
    assert "No gene set" in assert_legible(gene_set_figure(rows[:0], Labels()))


def test_the_config_needs_the_file_and_a_model_with_genes(tmp_path):
    analysis = {"cohort": "gse7390", "gene_sets": str(tmp_path / "sets.gmt")}
    with pytest.raises(BencoxError, match="analyses.mine.gene_sets: there is no .*sets.gmt"):
        Plan({"analyses": {"mine": analysis}})
    (tmp_path / "sets.gmt").touch()
    with pytest.raises(BencoxError, match="needs a model that has genes"):
        Plan({"analyses": {"mine": analysis | {"models": ["clinical"]}}})
    plan = Plan({"analyses": {"mine": analysis | {"models": ["clinical", "ben", "signature"]}}})
    models = plan["mine"].resolved().models
    assert [name for name, own in models.items() if own.has_gene_sets] == ["ben"]
