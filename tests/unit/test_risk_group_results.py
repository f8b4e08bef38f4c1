"""Each risk group's outcomes, against R and scikit-survival, and the figures that show them.

tests/oracle/risk_groups.R made R's values.
"""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sksurv.compare import compare_survival
from sksurv.nonparametric import cumulative_incidence_competing_risks
from sksurv.util import Surv

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.leading import leading_pair
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.risk_groups import risk_group_table
from bencox.figures.held_out import accuracy_over_time, calibration_plot, decision_plot
from bencox.figures.risk_groups import risk_groups
from bencox.files import write_tsv
from bencox.model.fitted import RiskGroups
from bencox.report.assemble import read_tables
from bencox.report.context import Context
from bencox.report.risk_group_text import risk_group_findings
from bencox.report.topics import predictions as section
from bencox.settings.labels import Labels
from bencox.settings.plan import Plan
from bencox.survival.group_tests import hazard_ratios, log_rank
from bencox.survival.incidence import cumulative_incidence
from bencox.survival.outcome import Outcome
from figure_helpers import LONG_LABEL, assert_legible
from helpers import ROOT
from studies.truncated import true_predictions

R = json.loads((ROOT / "tests/oracle/risk_groups.json").read_text())
DATA = pd.read_csv(ROOT / "tests/oracle/entry_metrics.csv")
DAYS, CAUSE, SCORE = (DATA[name].to_numpy() for name in ("days", "cause", "score"))
CUTS = [-0.45, 0.45]
HAZARD_RATIO = ["hazard_ratio", "hazard_ratio_lower", "hazard_ratio_upper"]


def grouped(part, cuts=CUTS, **columns):
    columns = part.columns | columns
    groups = {"risk_group": 1 + np.searchsorted(cuts, columns["risk_score"])}
    return Predictions(part.about | {"cuts": [cuts]}, columns | groups)


def table_of(part):
    rules = {part.about["cause"]: RiskGroups("risk_score", part.about["cuts"][0])}
    return risk_group_table([part], [SimpleNamespace(name="m", risk_groups=rules, grouped_by=None)])


def oracle_patients(late=False, competing=False):
    part = true_predictions(len(DATA), competing=competing)
    return grouped(
        replace(part, about=part.about | {"horizon_years": 5}),
        time_days=DAYS.astype(float),
        entry_days=DATA["entry"].to_numpy() * late,
        status=CAUSE if competing else DATA["event"].to_numpy(),
        risk_score=SCORE,
    )


@pytest.mark.parametrize("case", R, ids=lambda case: f"{case['late']}-{case['competing']}")
def test_the_table_matches_r(case):
    part = oracle_patients(case["late"], case["competing"])
    table, expected = table_of(part), pd.DataFrame(case["groups"])
    for name in expected.columns.drop("se"):
        np.testing.assert_allclose(table[f"observed_{name}"], expected[name], rtol=1e-4)
    np.testing.assert_allclose(table[HAZARD_RATIO][1:], case["hazard_ratios"], rtol=1e-4)
    np.testing.assert_allclose(table["log_rank_chi_square"], case["chi_square"])
    np.testing.assert_allclose(table["log_rank_p_value"], case["p_value"], rtol=1e-5)
    assert set(table["hazard"]) == {"cause-specific" if case["competing"] else "all-cause"}
    assert table["cut_upper"][:2].tolist() == table["cut_lower"][1:].tolist() == CUTS

    # With causes, R's variance is a jackknife. That is the delta method's, unless entry is late.
    tolerance = 0.05 if case["late"] and case["competing"] else 1e-6
    for number, error in enumerate(expected["se"], 1):
        own = part.take(np.flatnonzero(part.groups == number))
        curve = cumulative_incidence(own["time_days"], own["status"], own.entry)
        variance = curve.variance[curve.times <= own.horizon][-1]
        assert np.sqrt(variance) == pytest.approx(error, rel=tolerance)


@pytest.mark.parametrize("case", R, ids=lambda case: f"{case['late']}-{case['competing']}")
def test_out_of_fold_the_variances_are_twice_rs(case):
    part = oracle_patients(case["late"], case["competing"])
    plain, table = (
        table_of(part),
        table_of(replace(part, about=part.about | {"dataset": "out_of_fold"})),
    )
    np.testing.assert_allclose(table["log_rank_chi_square"], case["chi_square"] / 2)
    np.testing.assert_allclose(table["log_rank_p_value"], stats.chi2.sf(case["chi_square"] / 2, 2))
    ratios = np.array(case["hazard_ratios"])
    widened = ratios[:, :1] * (ratios / ratios[:, :1]) ** np.sqrt(2)
    np.testing.assert_allclose(table[HAZARD_RATIO][1:], widened, rtol=1e-4)
    assert table["observed_risk"].equals(plain["observed_risk"])
    assert (table["observed_lower"] < plain["observed_lower"]).all()
    assert (table["observed_upper"] > plain["observed_upper"]).all()


def test_incidence_and_the_log_rank_test_match_scikit_survival():
    curve = cumulative_incidence(DAYS, CAUSE)
    np.testing.assert_allclose(curve.risk, cumulative_incidence_competing_risks(CAUSE, DAYS)[1][1])
    group = DATA["grade"].to_numpy()
    found = log_rank(Outcome(DAYS, CAUSE == 1), group)
    expected = compare_survival(Surv.from_arrays(CAUSE == 1, DAYS), group)
    np.testing.assert_allclose([found.chi_square, found.p_value], expected)


def test_with_entry_and_causes_the_intervals_cover_the_true_risks():
    everyone = grouped(true_predictions(20_000, competing=True, late=0))
    true = [everyone["risk"][everyone.groups == number].mean() for number in (1, 2, 3)]
    rows = pd.concat(
        table_of(grouped(true_predictions(600, seed, True, 0.6))) for seed in range(60)
    )
    truth = np.tile(true, 60)
    assert ((rows["observed_lower"] < truth) & (truth < rows["observed_upper"])).mean() > 0.9
    assert abs((rows["predicted_risk"] - truth).mean()) < 0.004


def test_empty_eventless_and_ungrouped_patients_are_counted_and_explained():
    part = grouped(oracle_patients(), [-9, *CUTS], status=(CAUSE > 0) * (CUTS[0] < SCORE) * 1)
    part["risk_group"][:7] = 0
    table = table_of(part)
    empty, eventless, reference, highest, ungrouped = table.iloc
    assert table["patients"].sum() == len(DATA) and ungrouped["patients"] == 7
    assert (empty["patients"], empty["note"]) == (0, "no patient is in this group")
    assert eventless["observed_risk"] == 0 and "no interval" in eventless["note"]
    assert table[:2][[*HAZARD_RATIO, "observed_upper"]].isna().all(axis=None)
    assert (reference["reference_group"], reference["hazard_ratio"]) == (3, 1)
    assert highest["hazard_ratio_lower"] > 1 and highest["log_rank_df"] == 2
    words = assert_legible(risk_groups(part, Labels()))
    assert "1 (lowest): no patients" in words and "7 patients without a group" in words


def test_a_group_that_is_not_followed_to_the_horizon_has_no_observed_risk():
    part = oracle_patients()
    short = (SCORE > 0.45) & (DAYS > 900)
    changes = {"time_days": np.where(short, 901, DAYS), "status": part["status"] * ~short}
    highest = table_of(grouped(part, **changes)).iloc[2]
    assert np.isnan(highest["observed_risk"]) and "followed beyond 5 years" in highest["note"]


def test_groups_that_cannot_be_compared_have_no_hazard_ratio_or_test():
    days, group = np.arange(1.0, 21), np.repeat([2, 1], 10)
    assert hazard_ratios(Outcome(days, days > 0), group) == (None, {})  # one ends before the other
    apart = Outcome(days, days > 0, np.where(group == 1, 10.0, 0))
    assert np.isnan(log_rank(apart, group)).all()
    assert np.isnan(log_rank(Outcome(days, days < 0), group)).all()


def test_a_causes_figures_show_its_cumulative_incidence():
    part = grouped(true_predictions(4000, competing=True, late=0))
    curves = risk_groups(part, Labels()).axes[0].lines[::3]
    for curve, observed in zip(curves, table_of(part)["observed_risk"], strict=True):
        years, risk = curve.get_data()
        assert risk[0] == 0 and risk[years <= 10][-1] == pytest.approx(observed)
    predicted, observed = calibration_plot(part, Labels()).axes[0].lines[0].get_data()
    assert abs(np.mean(observed - predicted)) < 0.02  # one minus Kaplan-Meier is 0.1 too high


def test_a_few_late_entrants_do_not_cut_the_other_curves_short():
    part = grouped(true_predictions(late=0.5), [0.0, 9.0])
    late = np.flatnonzero(part["entry_days"] > 4 * DAYS_PER_YEAR)[:2]
    part["risk_group"][late] = 3
    figure = risk_groups(part, Labels())
    assert [line.get_xdata()[0] for line in figure.axes[0].lines[::3]] == [0, 0]
    assert "3 (highest): too few at risk" in assert_legible(figure)


def test_the_figures_name_their_cause_and_patients_and_clip_no_label():
    part = grouped(true_predictions(200, competing=True, late=0))
    part.about["dataset"] = "out_of_fold"
    models = [replace(part, about=part.about | {"model": name}) for name in "mno"]
    labels = Labels(models={"m": LONG_LABEL, "n": "", "o": ""}, causes={"first": LONG_LABEL[:40]})
    for figure in (
        risk_groups(part, labels),
        calibration_plot(part, labels),
        accuracy_over_time(models, labels),
        decision_plot(models, labels),
    ):
        words = assert_legible(figure)
        assert f"{LONG_LABEL[:40]}: 200 patients, out of fold" in words and LONG_LABEL in words


def test_the_leading_model_and_cause_give_way_only_where_they_cannot_be_judged():
    pairs = [("a", "all"), ("a", "cancer"), ("b", "all")]
    assert leading_pair(pairs, "a", "cancer") == ("a", "cancer")
    assert leading_pair(pairs, "b", "cancer") == ("b", "all")
    assert leading_pair(pairs, "absent", "cancer") == ("a", "cancer")
    assert leading_pair(pairs, "absent", "other") == ("b", "all")


def test_the_report_prints_the_leading_causes_groups_with_their_cut_points(tmp_path):
    resolved = Plan({})["metabric_er_positive"].resolved()
    part = grouped(oracle_patients(competing=True), [-9, *CUTS])
    part.about["dataset"], part["risk_group"][:3] = "out_of_fold", 0
    rows = table_of(part).assign(model=resolved.featured)
    both = pd.concat([rows.assign(cause="all", patients=0), rows.assign(cause="cancer")])
    write_tsv(both, tmp_path / "risk_groups.tsv")
    tables = read_tables([tmp_path / "risk_groups.tsv"], {})
    context = Context(resolved, tables, {}, [], [], "")
    (table,) = section.risk_groups(context, "out_of_fold", "out of fold", "")
    assert table.frame["Patients"].tolist() == rows["patients"].tolist()
    ranges = ["up to −9", "over −9, up to −0.45", "over −0.45, up to 0.45", "over 0.45", ""]
    assert table.frame["Range of risk score"].tolist() == ranges
    assert table.frame["Hazard ratio"][1] == "1\nreference" and len(table.footnotes) == 2
    assert "cause-specific" in table.note and "halved" in table.note

    assert not list(risk_group_findings(resolved, tables))  # the lowest group is empty
    (sentence,) = risk_group_findings(resolved, {"risk_groups": tables["risk_groups"].drop(5)})
    assert sentence.startswith("Out of fold, the observed 5-year risk of ")
    assert f"and {rows['observed_risk'][3]:.0%} (95% interval" in sentence
