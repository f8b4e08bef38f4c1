"""What the report says and draws of a study's design."""

import pandas as pd
import pytest
import yaml

from bencox.figures.forest import forest
from bencox.report.blocks import block_pairs
from bencox.report.findings import findings
from bencox.report.methods import describe_model
from bencox.report.model_tables import coefficient_table
from bencox.report.topics.effects import hazard_ratios
from bencox.report.topics.patients import count_table
from bencox.settings.labels import Labels
from bencox.settings.plan import Plan
from helpers import COVARIATES, ROOT, fit, table_cohort

NO_TERMS = {"coefficients": pd.DataFrame(columns=["model", "kind"])}
METRICS = ["c_index", "ibs", "auc", "brier", "observed_expected", "calibration_slope"]


def metric_tables(values):
    """`values` has each (model, metric)'s estimate. Every interval reaches 0.01 to either side."""
    means = pd.DataFrame(
        [(*key, value) for key, value in values.items()], columns=["model", "metric", "estimate"]
    )
    pairs = means.merge(means.rename(columns={"model": "reference"}), on="metric")
    pairs = pairs.query("model < reference").eval("difference = estimate_x - estimate_y")
    return (
        means.eval("lower = estimate - 0.01\nupper = estimate + 0.01"),
        pairs.eval("lower = difference - 0.01\nupper = difference + 0.01").assign(note=None),
    )


def test_the_cause_of_an_existing_score_leads_the_findings():
    analysis = Plan({})["metabric_er_positive"]
    values = {(model, metric): 0.5 for model in analysis.models for metric in METRICS}
    for model, value in zip(analysis.models, (0.66, 0.7, 0.75), strict=True):
        values |= {(model, f"{metric}:cancer"): value for metric in METRICS}
    means, comparisons = metric_tables(values)
    tables = {"cross_validation": means, "cross_validation_comparisons": comparisons}
    answer, _ = findings(analysis.resolved(), tables | NO_TERMS)
    genes, score, at_the_horizon = answer
    assert all(sentence.startswith("For death from breast cancer, ") for sentence in answer)
    assert "“Genes + clinical” model predicts 10-year risk with an AUC of 0.750" in at_the_horizon
    assert "+0.050 (95% interval +0.040 to +0.060)" in genes and "0.700 for the “Clinical”" in genes
    assert "better than the existing score NPI." in score and "difference in C is +0.090" in score
    assert "er_" not in " ".join(answer)
    assert "the “Clinical” model (er_clinical)." in analysis.labels.with_names(genes)


def test_the_demo_leads_with_cross_validation_and_its_test_patients_judge_the_rest():
    analysis = Plan({})["demo"]
    resampled, tested = (
        metric_tables({(model, metric): value for model in models for metric in METRICS})
        for models, value in ((analysis.validated, 0.7), (analysis.models, 0.6))
    )
    names = ("cross_validation", "cross_validation_comparisons", "performance", "comparisons")
    on_test = [own.assign(dataset="test", cause="all", years=5) for own in tested]
    tables = dict(zip(names, [*resampled, *on_test], strict=True))
    answer, others = findings(analysis.resolved(), tables | NO_TERMS)
    assert "in cross-validation is 0.700 for the “Genes + clinical” model" in answer[0]
    assert "on the test patients is 0.600" in answer[1] and "“No predictors”" in answer[1]
    assert others[0].startswith("The “Genes + clinical” model has a C of 0.700")
    assert "in cross-validation" in others[0]


def test_the_starter_trains_on_everyone():
    analysis = Plan(yaml.safe_load((ROOT / "config/starter.yaml").read_text()))["mine"]
    assert not analysis.has_test and analysis.split_plan(*analysis.schemes).folds == 5


@pytest.mark.parametrize("change", [{"periods": [5]}, {"interactions": [["size", "er"]]}])
def test_a_pair_that_differs_in_its_design_too_says_nothing_of_the_genes(change):
    config = {
        "cohorts": {"mine": table_cohort("unread.csv", covariates=COVARIATES)},
        "models": {"ridge": {"covariates": True} | change},
        "analyses": {"mine": {"cohort": "mine", "models": ["clinical", "ridge"]}},
    }
    assert block_pairs(Plan(config)["mine"].resolved().models) == []


def test_each_periods_effects_are_drawn_tabulated_and_described(table_file):
    settings = {"method": "ridge", "penalty": 20, "covariates": ["size", "er"], "periods": [3]}
    model, _ = fit(table_cohort(table_file, covariates=COVARIATES), settings)
    coefficients = coefficient_table([model], Labels()).astype({"lower": float, "upper": float})
    _, _, genes, covariates = (
        [label.get_text() for label in axes.get_yticklabels()]
        for axes in forest(coefficients, 4, Labels()).axes
    )
    assert len(genes) == 4 and genes[:2] == ["<script>, years 0 to 3", "<script>, after year 3"]
    assert covariates[:2] == ["Size, log scale, years 0 to 3", "Size, log scale, after year 3"]
    tabulated = set(hazard_ratios(coefficients, Labels())["Term"])
    assert set(covariates) < tabulated and not tabulated & set(genes)
    assert "differ between years 0 to 3 and after year 3" in describe_model(model, Labels())


def test_a_criterion_is_a_row_of_the_flow_even_if_everyone_meets_it():
    counts = {"patients_ineligible_by_ER:status": 0, "patients_missing_outcome": 0, "patients": 9}
    items = count_table(counts, Labels())["Item"].tolist()
    assert items == ["Left out: ineligible by ER:status", "Patients analysed"]


def test_a_lasso_says_what_genes_add_though_it_lacks_efrons_ties():
    config = {
        "cohorts": {"mine": table_cohort("unread.csv", covariates=COVARIATES)},
        "models": {"lasso": {"covariates": True}},
        "analyses": {"mine": {"cohort": "mine", "models": ["clinical", "lasso"]}},
    }
    assert len(block_pairs(Plan(config)["mine"].resolved().models)) == 1
