"""Labels: their defaults, their place in the config, and what they must leave alone."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from bencox.errors import BencoxError, ConfigError
from bencox.files import store
from bencox.fitting.fit import Fit
from bencox.inputs.columns import Columns
from bencox.model.file import load_model, save_model
from bencox.pipeline.reported import Reported
from bencox.pipeline.steps import publish
from bencox.prepare.level_labels import level_label_warnings
from bencox.report.model_tables import coefficient_table
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.config import merged
from bencox.settings.criteria_wording import eligible_in_words, ineligible_in_words
from bencox.settings.labels import Labels
from bencox.settings.plan import Plan
from helpers import COVARIATES, fit, table_cohort

FORMAT_1 = Path(__file__).parents[1] / "compatibility/demo.format1.bencox"


def analysis(changes, name="metabric_er_positive"):
    return Plan(yaml.safe_load(changes))[name]


@pytest.mark.parametrize(
    ("term", "printed"),
    [
        ("grade: 2.0 vs 1.0", "Grade: 2 vs 1"),
        ("grade: 2,0 vs 1,0", "Grade: 2 vs 1"),
        ("dose: 2.5 vs 0.0", "Dose: 2.5 vs 0"),
        ("hormone_therapy: YES vs NO", "Hormone therapy: yes vs no"),
        ("ER_STATUS: 1:Positive vs 0:Negative", "ER status: positive vs negative"),
        ("stage: STAGE_IIIA vs I", "Stage: stage IIIA vs I"),
        ("log(nodes + 1)", "Nodes + 1, log scale"),
        ("log(tumour_size), after year 5", "Tumour size, log scale, after year 5"),
        ("count: 1.2e+03 vs -3.5", "Count: 1,200 vs −3.5"),
        ("age: spline 2", "Age: spline term 2"),
        ("age_at_entry", "Age at entry"),
        ("age_at_entry × (er: pos vs neg)", "Age at entry × (ER: pos vs neg)"),
        ("(a: 1.0 vs 0.0) × (b: x × y vs z)", "(A: 1 vs 0) × (b: x × y vs z)"),
        ("copy_number:ERBB2", "ERBB2 (copy number)"),
        ("216103_at", "216103_at"),
        ("chr1:100-200", "chr1:100-200"),
    ],
)
def test_a_term_is_printable_without_any_label(term, printed):
    assert Labels().with_variables(["age_at_entry"], ["copy_number"]).term(term) == printed


def test_a_gene_keeps_its_name_beside_a_covariate_of_that_name():
    labels = Labels(covariates={"ESR1": "receptor by staining"})
    assert labels.term("ESR1", "gene") == "ESR1"
    assert labels.term("ESR1", "covariate") == "Receptor by staining"


@pytest.mark.parametrize("label", ["mRNA score", "p53", "β-catenin", '$x_1$ <b> & "q"', "年齢"])
def test_a_label_stays_as_it_was_typed(label):
    assert Labels(covariates={"x": label}).term("x: 1 vs 0") == f"{label}: 1 vs 0"


def test_levels_are_labelled_however_yaml_and_the_file_spell_them():
    labels = analysis("""
        cohorts: {metabric: {covariates: {
          grade: {label: Grade, labels: {1: low, 2.0: No, 3: 3}},
          chemotherapy: {labels: {YES: given, NO: not given}}}}}
    """).labels
    assert labels.term("grade: 2 vs 1.0") == "Grade: no vs low"
    assert labels.term("chemotherapy: YES vs NO") == "Chemotherapy: given vs not given"
    assert labels.stratum("grade = 1.0, er = Positive") == "Grade: low, ER status: positive"


def test_two_models_with_one_label_stay_apart():
    labels = analysis("models: {er_npi: {label: Clinical}}").labels
    assert labels.model("er_npi") == "Clinical (er_npi)"
    assert labels.model("er_clinical") == "Clinical (er_clinical)"
    unlabelled = Labels(models={"a_b": "", "a__b": ""})
    assert unlabelled.model("a_b") != unlabelled.model("a__b")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            "outcome: {causes: {labels: {cancr: x}}}",
            "'cancr', but the causes are 'cancer', 'other'",
        ),
        ("covariates: {age: {labels: {1: x}}}", "Name a numeric covariate with `label`"),
        ("covariates: {grade: {labels: {1: x, 2: x}}}", "two levels have the label 'x'"),
        ("covariates: {grade: {lable: x}}", "Did you mean 'label"),
        ("covariates: {grad: {label: x}}", "no covariate 'grad' to label. Did you mean 'grade'"),
    ],
)
def test_a_label_of_nothing_is_an_error(changes, message):
    with pytest.raises(ConfigError, match=message):
        analysis(f"cohorts: {{metabric: {{{changes}}}}}")


def test_a_label_of_no_model_is_an_error():
    with pytest.raises(ConfigError, match="no model 'clinicl' to label. Did you mean 'clinical'"):
        analysis("models: {clinicl: {label: x}}")


def test_a_label_of_an_absent_level_is_an_error_unless_eligibility_may_explain_it():
    clinical = Columns("my.csv", ["stage"], [["1.0"], ["2.0"]], ["line 2", "line 3"])
    declared = {"stage": CovariateSettings(column="stage", type="categorical")}

    def warnings(levels, has_criteria):
        labels = Labels(levels={"stage": {level: f"stage {level}" for level in levels}})
        return list(level_label_warnings(clinical, declared, labels, has_criteria))

    assert not warnings("12", False) and not warnings("123", True)
    assert "name '3'" in warnings("13", True)[0]
    with pytest.raises(BencoxError, match="name '3'.* Its levels are '1.0', '2.0'"):
        warnings("123", False)


def test_what_is_redefined_loses_its_shipped_label():
    labels = analysis("""
        cohorts:
          metabric:
            covariates: {size: {column: TUMOR_STAGE}, age: {transform: none}}
            outcome: {status: RFS_STATUS}
          metabric_er_positive:
            covariates: {grade: {column: CELLULARITY, reference: Low}}
            outcome: {causes: {column: CAUSE}}
        models:
          er_npi: {column: TUMOR_SIZE}
          er_clinical: {ties: efron}
          er_ben_auto_clinical: {genes: true, covariates: [age], label: mine}
    """).labels
    assert list(map(labels.covariate, ["size", "grade", "age"])) == ["Size", "Grade", "Age (years)"]
    assert [labels.cause("all"), labels.cause("cancer")] == ["Death", "Cancer"]  # by its status
    assert list(map(labels.model, labels.models)) == ["ER NPI", "Clinical", "Mine"]
    own = analysis(
        "{cohorts: {my_own: {like: gse7390}}, analyses: {demo: {cohort: my_own}}}", "demo"
    )
    assert own.labels.cohort("my_own") == "My own" and own.labels.covariate("er") == "ER status"


def test_the_shipped_models_of_an_analysis_have_labels_of_their_own():
    plan = Plan({})
    for name in plan.config.analyses:
        labels = list(plan[name].labels.models.values())
        assert all(labels) and len(set(labels)) == len(labels)


def test_criteria_are_worded_without_naming_a_patient():
    own = analysis("""
        cohorts: {metabric_er_positive: {include: {
          AGE_AT_DIAGNOSIS: {min: 18}, PATIENT_ID: [MB-1, MB-2]}}}
    """)
    assert list(ineligible_in_words(own.cohort, own.labels).values())[1:] == [
        "HER2 status other than negative",
        "Age (years) below 18",
        "Patient ID other than one of the 2 listed",
    ]
    assert "MB-" not in "".join(eligible_in_words(own.cohort, own.labels))


def test_a_message_names_models_by_their_labels_on_a_page():
    labels = Labels(models={"m1": "genes", "a": "Model A"})
    assert labels.in_message("Model m1: see model a, and Model m10.") == (
        "The “Genes” model: see “Model A”, and Model m10."
    )


def test_a_message_gives_terms_by_their_labels_on_a_page():
    terms = ["grade: 2.0 vs 1.0", "log(size)", "log(size) × (grade: 2.0 vs 1.0)"]
    assert Labels().in_message(f"(worst: {terms[0]}, 1.2); {terms[2]}.", terms) == (
        "(worst: Grade: 2 vs 1, 1.2); (Size, log scale) × (grade: 2 vs 1)."
    )


def test_a_model_file_takes_labels_and_keeps_its_terms(table_file, tmp_path):
    covariates = merged(COVARIATES, {"er": {"label": "receptor"}})
    settings = {"method": "cox", "genes": False, "covariates": ["size", "er"]}
    model, _ = fit(table_cohort(table_file, covariates=covariates), settings)
    save_model(model, plain := tmp_path / "plain.bencox")
    assert "label" not in str(model.settings)

    def copy_with_labels(source, target, labels):
        fitted = Fit(load_model(source), model.fit_settings)
        store(Reported(fitted, None, []), tmp_path / "fit.pickle")
        params = SimpleNamespace(settings=model.settings, labels=labels.plain())
        publish.main(
            SimpleNamespace(input=[tmp_path / "fit.pickle"], output=[target], params=params)
        )

    first, second = tmp_path / "first.bencox", tmp_path / "second.bencox"
    copy_with_labels(plain, first, Labels(covariates={"er": "receptor", "size": "größe"}))
    save_model(load_model(first), first)
    copy_with_labels(first, second, Labels(covariates={"er": "", "size": "width"}))
    loaded = load_model(second)
    table = coefficient_table([loaded], loaded.labels)
    assert table["term"].tolist() == model.components[0].summary["term"]
    assert table["label"][0] == "Width, log scale" and table["label"][1].startswith("Receptor: ")
    assert (loaded.components[0].draws == model.components[0].draws).all()


def test_a_format_1_model_has_printable_terms():
    model = load_model(FORMAT_1)
    for item in model.covariates:
        for term in item.terms:
            assert model.labels.term(term).startswith(model.labels.covariate(item.name))
    assert model.covariates and "_" not in model.labels.model(model.name)
