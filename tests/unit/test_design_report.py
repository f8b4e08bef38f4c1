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

NO_TERMS = {"coefficients": pd.DataFrame(columns=["model", "kind", "term"])}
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
    answer = list(map(str, findings(analysis.resolved(), tables | NO_TERMS)[0]))
    genes, score, at_the_horizon = answer
    assert all(sentence.startswith("For death from breast cancer, ") for sentence in answer)
    assert (
        "“Genes + clinical” model picks which of two patients has the event first 75%"
        in at_the_horizon
    )
    assert "+0.050 (95% interval +0.040 to +0.060)" in genes and "0.700 for the “Clinical”" in genes
    assert "better than the existing score NPI." in score and "difference in C is +0.090" in score
    assert "er_" not in " ".join(answer)
    assert "the “Clinical” model (er_clinical)." in analysis.labels.with_names(genes)


def test_cross_validation_leads_and_the_test_patients_judge_the_rest():
    resampled = ["clinical", "ben_auto_clinical"]
    own = {
        "models": ["null_cox", "ben_auto", *resampled],
        "cross_validation": {"models": resampled},
    }
    analysis = Plan({"analyses": {"demo": own}})["demo"]
    resampled, tested = (
        metric_tables({(model, metric): value for model in models for metric in METRICS})
        for models, value in ((analysis.validated, 0.7), (analysis.models, 0.6))
    )
    names = ("cross_validation", "cross_validation_comparisons", "performance", "comparisons")
    on_test = [own.assign(dataset="test", cause="all", years=5) for own in tested]
    tables = dict(zip(names, [*resampled, *on_test], strict=True))
    answer, others = findings(analysis.resolved(), tables | NO_TERMS)
    assert "in cross-validation is 0.700 for the “Genes + clinical” model" in answer[0].figures
    assert "on the test patients is 0.600" in answer[1].figures
    assert "“No predictors”" in answer[1].figures
    assert str(answer[2]).startswith("In cross-validation, the “Genes + clinical” model picks")
    assert others[0].startswith("On the test patients") and "C is 0.600" in others[0]


def demo_findings(test, external=None, skill=0.1, risks=(0.1, 0.2, 0.3)):
    """With these C of the clinical model and of the genes beside it."""
    models, cohorts = ["clinical", "ben_auto_clinical"], {"test": test, "abroad": external}
    own = {
        "models": models,
        "cross_validation": {"folds": 0},
        "external": ["abroad"] * bool(external),
    }
    plan = Plan({"cohorts": {"abroad": {"like": "gse7390"}}, "analyses": {"demo": own}})
    each = []
    for dataset, pair in ((name, pair) for name, pair in cohorts.items() if pair):
        values = {(model, "c_index"): value for model, value in zip(models, pair, strict=True)}
        for metric, value in (("scaled_brier", skill), ("observed_expected", 1)):
            values |= {(model, metric): value for model in models}
        each.append(
            [own.assign(dataset=dataset, cause="all", years=5) for own in metric_tables(values)]
        )
    tables = dict(
        zip(["performance", "comparisons"], map(pd.concat, zip(*each, strict=True)), strict=True)
    )
    tables["risk_groups"] = pd.DataFrame({"risk_group": [1, 2, 3], "observed_risk": risks}).assign(
        model=models[1], dataset="test", cause="all", years=5, observed_lower=0, observed_upper=1
    )
    answer, others = findings(plan["demo"].resolved(), tables | NO_TERMS)
    return " ".join(own.verdict for own in answer), " ".join([*map(str, answer), *others])


@pytest.mark.parametrize(
    ("external", "words", "gain"),
    [
        (0.55, "however, there is a loss", "−0.050"),
        (0.605, "however, there is no clear gain", "+0.005"),
        (0.65, "there is also a gain", "+0.050"),
    ],
)
def test_an_external_cohorts_gain_stands_beside_the_headline(external, words, gain):
    verdicts, whole = demo_findings((0.6, 0.7), (0.6, external))
    assert words in verdicts and f"the difference in C is {gain}" in whole


@pytest.mark.parametrize(("skill", "words"), [(-0.05, "would do harm"), (-0.005, "could do harm")])
def test_a_model_that_is_worse_than_none_is_called_harmful(skill, words):
    assert words in demo_findings((0.6, 0.7), skill=skill)[0]
    assert "harm" not in demo_findings((0.6, 0.7))[1]


def test_groups_that_are_out_of_order_are_no_gradient():
    text = demo_findings((0.6, 0.7), risks=(0.1, 0.4, 0.3))[1]
    assert "out of order" in text and "10%, 40% and 30%" in text and "in the highest" not in text
    assert "30% (95% interval 0% to 100%) in the highest" in demo_findings((0.6, 0.7))[1]


def test_a_featured_model_that_another_beats_is_not_the_whole_answer():
    assert "The “Clinical” model ranks patients better than" in demo_findings((0.7, 0.6))[0]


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
