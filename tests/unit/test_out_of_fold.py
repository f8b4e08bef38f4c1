"""Subgroups and the treatment. tests/oracle/make_out_of_fold_values.R made R's values."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bencox.errors import ConfigError
from bencox.evaluation import apply
from bencox.evaluation.applied import Applied, prediction_table
from bencox.evaluation.apply import apply_model
from bencox.evaluation.folds import Fold
from bencox.evaluation.patient_sets import patient_sets
from bencox.evaluation.prediction_table import pool_folds, prediction_rows
from bencox.evaluation.predictions import Predictions, time_grid
from bencox.evaluation.score_adjusted import score_adjusted_table
from bencox.evaluation.views import subgroup_tables
from bencox.fitting.fit import Fit
from bencox.report.topics import treatment as topic
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.plan import Plan
from bencox.settings.resolved import PredictionSettings
from block_helpers import block_cohort
from evaluation_helpers import results_of, table_of_folds
from helpers import ROOT, fit, read, simulated_predictions

R = json.loads((ROOT / "tests/oracle/out_of_fold_values.json").read_text())
TABLE = pd.read_csv(ROOT / "tests/oracle/truncated_cohort.csv")
ID = TABLE["patient_id"].to_numpy()
SCORES = [
    (0.6 * TABLE["g1"] - 0.3 * TABLE["g2"]).round(10).to_numpy(),
    0.5 * TABLE["g1"].to_numpy(),
]
FOLDS = [ID % 3, ID // 3 % 3]
ARM = TABLE["grade"].where(ID % 10 != 0)
OUTCOME = {
    **{"time": "years", "entry": "entry", "unit": "years", "status": "event"},
    **{"event": [1], "censored": [0]},
    "causes": {"column": "cause", "values": {"first": [1], "second": [2]}},
}
COVARIATES = {
    "age": {"type": "numeric"},
    "grade": {"type": "categorical"},
    "er": {"type": "categorical"},
    "arm": {"type": "categorical", "reference": "b"},
}
MODEL = {
    **{"method": "cox", "covariates": ["age"], "strata": ["er"], "ties": "efron"},
    "causes": {"first": {}, "second": {"genes": False}},
}


def settings_of(path):
    genes = {"first": "g1", "last": "g2"}
    return {"table": str(path), "genes": genes, "outcome": OUTCOME, "covariates": COVARIATES}


def analysis_of(path="patients.csv", **keys):
    config = {
        "cohorts": {"mine": settings_of(path)},
        "models": {"m": MODEL},
        "analyses": {"mine": {"cohort": "mine", "models": ["m"], **keys}},
    }
    return Plan(config)["mine"]


def cohort_of(folder, **columns):
    TABLE.assign(**{"arm": ARM} | columns).to_csv(folder / "patients.csv", index=False)
    return read(settings_of(folder / "patients.csv"))


def folds_of(cohort, score, fold, cause="all", model="m"):
    """As if three models had given these scores. Each fold's baseline differs."""
    about = {"model": model, "dataset": "test", "cause": cause, "converged": None}
    about |= {"horizon_years": 5, "ibs_years": 10, "ranked_by": "risk_score"}
    curve = -np.expm1(-np.outer(np.exp(score + fold / 50), time_grid(10) / 2000))
    status = {"all": TABLE["event"], "first": TABLE["cause"]}[cause].to_numpy()
    columns = {"patient_id": np.array(cohort.patients.ids), "status": status}
    columns |= {"time_days": cohort.outcome.time, "entry_days": cohort.outcome.entry}
    columns |= {
        "risk_score": score,
        "score_expression": score,
        "curve": curve,
        "risk": curve[:, 50],
    }
    everyone = Predictions(about, columns)
    return {f"fold{k}": [everyone.take(np.flatnonzero(fold == k))] for k in range(3)}


def two_repeats(cohort, cause="all"):
    return [folds_of(cohort, *pair, cause) for pair in zip(SCORES, FOLDS, strict=True)]


def subgroups(cohort, repeats, name="grade"):
    declared = {name: CovariateSettings(column=name, type="categorical")}
    sets = patient_sets(table_of_folds(*repeats), cohort, declared)
    return list(
        subgroup_tables(results_of((own for own in sets if own.place.subgroup), 40)).values()
    )


def treatment(cohort, repeats, **keys):
    resolved = analysis_of(treatment="arm", **keys).resolved()
    sources = SimpleNamespace(
        resolved=resolved, cohort=cohort, predictions=table_of_folds(*repeats)
    )
    return topic.tables(sources)["treatment"].set_index("level")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return cohort_of(tmp_path_factory.mktemp("out_of_fold"))


def test_a_subgroups_c_is_rs_with_entry_and_pairs_from_one_fold(cohort):
    found = subgroups(cohort, two_repeats(cohort))[0].query("metric == 'c_index'")
    np.testing.assert_allclose(found["estimate"], R["c_index"], atol=1e-9)
    counts = TABLE.groupby("grade")["event"].agg(["size", "sum"])
    np.testing.assert_array_equal(found[["patients", "events"]], counts)
    assert ((found["lower"] < found["estimate"]) & (found["estimate"] < found["upper"])).all()


def test_repeats_are_not_more_patients(cohort):
    once = two_repeats(cohort, "first")[:1]
    pd.testing.assert_frame_equal(subgroups(cohort, 3 * once)[0], subgroups(cohort, once)[0])
    pd.testing.assert_frame_equal(treatment(cohort, 3 * once), treatment(cohort, once), atol=1e-6)


def test_models_are_compared_on_the_same_patients_and_one_without_predictors_is_chance(cohort):
    null = folds_of(cohort, 0 * SCORES[0], FOLDS[0], model="null")
    both = {name: null[name] + own for name, own in two_repeats(cohort)[0].items()}
    metrics, differences = subgroups(cohort, [both], "er")
    chance = metrics.query("model == 'null'").set_index("metric")
    assert (chance.loc["c_index", "estimate"] == 0.5).all()
    assert chance.loc["auc", "estimate"].tolist() == pytest.approx([0.5, 0.5])  # not the baselines'
    ours, gain = (
        own.query("model == 'm' and metric == 'c_index'") for own in (metrics, differences)
    )
    np.testing.assert_allclose(
        gain[["difference", "lower", "upper"]], ours[["estimate", "lower", "upper"]] - 0.5
    )


def test_models_that_order_these_patients_alike_may_still_differ_in_others(cohort):
    twin = folds_of(cohort, 2 * SCORES[0], FOLDS[0], model="twin")
    both = {name: twin[name] + own for name, own in two_repeats(cohort)[0].items()}
    gain = subgroups(cohort, [both], "er")[1].query("metric == 'c_index'")
    pairs = (TABLE.groupby("er")["event"].agg(["size", "sum"]).prod(axis=1) / 2 / 3).to_numpy()
    np.testing.assert_allclose(
        gain[["lower", "difference", "upper"]], np.outer(3 / pairs, [-1, 0, 1])
    )


def test_small_levels_are_undefined_and_everyone_left_out_is_counted(tmp_path):
    arm = ARM.mask(ID < 10, "=rare")
    cohort = cohort_of(tmp_path, arm=arm)
    folds = two_repeats(cohort, "first")[0] | {"fold2": []}  # a skipped fold
    scored = FOLDS[0] != 2
    metrics = subgroups(cohort, [folds], "arm")[0].query("metric == 'c_index'").set_index("level")
    for table, value in ((metrics, "estimate"), (treatment(cohort, [folds]), "hazard_ratio")):
        assert (
            table["patients"].to_dict() == arm[scored].fillna("(missing)").value_counts().to_dict()
        )
        assert set(table.index[table[value].isna()]) == {"=rare", "(missing)"}
        assert "needs 10" in table.loc["=rare", "note"]
        assert "lack arm" in table.loc["(missing)", "note"]
        assert f"prediction: {(arm[~scored] == 'a').sum()} patients" in table.loc["a", "note"]


def test_the_treatments_interaction_is_rs_with_entry_causes_strata_and_efrons_ties(cohort):
    found = treatment(cohort, two_repeats(cohort, "first"))
    assert set(found["cause"]) == {"first"} and found.loc["a", "reference"] == "b"
    slopes = found.loc[["a", "b", "c"], ["hazard_ratio", "lower", "upper"]]
    np.testing.assert_allclose(slopes, R["widened_hazard_ratios"], rtol=1e-4)
    ratios = found.loc[["a", "c"], ["ratio", "ratio_lower", "ratio_upper"]]
    np.testing.assert_allclose(ratios, R["ratios"], rtol=1e-4)
    assert found.loc["a", "p_value"] == pytest.approx(R["p_value"], rel=1e-4)


def score_adjusted(cohort, repeats):
    table = score_adjusted_table(analysis_of().resolved(), table_of_folds(*repeats), cohort, {})
    return table.set_index("adjusted_for")[["hazard_ratio", "lower", "upper"]]


def test_a_scores_hazard_ratio_is_rs_alone_and_adjusted(cohort):
    found = score_adjusted(cohort, two_repeats(cohort, "first")[:1])
    np.testing.assert_allclose(found.loc[["nothing", "age, er"]], R["per_sd"], rtol=1e-4)


def test_a_score_that_only_repeats_a_covariate_is_no_independent_factor(tmp_path):
    cohort, noise = cohort_of(tmp_path, age=SCORES[0]), np.random.default_rng(0).standard_normal
    scores = SCORES[0] + 0.3 * noise((40, len(ID)))
    found = [score_adjusted(cohort, [folds_of(cohort, own, FOLDS[0], "first")]) for own in scores]
    alone, adjusted = np.mean([own["lower"] > 1 for own in found], axis=0)
    assert alone > 0.9 and adjusted <= 0.05


def test_the_adjustment_imputes_as_the_analysis_does(tmp_path):
    cohort = cohort_of(tmp_path, age=TABLE["age"].where(ID % 4 != 0))
    repeats = two_repeats(cohort, "first")
    median, multiple = (
        treatment(cohort, repeats, missing_covariates=way, imputations=3)["hazard_ratio"].dropna()
        for way in ("median", "multiple")
    )
    assert (median != multiple).all()
    np.testing.assert_allclose(multiple, np.array(R["hazard_ratios"])[:, 0], rtol=0.05)


def test_a_score_that_never_varies_has_no_effect_to_compare(cohort):
    found = treatment(cohort, [folds_of(cohort, 0 * SCORES[0], FOLDS[0], "first")])
    assert found["hazard_ratio"].isna().all() and "same gene score" in found.loc["a", "note"]


def test_the_table_has_a_row_for_each_repeat_and_patient_but_none_from_a_skipped_fit(tmp_path):
    cohort_of(tmp_path)
    model, train = fit(settings_of(tmp_path / "patients.csv"), MODEL)
    settings, applied = analysis_of().prediction_settings("m", "test"), {}
    fitted, folds = Fit(model, model.fit_settings), {"unfit": [], "m": []}
    for k, name in enumerate("abcd"):  # two repeats of two folds, and a model that is never fitted
        scored = apply.score(model, train.take(np.flatnonzero(k % 2 == ID % 2)), settings)
        place = "cross_validation", k, 1 + k // 2, name
        folds["unfit"].append(Fold(*place, "unfit", why_skipped="too few events"))
        folds["m"].append(Fold(*place, "m", fitted=fitted, scored={"": scored}))
    for name, own in folds.items():
        applied[name] = Applied(model, model.fit_settings)
        applied[name].add_folds(own, train, settings)
    table = prediction_rows(prediction_table(applied).in_folds(), ["expression"])
    table = table.astype({"patient_id": int})
    assert set(table["model"]) == {"m"}
    assert table.groupby("repeat")["fold"].agg(set).tolist() == [{"a", "b"}, {"c", "d"}]
    assert table.query("cause == 'all'")["score_expression"].isna().all()
    assert (table.query("cause == 'second'")["score_expression"] == 0).all()
    first = table.query("cause == 'first' and repeat == 2").sort_values("patient_id")
    np.testing.assert_array_equal(first["event"], TABLE["cause"] == 1)
    np.testing.assert_allclose(first["entry_days"], 365.25 * TABLE["entry"])
    per_year = model.components[0].summary["mean"][-1]
    expected = per_year * (TABLE["age"] - TABLE["age"].mean())
    np.testing.assert_allclose(first["clinical_score"], expected, atol=1e-5)


def test_each_blocks_part_is_what_the_score_loses_without_it(tmp_path):
    model, train = fit(block_cohort(tmp_path), {"method": "cox", "blocks": True})
    parts, _ = apply_model(model, train, PredictionSettings())
    table = prediction_rows(parts, list(model.blocks))
    assert (table["clinical_score"].abs() < 1e-6).all() and "entry_days" not in table
    for name, block in train.patients.blocks.items():
        blocks = train.patients.blocks | {name: replace(block, values=np.nan * block.values)}
        without = replace(train, patients=replace(train.patients, blocks=blocks))
        (rest,), _ = apply_model(model, without, PredictionSettings())
        loss = table["risk_score"] - rest["risk_score"]
        np.testing.assert_allclose(table[f"score_{name}"], loss, atol=1e-6)


@pytest.mark.parametrize(
    "keys", [{"subgroups": ["grade"]}, {"treatment": "arm"}, {"split": {"test_fraction": 0}}]
)
def test_what_needs_cross_validation_gets_it(keys):
    plan = analysis_of(**keys).split_plan(*analysis_of(**keys).schemes)
    assert (plan.folds, plan.repeats) == (5, 1) and not analysis_of().schemes
    assert analysis_of(**keys, cross_validation={"group": "site"}).schemes == ["leave_group_out"]
    with pytest.raises(ConfigError, match="needs cross-validation"):
        analysis_of(**keys, cross_validation={"folds": 0})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"subgroups": ["age"]}, "subgroups: 'age' is numeric"),
        ({"treatment": "arms"}, "treatment: there is no covariate 'arms'"),
        ({"treatment": "arm", "models": ["clinical"]}, "add a model that has genes"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(keys, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        analysis_of(**keys)


def test_all_models_are_resampled_if_a_result_rests_on_the_folds():
    keys = {"models": ["null_cox", "m"], "cross_validation": {"folds": 2, "models": ["m"]}}
    assert analysis_of(**keys).validated == ["m"]
    assert analysis_of(**keys, subgroups=["er"]).validated == ["null_cox", "m"]


@pytest.mark.parametrize("fold", [0, 1])
def test_a_block_that_a_signature_keeps_in_one_fold_adds_nothing_in_the_other(fold):
    folds = [simulated_predictions(), simulated_predictions()]
    count = len(folds[0]["status"])
    folds[fold].columns["score_mutations"] = np.ones(count)
    (pooled,) = pool_folds(folds)
    assert (pooled["score_mutations"] == (pooled["fold"] == fold)).all()
