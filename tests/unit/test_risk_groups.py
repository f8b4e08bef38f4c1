"""Cutting risk groups in training, storing them, and applying them to other patients."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import bencox
from bencox.arrays import DAYS_PER_YEAR
from bencox.errors import BencoxError, ConfigError
from bencox.evaluation.apply import apply_model
from bencox.evaluation.prediction_table import prediction_rows
from bencox.evaluation.risk_groups import risk_group_table
from bencox.fitting.cut_points import FEWEST_PER_GROUP, TrainingScores, cut_points, cut_risk_groups
from bencox.fitting.left_out_scores import left_out_shift
from bencox.model.file import save_model
from bencox.model.fitted import RiskGroups
from bencox.model.risk import predict_risks
from bencox.model.risk_groups import assign_risk_groups, values_to_cut, with_groups_of
from bencox.settings.plan import Plan
from bencox.settings.resolved import FitSettings, PredictionSettings
from bencox.survival.penalised import PenalisedCox
from bencox.survival.risk_sets import RiskSets
from evaluation_helpers import table_of_folds
from helpers import COVARIATES, OUTCOME, ROOT, fit, read, simulated_table, table_cohort

pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")

PLAIN = {"method": "cox", "covariates": ["age"]}
MODELS = {
    "plain": PLAIN,
    "strata": PLAIN | {"strata": ["er"]},
    "periods": PLAIN | {"periods": [4], "genes": False},
    "causes": PLAIN | {"causes": {"cancer": {}, "other": {"genes": False}}},
    "score": {"method": "score", "column": "age"},
}
TRAINING, FIVE_YEARS = np.arange(200), np.array([5 * DAYS_PER_YEAR])


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    file = tmp_path_factory.mktemp("groups") / "patients.csv"
    simulated_table(300).to_csv(file, index=False)
    causes = {"column": "cause", "values": {"cancer": ["cancer"], "other": ["other"]}}
    return table_cohort(file, covariates=COVARIATES, outcome=OUTCOME | {"causes": causes})


def sizes(values, cuts):
    return np.bincount(np.searchsorted(cuts, values), minlength=len(cuts) + 1)


@pytest.mark.parametrize("seed", range(40))
def test_cuts_ascend_leave_no_tiny_group_and_are_no_patients_value(seed):
    random = np.random.default_rng(seed)
    count, groups = random.choice([12, 40, 300, 3000]), random.integers(2, 7)
    values = random.standard_normal(count).round(random.choice([0, 1, 9]))
    values *= 10.0 ** random.integers(-6, 7)
    cuts = cut_points(values, groups)
    assert 0 < len(cuts) < groups or count < 20
    assert cuts == sorted(set(cuts)) == cut_points(random.permutation(values), groups)
    assert not np.isclose(values[:, None], cuts, rtol=1e-9, atol=0).any()
    assert sizes(values, cuts).min() >= FEWEST_PER_GROUP


def test_cuts_are_short_numbers_near_the_quantiles():
    values = np.random.default_rng(0).standard_normal(2000)
    cuts = cut_points(values, 5)
    assert cuts == np.round(cuts, 2).tolist()
    assert np.abs(np.cumsum(sizes(values, cuts))[:-1] / 2000 - [0.2, 0.4, 0.6, 0.8]).max() <= 0.005


@pytest.mark.parametrize(
    ("counts", "groups", "expected"),
    [
        ([70, 20, 10], 3, [1.5, 2.5]),
        ([70, 20, 10], 2, [1.5]),
        ([50, 50], 5, [1.5]),
        ([98, 2], 5, []),
        ([100], 5, []),
        ([1] * 9, 5, []),
    ],
)
def test_ties_stay_together(counts, groups, expected):
    assert cut_points(np.repeat(np.arange(1.0, len(counts) + 1), counts), groups) == expected


@pytest.mark.parametrize("kind", MODELS)
def test_a_patient_has_one_group_however_they_are_scored(cohort, kind, tmp_path):
    (model, train), everyone = fit(cohort, MODELS[kind], TRAINING), read(cohort)
    for own in assign_risk_groups(model, train.patients).values():
        assert np.abs(np.bincount(own)[1:] - 40).max() <= 2
    save_model(model, tmp_path / "m.bencox")
    # At other times than the groups' own.
    table = bencox.predict(tmp_path / "m.bencox", cohort["table"], [1, 3])
    assert table.columns[-1] == "risk_group"
    causes = model.fit_settings.components[0].causes
    held_out = everyone.take(np.arange(200, 300))
    parts, _ = apply_model(model, held_out, PredictionSettings(horizon_years=2, causes=causes))
    risks = predict_risks(model, held_out.patients, FIVE_YEARS, FIVE_YEARS[:0])
    for part in parts:
        cause = part.about["cause"]
        of, values = {
            "plain": ("risk_score", risks[cause].score),
            "score": ("given_score", part.columns.get("given_score")),
        }.get(kind, ("risk", risks[cause].mean[:, 0]))
        assert model.risk_groups[cause].of == of
        expected = 1 + (values[:, None] > model.risk_groups[cause].cuts).sum(axis=1)
        assert prediction_rows([part])["risk_group"].tolist() == expected.tolist()
        scored = table.query("cause == @cause and years == 3").set_index("patient_id")
        assert scored.loc[part["patient_id"], "risk_group"].tolist() == expected.tolist()


@pytest.mark.parametrize("keys", [{}, {"strata": ["er"]}], ids=["score", "risk"])
def test_with_more_genes_than_patients_new_patients_fill_the_outer_groups(keys, tmp_path):
    simulated_table(500, genes=400).to_csv(tmp_path / "wide.csv", index=False)
    wide = table_cohort(tmp_path / "wide.csv", covariates=COVARIATES)
    everyone = read(wide)
    model, train = fit(wide, {"method": "ridge", "penalty": 400, **keys}, np.arange(100))
    new = everyone.take(np.arange(100, 500)).patients

    def outer_share(model):
        return np.isin(assign_risk_groups(model, new)["all"], [1, 5]).mean()

    values = values_to_cut(model, train.patients, model.risk_groups)["all"]
    in_sample = replace(model.risk_groups["all"], cuts=cut_points(values, 5))
    assert outer_share(replace(model, risk_groups={"all": in_sample})) < 0.27
    assert outer_share(model) == pytest.approx(0.4, abs=0.1)


def test_the_left_out_shift_is_that_of_refitting(tmp_path):
    simulated_table(60, genes=100).to_csv(tmp_path / "wide.csv", index=False)
    model, train = fit(table_cohort(tmp_path / "wide.csv"), {"method": "ridge", "penalty": 150})
    (part,), (settings,) = model.components, model.fit_settings.components
    design, refitted = part.predictors.design(train, settings), []
    x = design.predictors
    for patient in range(20):
        rows = np.delete(np.arange(60), patient)
        solver = PenalisedCox(x[rows], RiskSets(design.outcome.take(rows)))
        refitted.append(x[patient] @ (solver.solve(np.full(100, 150.0), 1e-6) - part.mean))
    # The same from draws, here of the ridge's normal approximation.
    information = design.risk_sets.information(x, x @ part.mean) + 150 * np.eye(100)
    draws = np.random.default_rng(0).multivariate_normal(part.mean, np.linalg.inv(information), 500)
    for own in (part, replace(part, draws=draws)):
        shift = left_out_shift(own, train, settings, model.fit_settings.method)[:20]
        assert np.abs(shift - refitted).mean() < 0.15 * np.abs(refitted).mean()


def test_a_value_on_a_cut_point_is_in_the_lower_group(cohort):
    model, _ = fit(cohort, MODELS["score"])
    model = replace(model, risk_groups={"all": RiskGroups("given_score", [60.0])})
    patients = simulated_table(300).head(3).assign(age=[59.9, 60, 60.1])
    assert bencox.predict(model, patients, 5)["risk_group"].tolist() == [1, 1, 2]


def test_there_are_no_groups_where_a_model_tells_nobody_apart(cohort):
    null, train = fit(cohort, {"method": "cox", "genes": False})
    assert bencox.predict(null, cohort["table"], 5)["risk_group"].isna().all()
    (row,) = risk_group_table(apply_model(null, train, PredictionSettings())[0], [null]).iloc
    assert row["patients"] == 300 and "does not tell enough training patients" in row["note"]
    score, _ = fit(cohort, MODELS["score"] | {"cause": "cancer"})
    counts = {cause: len(own.cuts) for cause, own in score.risk_groups.items()}
    assert counts == {"all": 4, "cancer": 4, "other": 0}


@pytest.mark.parametrize("horizon", [1e-4, 140])
def test_a_horizon_without_risks_gives_way_to_the_median_event_time(cohort, horizon):
    model, train = fit(cohort, MODELS["strata"])
    settings = model.fit_settings.only(FitSettings, horizon_years=horizon)
    rule = cut_risk_groups(model, TrainingScores.of(model, train, settings), settings)["all"]
    median = np.median(train.outcome.time[train.outcome.event]) / DAYS_PER_YEAR
    assert rule.years == pytest.approx(median, rel=0.05) and len(rule.cuts) == 4


@pytest.mark.parametrize(("kind", "slope"), [("plain", 0.5), ("plain", -0.5), ("causes", 0.5)])
def test_an_updated_model_keeps_every_patients_group(cohort, kind, slope, tmp_path):
    model, train = fit(cohort, MODELS[kind])
    first, *others = model.components
    scaled = replace(first, mean=first.mean * slope, draws=first.draws * slope)
    updated = with_groups_of(model, replace(model, components=[scaled, *others]), {"all": slope})
    save_model(updated, tmp_path / "m.bencox")
    found = assign_risk_groups(bencox.load_model(tmp_path / "m.bencox"), train.patients)
    np.testing.assert_equal(found, assign_risk_groups(model, train.patients))


def test_out_of_fold_a_patient_has_the_group_of_their_own_folds_model(cohort):
    everyone, fold, folds, cuts = read(cohort), np.arange(300) % 2, {}, []
    for k in range(2):
        model, _ = fit(cohort, PLAIN, np.flatnonzero(fold != k))
        held_out = everyone.take(np.flatnonzero(fold == k))
        folds[f"fold{k}"], _ = apply_model(model, held_out, PredictionSettings())
        cuts.append(model.risk_groups["all"].cuts)
    predictions = table_of_folds(folds)
    table = prediction_rows(predictions.in_folds(), ["expression"])
    above = table["risk_score"].to_numpy()[:, None] > np.repeat(cuts, 150, axis=0)
    assert table.columns[-1] == "risk_group" and cuts[0] != cuts[1]
    assert table["risk_group"].tolist() == (1 + above.sum(axis=1)).tolist()

    saved, _ = fit(cohort, PLAIN)
    groups = risk_group_table(predictions.validation("out_of_fold"), [saved])
    assert set(groups["dataset"]) == {"out_of_fold"}
    assert groups["patients"].tolist() == table.groupby("risk_group").size().tolist()
    assert groups["cut_upper"].dropna().tolist() == saved.risk_groups["all"].cuts
    assert groups["fold_cut_max"].dropna().tolist() == np.max(cuts, axis=0).tolist()


def test_a_file_without_groups_is_not_cut_again(cohort):
    assert bencox.load_model(ROOT / "tests/compatibility/demo.format1.bencox").risk_groups == {}
    model, train = fit(cohort, PLAIN)
    model = replace(model, risk_groups={})
    assert bencox.predict(model, cohort["table"], 5)["risk_group"].isna().all()
    parts, record = apply_model(model, train, PredictionSettings())
    assert any("before model files held risk groups" in note for note in record["warnings"])
    (row,) = risk_group_table(parts, [model]).iloc
    assert "predates" in row["note"] and 0 < row["observed_risk"] < 1


@pytest.mark.parametrize("change", [{"cuts": [1, 0]}, {"of": "age"}, {"of": "risk"}])
def test_malformed_groups_are_refused(cohort, change, tmp_path):
    save_model(fit(cohort, PLAIN)[0], tmp_path / "m.bencox")
    with zipfile.ZipFile(tmp_path / "m.bencox") as source:
        members = {name: source.read(name) for name in source.namelist()}
    document = json.loads(members["model.json"])
    document["risk_groups"]["all"] |= change
    with zipfile.ZipFile(tmp_path / "m.bencox", "w") as target:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            target.writestr(name, content)
    with pytest.raises(BencoxError, match="is not a whole"):
        bencox.load_model(tmp_path / "m.bencox")


def analysis(cohort="metabric", models=("clinical_causes", "ben"), **keys):
    return Plan({"analyses": {"mine": {"cohort": cohort, "models": list(models), **keys}}})["mine"]


def test_the_leading_cause_is_the_users_and_picks_a_model_that_predicts_it():
    for own, expected in [
        (analysis(), ("all", "ben")),
        (analysis(leading_cause="other"), ("other", "clinical_causes")),
        (analysis(models=["er_npi", "ben_causes"]), ("cancer", "ben_causes")),
        (analysis(models=["er_npi", "ben_causes"], leading_cause="all"), ("all", "ben_causes")),
    ]:
        assert (own.resolved().leading_cause, own.featured) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"leading_cause": "Cancer"}, "must be one of 'all', 'cancer', 'other', not 'Cancer'"),
        ({"cohort": "gse7390", "models": ["ben"]}, "declares no causes"),
        ({"models": ["ben"]}, "none of its models tells the causes apart"),
        ({"figures": {"model": "ben"}}, "choose one of 'clinical_causes'"),
        ({"cross_validation": {"folds": 2, "models": ["ben"]}}, "Add one of 'clinical_causes'"),
    ],
)
def test_a_cause_that_cannot_lead_is_refused(keys, message):
    with pytest.raises(ConfigError, match=message):
        analysis(**{"leading_cause": "cancer"} | keys)


def test_only_a_model_whose_groups_cut_a_risk_depends_on_the_horizon():
    usual, other = analysis(), analysis(evaluation={"horizon_years": 8})
    assert usual.fit_settings("ben", "holdout") == other.fit_settings("ben", "holdout")
    assert other.fit_settings("clinical_causes", "holdout").horizon_years == 8
