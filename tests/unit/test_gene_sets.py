"""Gene sets: their numbers, their tables, their figure and their config."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress, t
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from bencox import BencoxError
from bencox.evaluation import set_effects as effects
from bencox.evaluation.gene_sets import NO_CAUSE, gene_set_tables, rows_to_show, set_table
from bencox.evaluation.set_effects import set_effects, stands_out
from bencox.figures.gene_sets import gene_set_figure
from bencox.inputs.gene_sets import GeneSet, GeneSets
from bencox.model.set_contributions import set_contributions
from bencox.prepare.design import Design
from bencox.settings.labels import Labels
from bencox.settings.plan import Plan
from bencox.survival.outcome import Outcome
from export_models import BLOCKS, COVARIATES, GENES, stored, training_table
from figure_helpers import LONG_LABEL, assert_legible
from helpers import CAUSES, OUTCOME, read
from studies.gene_sets import Scenario, rates
from studies.simulate import simulate_outcome, standardised

LONG_NAME = "A_SET_OF_GENES_THAT_ROSE_IN_SOME_CELL_LINE_AFTER_SOME_TREATMENT_AT_24_HOURS_UP" * 2


SETS = [np.arange(3), np.array([3, 4, 7])]  # only the first gene matters


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """The patients that the stored models were fitted to."""
    training_table("causes").to_csv(path := tmp_path_factory.mktemp("sets") / "a.csv", index=False)
    genes, outcome = {"first": GENES[0], "last": GENES[-1]}, OUTCOME | {"causes": CAUSES}
    columns = {"genes": genes, "outcome": outcome, "covariates": COVARIATES, "blocks": BLOCKS}
    return read({"table": str(path), "transform": "none", **columns})


def first_component(name):
    model = stored(name)
    return model.components[0], model.fit_settings.components[0]


def effects_of(activities, outcome, covariates=None):
    """`activities` are patients x sets."""
    none = np.zeros((len(outcome), 0))
    covariates, rows = none if covariates is None else covariates, np.arange(len(outcome))
    design = Design(none, covariates, outcome, 0 * rows, patient=rows)
    return set_effects(design, standardised(activities, len(outcome)).T)


def test_effects_are_those_of_scikit_survival_in_the_patients_without_gaps(cohort):
    part, settings = first_component("splines")
    found = set_table(part, settings, "expression", cohort, SETS)
    known = training_table("splines")[["size", "nodes", "grade"]].notna().all(axis=1).to_numpy()
    x, outcome = part.predictors.matrix(cohort.patients), cohort.outcome.take(known)
    activities = standardised(np.column_stack([x[:, own].sum(axis=1) for own in SETS]), len(x))
    assert stands_out(found).tolist() == [True, False]
    assert found[["patients", "events"]].iloc[0].tolist() == [known.sum(), outcome.events]
    for row in range(2):  # the second is adjusted for the first, and not the first for the second
        columns = np.hstack([x[:, len(GENES) :], activities[:, : row + 1]])[known]
        cox = CoxPHSurvivalAnalysis(ties=settings.ties, tol=1e-12)
        cox.fit(columns, Surv.from_arrays(outcome.event, outcome.time))
        assert found["effect"][row] == pytest.approx(cox.coef_[-1], abs=1e-5)


def test_the_intervals_of_two_alike_groups_have_a_closed_form():
    """Each death has its like in the other group, so it adds p(1 - p) to the information."""
    group = np.tile([[0.0], [1.0]], (50, 10))
    found = effects_of(group, Outcome(1.0 + np.arange(100) // 2, np.ones(100, bool)))
    sd = group[:, 0].std(ddof=1) / (100 / 4) ** 0.5
    np.testing.assert_allclose(found["effect"], 0, atol=1e-8)
    np.testing.assert_allclose(found["upper"], t.ppf(0.975, 99) * sd, 1e-5)
    np.testing.assert_allclose(found["simultaneous_lower"], t.ppf(0.025 / 10, 99) * sd, 1e-5)


def test_intervals_cover_and_an_inert_twin_is_not_found():
    found = rates(Scenario("half a module", genes=400), cohorts=40)
    # At a true 95%, 7 or more misses in 40 have a chance of 0.3%.
    assert min(found["covered"], found["twin_covered"], 1 - found["any_null_stands_out"]) > 0.84
    assert found["stands_out"] > 0.9 and 0.93 < found["null_covered"] < 0.97
    assert found["estimated_size"] == pytest.approx(1, abs=0.06)


def test_a_set_that_later_ones_explain_is_dropped():
    random = np.random.default_rng(0)
    x = random.standard_normal((2000, 3))
    outcome = Outcome(*simulate_outcome(random, 0.6 * (x[:, 0] + x[:, 1])))
    x[:, 2] = x[:, 0] + x[:, 1] + 0.6 * x[:, 2]  # alone, it is the strongest
    found = effects_of(x, outcome)
    assert stands_out(found).tolist() == [True, True, False]
    np.testing.assert_allclose(found["effect"][:2], effects_of(x[:, :2], outcome)["effect"], 1e-5)


def test_a_set_without_a_sound_interval_gets_a_reason():
    random = np.random.default_rng(0)
    x, age = random.standard_normal((2, 300))
    outcome = Outcome(*simulate_outcome(random, x))
    rare, spared = np.arange(300) < 4, ~outcome.event
    sets = np.column_stack([x, x, age, spared, rare])
    found = effects_of(sets, outcome, np.column_stack([age, age, 0 * age]))
    assert found["reason"].tolist() == ["", *[effects.UNBOUNDED] * 3, effects.FEW_PATIENTS]
    assert found[1:].filter(regex="effect|lower|upper").isna().all(axis=None)
    assert found["direction"].tolist() == ["higher risk", "", "", "", ""]
    few = outcome.of_cause(outcome.event & (outcome.event.cumsum() < 20))
    assert set(effects_of(sets, few)["reason"]) == {effects.FEW_EVENTS}


def test_no_more_sets_stand_out_than_the_events_allow():
    random = np.random.default_rng(0)
    x = random.standard_normal((1000, 3))
    order = np.argsort(np.argsort(-x.sum(axis=1) - random.standard_normal(1000)))
    found = effects_of(x, Outcome(order + 1.0, order < 29))
    assert sorted(found["reason"]) == ["", "", effects.NO_ROOM]


def test_periods_keep_every_event_and_a_block_has_only_its_own_patients(cohort):
    table = training_table("causes")
    found = set_table(*first_component("causes"), "mutations", cohort, [np.arange(2)]).iloc[0]
    known = table[table[["size", "er", "TP53_mut"]].notna().all(axis=1)]
    assert (found["patients"], found["events"]) == (len(known), (known["cause"] == "cancer").sum())


def test_a_cause_that_the_cohort_lacks_has_no_effects(cohort):
    part, settings = first_component("point_causes")
    found = set_table(
        part, settings.model_copy(update={"causes": None}), "expression", cohort, SETS
    )
    assert set(found["reason"]) == {NO_CAUSE} and found["effect"].isna().all()


def test_the_descriptions_are_least_squares_slopes_per_sd(cohort):
    (part, _), genes = first_component("splines"), np.array([0, 3, 4, 7])
    x = part.predictors.matrix(cohort.patients)[:, : len(GENES)]
    activity = x[:, genes].sum(axis=1)
    found = set_contributions(part, "expression", cohort.patients, [SETS[0], genes])[0].iloc[1]
    for name, columns in (("contribution", genes), ("association", np.arange(len(GENES)))):
        line = linregress(activity / activity.std(ddof=1), x[:, columns] @ part.mean[columns])
        assert found[name] == pytest.approx(line.slope, abs=1e-5)
    assert found["spread"] == pytest.approx((x[:, genes] @ part.mean[genes]).std(ddof=1), rel=1e-4)
    assert found["leading_genes"].startswith("A")


@pytest.fixture(scope="module")
def tables(cohort):
    sets = [
        GeneSet(LONG_NAME, ["a", "B", "C", "ABSENT", "2-Sep"]),
        GeneSet("$x_$", ["D", "E", "F"]),
        GeneSet("small", ["B", "TP53", "KRAS"]),
    ]
    models = [stored("causes"), stored("point_causes"), stored("clinical")]
    return gene_set_tables(GeneSets(sets, ["small"], "", []), models, cohort)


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


def test_a_point_estimate_has_effects_too_and_the_featured_model_is_shown(tables):
    point = rows_to_show(tables[0], "point_causes", "other")
    assert list(point["cause"]) == ["other", "other", "cancer", "cancer"]
    assert point[["lower", "upper", "contribution"]].notna().all(axis=None)
    assert set(rows_to_show(tables[0], "clinical", "all")["model"]) == {"point_causes"}


def test_the_figure_shows_long_names_whole(tables):
    rows = rows_to_show(tables[0], "point_causes", "all")
    text = assert_legible(gene_set_figure(rows, Labels(causes={"cancer": LONG_LABEL})))
    assert LONG_NAME in text.replace(" ", "") and "$x_$ (3)" in text
    many = pd.concat([rows[:2]] * 15)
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
