"""Each fold's whole pipeline, and what an analysis makes of its folds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import concordance_index_censored

from bencox.evaluation.applied import Applied, prediction_table
from bencox.evaluation.apply import apply_model
from bencox.evaluation.folds import fit_folds
from bencox.files import write_tsv
from bencox.fitting import fit as library
from bencox.fitting.posteriors import _held_out_design
from bencox.model.risk import LinearPredictors
from bencox.pipeline import job_settings
from bencox.prepare.split import fold_plans, make_split, part_of
from bencox.report.assemble import read_tables
from bencox.report.findings import findings
from bencox.settings.plan import Plan
from evaluation_helpers import fold_tables
from helpers import COVARIATES, fit, read, simulated_table, table_cohort, with_draws

pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
MODELS = {
    "plain": {"method": "cox", "genes": False, "covariates": ["age"]},
    "both": {"method": "cox", "covariates": ["age"]},
    "tuned": {"method": "ridge", "covariates": True},
    "bayes": {"method": "ben", "hyperprior": "scaled", "covariates": ["size"]},
    "short": {"method": "signature", "of": "bayes", "max_genes": 3},
}
SAMPLER = {"chains": 2, "warmup": 60, "draws": 60, "continuations": 1, "require_convergence": False}


def study(folder, table, models, **cross_validation):
    table.to_csv(folder / "patients.csv", index=False)
    cohort = table_cohort(folder / "patients.csv", covariates=COVARIATES)
    analysis = {"cohort": "mine", "models": models, "cross_validation": cross_validation}
    analysis |= {"sampler": SAMPLER, "split": {"test_fraction": 0}}
    config = {"cohorts": {"mine": cohort}, "models": MODELS, "analyses": {"mine": analysis}}
    return Plan(config)["mine"], read(cohort)


def folds_of(analysis, cohort, model, *shard):
    settings = job_settings.folds(analysis, model, analysis.schemes[0])
    return list(fit_folds(cohort, settings, *shard))


def predicted(analysis, fold):
    settings = analysis.fit_settings(fold.model, fold.scheme)
    (part,) = fold.predictions(settings, analysis.resolved().horizons())
    return part


def tables_of(analysis, cohort):
    applied = {}
    for name in analysis.models:
        applied[name] = Applied(None, analysis.fit_settings(name, "all"))
        asked = analysis.prediction_settings(name, "test")
        applied[name].add_folds(folds_of(analysis, cohort, name), cohort, asked)
    return fold_tables(table := prediction_table(applied), 50), table


@pytest.fixture(scope="module")
def sampled(tmp_path_factory, binary):
    folder, models = tmp_path_factory.mktemp("folds"), ["tuned", "bayes", "short"]
    analysis, cohort = study(folder, simulated_table(), models, folds=3)
    return analysis, cohort, folds_of(analysis, cohort, "bayes")


def test_shards_change_no_number(sampled):
    analysis, cohort, whole = sampled
    assert [(own.number, own.model) for own in whole] == [
        (number, model) for number in range(3) for model in ("bayes", "short")
    ]
    shared = [own for shard in (2, 1) for own in folds_of(analysis, cohort, "bayes", shard, 2)]
    for ours, theirs in zip(sorted(shared, key=lambda own: own.number), whole, strict=True):
        ours, theirs = predicted(analysis, ours), predicted(analysis, theirs)
        assert ours.about == theirs.about
        np.testing.assert_equal(ours.columns, theirs.columns)


@pytest.mark.parametrize("model", ["tuned", "bayes"])
def test_nothing_in_a_fold_depends_on_its_held_out_outcomes(tmp_path, model, binary):
    table = simulated_table()
    north, found = table["site"] == "north", []
    other = table.assign(
        months=table["months"].mask(north, table["months"].to_numpy()[::-1] / 2),
        status=table["status"].mask(north, table["status"].to_numpy()[::-1]),
    )
    for own in (table, other):
        analysis, cohort = study(tmp_path, own, ["tuned", "bayes", "short"], group="site")
        found.append(
            [predicted(analysis, fold) for fold in folds_of(analysis, cohort, model, 1, 2)]
        )
    for ours, theirs in zip(*found, strict=True):
        assert ours.about == theirs.about and ours.about["folds"] == ["north"]
        differing = {
            name
            for name in ours.columns
            if not pd.DataFrame(ours[name]).equals(pd.DataFrame(theirs[name]))
        }
        assert differing == {"time_days", "status"}


def test_a_fold_keeps_no_coefficients_draws_and_predicts_as_its_whole_model(sampled):
    analysis, cohort, folds = sampled
    for fold in folds:
        assert not fold.fitted.posteriors
        assert all(part.draws.size == 0 for part in fold.fitted.ungrouped.components)
    labels = make_split(cohort, fold_plans(cohort, analysis.split_plan("cross_validation"))[0][1])
    train, test = (part_of(cohort, labels, name) for name in ("train", "test"))
    settings = analysis.fit_settings("bayes", "cross_validation")
    whole = library.fit("bayes", train, settings, held_out=test.patients).model
    (expected,), _ = apply_model(whole, test, analysis.prediction_settings("bayes", "test"))
    stored = pickle.dumps(folds[0])
    assert whole.components[0].draws[0].tobytes() not in stored
    np.testing.assert_equal(predicted(analysis, pickle.loads(stored)).columns, expected.columns)
    assert (expected["risk_lower"] < expected["risk_upper"]).any()


def with_events_in_the_north_alone():
    table = simulated_table()
    return table.assign(status=table["status"].where(table["site"] == "north", "alive"))


def test_a_fold_that_cannot_be_fitted_is_data_and_takes_its_signatures_with_it(tmp_path, binary):
    table = with_events_in_the_north_alone()
    analysis, cohort = study(tmp_path, table, ["bayes", "short"], group="site")
    folds = folds_of(analysis, cohort, "bayes", 1, 2)
    assert [(own.name, own.model) for own in folds] == [("north", "bayes"), ("north", "short")]
    for fold in folds:
        assert "0 events to train on" in fold.why_skipped and not (fold.fitted or fold.scored)


def test_the_tables_say_which_fold_could_not_be_fitted(tmp_path):
    table = with_events_in_the_north_alone()
    tables, predictions = tables_of(*study(tmp_path, table, ["plain"], group="site"))
    assert [part.about["folds"] for part in predictions.parts] == [["south"]]
    north = tables["leave_group_out_folds"].query("fold == 'north'")
    assert len(north) and north["estimate"].isna().all()
    assert north["note"].str.startswith("not fitted: the split leaves 0 events").all()


def test_models_are_compared_without_a_group_of_which_one_knows_nothing(tmp_path):
    table = simulated_table(240).assign(site=np.repeat(["east", "north", "south"], [20, 110, 110]))
    table["age"] = table["age"].mask(table["site"] == "east")
    analysis, cohort = study(tmp_path, table, ["plain", "both"], group="site")
    tables, predictions = tables_of(analysis, cohort)

    def c_of(model, *groups):
        pairs = sum(
            np.array(
                concordance_index_censored(own["status"] == 1, own["time_days"], own["risk_score"])
            )[1:4]
            for own in predictions.parts
            if own.about["model"] == model and own.about["folds"][0] in groups
        )
        return pairs @ [1, 0, 0.5] / pairs.sum()

    (row,) = tables["leave_group_out_comparisons"].query("metric == 'c_index'").iloc
    gain = c_of("both", "north", "south") - c_of("plain", "north", "south")
    assert row["difference"] == pytest.approx(gain) and row["folds"] == 2
    own = tables["leave_group_out"].query("metric == 'c_index' and model == 'both'")
    assert own["estimate"].item() == pytest.approx(c_of("both", "east", "north", "south"))
    left_out = "this leaves out 20 patients (all of 'east' among them)"
    assert row["note"].startswith(left_out) and "model plain has only imputed" in row["note"]

    for name, own in tables.items():
        write_tsv(own, tmp_path / f"{name}.tsv")
    written = read_tables([tmp_path / f"{name}.tsv" for name in tables], {})
    written["coefficients"] = pd.DataFrame(columns=["model", "kind"])
    answer = str(findings(analysis.resolved(), written)[0][0])
    assert left_out in answer and f"{gain:+.3f}" in answer


@pytest.mark.parametrize("periods", [[], [3], [2, 5]])
def test_the_held_out_design_turns_fitted_draws_into_each_periods_scores(table_file, periods):
    cohort = table_cohort(table_file, covariates=COVARIATES)
    ridge = {"method": "ridge", "penalty": 20, "covariates": ["size", "er"], "periods": periods}
    point, train = fit(cohort, ridge, np.arange(120))
    held_out = read(cohort).take(np.arange(120, 150)).patients
    blocks = point.components[0].predictors.blocks
    (sets,) = library.training_sets(train, blocks, point.fit_settings).values()
    draws = np.random.default_rng(0).normal(0, 0.2, (40, len(sets.terms))).astype(np.float32)
    (scores,) = LinearPredictors.of(with_draws(point, train, [draws]), held_out).draws
    assert scores.shape == (len(periods) + 1, 30, 40)
    found = _held_out_design(sets, held_out) @ draws.T
    np.testing.assert_allclose(found, scores.reshape(-1, 40), atol=1e-4)
