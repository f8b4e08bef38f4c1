"""No text is clipped or overlaps another, however long the labels; and the flow adds up."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from bencox.figures.fit import effect_sds, hazard_ratios_over_time, traces
from bencox.figures.flow import EXCLUSIONS, Resampling, flow_diagram
from bencox.figures.forest import forest
from bencox.figures.graph import model_graph
from bencox.figures.patients import survival_curves
from bencox.figures.style import panels, save
from bencox.figures.text import width_of, wrapped
from bencox.figures.validation import fold_plot, signature_plot
from bencox.settings.labels import Labels
from bencox.settings.plan import Plan
from figure_helpers import LONG_LABEL, assert_legible
from helpers import fit, table_cohort

LONG = Labels(
    models={"a": LONG_LABEL, "b": LONG_LABEL},
    covariates={"x": LONG_LABEL},
    levels={"x": {"1": "_" + LONG_LABEL, "2": "W" * 60}},
    causes={"cancer": LONG_LABEL},
    blocks={"cna": LONG_LABEL, "expression": LONG_LABEL + "!"},
    cohorts={"mine": LONG_LABEL},
)
TERMS = ["x: 2.0 vs 1.0", "log(x + 1)", "cna:" + "ENSG00000141510_" * 4]


def test_wrapping_keeps_every_letter():
    text = wrapped(f"{LONG_LABEL} {'W' * 60}", 1.5)
    assert max(map(width_of, text.split("\n"))) <= 1.5
    assert "".join(text.split()) == "".join(LONG_LABEL.split()) + "W" * 60


def test_the_measure_finds_clipped_and_overlapping_text():
    for x, fault in ((0.95, "clipped"), (0.1, "overlaps")):
        figure, _ = panels(1, 1, 3, 2)
        figure.text(0.15, 0.5, "some words")
        figure.text(x, 0.5, "more words")
        with pytest.raises(AssertionError, match=fault):
            assert_legible(figure)


def test_a_saved_figure_grows_to_text_that_sticks_out(tmp_path):
    figure, _ = panels(1, 1, 3, 2)
    figure.text(0.95, 0.5, "more words")
    save(figure, tmp_path / "figure.png", dpi=100)
    with Image.open(tmp_path / "figure.png") as image:
        assert image.width > 100 * (0.95 * 3 + width_of("more words"))


def test_the_forest_plot():
    rows = pd.DataFrame(
        {
            "cause": ["other", "cancer", "cancer", "cancer"],
            "term": [TERMS[1], *TERMS],
            "kind": ["covariate"] * 3 + ["gene"],
            "block": ["", "", "", "cna"],
            "mean": [0.1, 9, -0.5, 0.2],
            "probability_large": [np.nan, np.nan, np.nan, 0.37],
        }
    ).eval("lower = mean - 2\nupper = mean + 2")
    figure = forest(rows.assign(selected=False, unit="per SD of rank score"), 30, LONG, "cancer")
    text = assert_legible(figure)
    assert figure.axes[0].get_title("left").startswith("Größe")
    assert "0.61 (0.08 to 4.48)" in text and f"{LONG_LABEL} + 1, log scale" in text
    assert "0.37" in text


def test_the_traces():
    names = ["cna:effect_sd", *TERMS[:2]]
    found = pd.DataFrame({"parameter": names, "rhat": 1.001, "ess_bulk": 1000})
    draws = dict.fromkeys(names, np.random.default_rng(1).normal(size=(8, 20)))
    assert f"Effect SD, {LONG_LABEL}" in assert_legible(traces(draws, found, LONG, "cancer"))


def test_the_hazard_ratios_over_time():
    rows = pd.DataFrame({"cause": "cancer", "term": [*TERMS, "gene score"], "p_value": 0.5})
    rows = rows.assign(
        years=1, log_hazard_ratio=0, lower=-1, upper=1, overall=0, model="a", note=""
    )
    assert "Gene score" in assert_legible(hazard_ratios_over_time(rows, LONG))


def test_the_effect_sds():
    rows = pd.DataFrame({"model": ["a", "a", "b"], "block": ["cna", "cna by period", "cna"]})
    rows = rows.assign(cause="cancer", features=1200, effect_sd=0.5, lower=0.1, upper=1)
    assert f"{LONG_LABEL} by period (1,200)" in assert_legible(effect_sds(rows, LONG))


def test_the_folds_of_two_models_with_one_label():
    rows = pd.DataFrame({"model": list("aabb"), "metric": ["c_index:cancer", "ibs:cancer"] * 2})
    rows = rows.assign(estimate=0.1234, lower=0.1221, upper=0.1251)
    text = assert_legible(fold_plot(rows, rows, LONG, "cancer"))
    assert f"{LONG_LABEL} (a)" in text and f"{LONG_LABEL} (b)" in text


def test_the_signature_path():
    path = pd.DataFrame({"model": list("aabb"), "genes": [1, 200] * 2, "fidelity": 0.5})
    path = path.assign(cv_difference=-0.01, cv_lower=-0.02, cv_upper=0)
    assert LONG_LABEL in assert_legible(
        signature_plot(path, path.assign(chosen=True, cause="all"), LONG)
    )


def test_the_model_graph():
    changes = {
        "models": {"ben_causes": {"blocks": True, "hyperprior": "scaled"}},
        "analyses": {"metabric_multiomics": {"models": ["ben_causes"]}},
    }
    plan = Plan(changes)["metabric_multiomics"].model_plan("ben_causes")
    assert "The penalties λ" in assert_legible(model_graph(plan, LONG))


def test_the_curves_of_patients(table_file):
    model, train = fit(table_cohort(table_file), {"method": "ridge", "penalty": 100})
    patients = train.patients.take([0, 1])
    patients.ids[:] = ["_first", LONG_LABEL]
    text = assert_legible(survival_curves(model, patients, np.linspace(0, 3, 4)))
    assert "_first" in text and LONG_LABEL in text


def test_the_flow_gives_each_exclusion_that_is_not_zero():
    left_out = {item: 10 + k for k, item in enumerate(EXCLUSIONS)} | {"patients_only_normal": 0}
    left_out |= {"patients_with_unknown_ER": 1, "patients_ineligible_by_ER": 12_000}
    counts = {"patients_raw": 1000 + sum(left_out.values()), **left_out, "patients": 1000}
    counts |= {"events": 300, "events_of_cancer": 200, "events_unknown_cause": 100}
    counts |= {"train": 800, "train_events": 230}
    counts |= {"test": 200, "test_events": 1, "cna:patients_outside": 77}
    figure = flow_diagram(
        "mine",
        counts,
        {"ER": LONG_LABEL},
        Resampling(folds=5, repeats=2, group="study_site"),
        {"gse3143": {"patients_raw": 160, "patients": 158, "events": 50}},
        LONG,
    )
    text = assert_legible(figure).replace(" | ", " ")
    assert f"Excluded: {counts['patients_raw'] - 1000:,}" in text and "normal" not in text
    assert f"1 ER unknown 12,000 {LONG_LABEL}" in text and "77" not in text
    assert "Test set 200 patients, 1 event " in text and "Not in the split file" in text
    assert "GSE3143 158 patients, 50 events 2 of 160 were excluded" in text


@pytest.mark.parametrize(("part", "heading"), [("train", "Final models"), ("test", "Validation")])
def test_the_flow_without_a_split(part, heading):
    counts = {"patients_raw": 90, "patients": 90, "events": 30, part: 90, f"{part}_events": 30}
    text = assert_legible(flow_diagram("my_study", counts, {}, Resampling(), {}, Labels()))
    assert text == (
        f"My study | 90 patients | Analysed | 90 patients, 30 events | {heading} | All 90 patients"
    )


def test_the_flow_of_a_recalibration():
    counts = {"patients_raw": 90, "patients": 90, "events": 30, "test": 90, "test_events": 30}
    figure = flow_diagram("new", counts, {}, Resampling(recalibration_folds=5), {}, Labels())
    assert "Recalibration | All 90 patients; judged in 5 folds" in assert_legible(figure)
