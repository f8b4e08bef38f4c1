"""Multiple imputation, against R's mice and the truth of simulated cohorts."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bencox
from bencox.arrays import stream
from bencox.fitting import fit as library
from bencox.fitting.baselines import baseline_hazards
from bencox.fitting.estimates import fit_point_estimate
from bencox.model.file import save_model
from bencox.model.risk import predict_risks
from bencox.prepare.design import Design
from bencox.prepare.imputation import nelson_aalen
from bencox.prepare.predictors import prepare
from bencox.prepare.training_sets import TrainingSets
from bencox.sampling.diagnostics import judge
from bencox.sampling.draws import Draws
from bencox.sampling.pooling import pool, share_of
from bencox.settings.analyses import PosteriorSettings
from bencox.settings.models import Ben, Cox
from bencox.settings.plan import Plan
from bencox.settings.resolved import ComponentSettings, FitSettings
from bencox.survival.outcome import Outcome
from helpers import CAUSES, COVARIATES, OUTCOME, ROOT, read, simulated_table, table_cohort
from studies.missing_values import COMPONENT, TRUTH, coverage, simulate_gaps

ORACLE = ROOT / "tests/oracle"
CLINICAL = {"method": "cox", "genes": False, "covariates": True}


def imputed(table, folder, model=CLINICAL, missing="multiple", **cohort):
    """A model with three imputations, and its training patients."""
    table.to_csv(folder / "patients.csv", index=False)
    cohort = table_cohort(folder / "patients.csv", **{"covariates": COVARIATES, **cohort})
    analysis = {"cohort": "mine", "models": ["m"], "missing_covariates": missing, "imputations": 3}
    plan = Plan({"cohorts": {"mine": cohort}, "models": {"m": model}, "analyses": {"a": analysis}})
    train = read(cohort)
    return library.fit("m", train, plan["a"].fit_settings("m", "all")).model, train


def test_rubins_rules_and_the_pooled_baseline_agree_with_r(a_span_per_event):
    expected = json.loads((ORACLE / "rubin.json").read_text())
    numeric = {"type": "numeric"}
    cohort = {
        "table": str(ORACLE / "simulated_cohort.csv"),
        "genes": {"first": "g2", "last": "g3"},
        "outcome": {"time": "days", "unit": "days", "status": "event", "event": 1, "censored": 0},
        "covariates": {
            "g1": numeric,
            "age": numeric,
            "grade": {"type": "categorical", "reference": "a"},
        },
    }
    declared = Plan({"cohorts": {"mine": cohort}}).config.cohorts["mine"].declared_covariates
    train, component = read(cohort), ComponentSettings(genes=False, covariates=declared)
    predictors, design = prepare(train, {}, component)
    designs = []
    for k in range(1, 5):
        x, columns = design.covariates.copy(), [0, 2, 3]
        x[:120, columns] = design.covariates[70 * k : 70 * k + 120, columns]
        designs.append(replace(design, covariates=x))
    part = fit_point_estimate("all", predictors, designs, Cox(), 0)
    for column in ("mean", "sd", "lower", "upper"):
        np.testing.assert_allclose(part.summary[column], expected[column], rtol=1e-5)
    model = library.fit("m", train, FitSettings(method=Cox(), components=[component])).model
    days = np.array([30.0, 90])
    risks = predict_risks(replace(model, components=[part]), train.patients.take([399]), days, days)
    np.testing.assert_allclose(risks["all"].mean[0], expected["risk"], atol=1e-3)


def test_intervals_cover_where_the_median_misleads():
    found = coverage(cohorts=40, patients=300, imputations=5, incomplete=["marker"])
    multiple, median = found.loc["multiple"], found.loc["median"]
    # Three binomial SDs below 95%, for 160 intervals.
    assert multiple["coverage"].mean() >= 143 / 160
    assert multiple["width"]["marker"] > 1.15 * found.loc["no gaps"]["width"]["marker"]
    assert median["coverage"]["age"] < 0.75
    assert abs(multiple["bias"]["age"]) < median["bias"]["age"] / 3


def test_levels_are_imputed_without_bias():
    found = coverage(cohorts=1, patients=2500, imputations=3)
    error = (found["bias"] - found.loc["no gaps"]["bias"]).abs().unstack()[list(TRUTH)]
    assert (error.loc["multiple"] < found.loc["no gaps"]["width"]).all()
    assert error.loc["median", "grade: b vs a"] > 0.25


def test_imputations_differ_as_much_as_the_data_leave_open():
    """With few values known, their mean's own uncertainty must move all the imputed ones."""
    whole, _ = simulate_gaps(stream(1, "proper"), 300, [])
    rows = [
        [row[0], row[1] * (k < 30), row[2]] for k, row in enumerate(whole.patients.clinical.rows)
    ]
    clinical = replace(whole.patients.clinical, rows=rows)
    train = replace(whole, patients=replace(whole.patients, clinical=clinical))
    sets = TrainingSets(train, {}, COMPONENT, "standard", 40, 1)
    scale = sets.predictors().covariates[1].scale[0]
    means = [design.covariates[30:, 1].mean() * scale for design in sets]
    assert 0.6 < np.std(means) / (0.8 / np.sqrt(30)) < 2


def test_nelson_aalen_counts_patients_only_after_their_entry():
    outcome = Outcome(
        np.array([2.0, 3, 5, 6]), np.array([1, 1, 1, 0], bool), np.array([0.0, 0, 2, 4])
    )
    np.testing.assert_allclose(nelson_aalen(outcome, np.array([1, 2, 4, 6])), [0, 0.5, 1, 1.5])


def test_an_imputed_stratum_gets_its_mean_events(a_span_per_event):
    """Without covariates, each imputation's baseline is its Nelson-Aalen estimate."""
    random = np.random.default_rng(0)
    outcome = Outcome(random.exponential(100, 600), np.ones(600, bool))
    nothing, strata = np.zeros((600, 1)), random.integers(2, size=(4, 600))
    designs = [Design(nothing[:, :0], nothing, outcome, own) for own in strata]
    days = np.array([20.0, 100])
    expected = np.mean([nelson_aalen(outcome.take(own == 1), days) for own in strata], axis=0)
    for draws, numbers in ((1, np.arange(4)), (400, np.arange(400) // 100)):
        baseline = baseline_hazards(designs, np.zeros((draws, 1)), numbers + 1)[1]
        found = np.exp(baseline.log_cumulative(days)).mean(axis=1)
        np.testing.assert_allclose(found, expected, rtol=0.01)


def test_without_a_gap_there_is_one_fit_and_still_a_rule(table, tmp_path):
    table = table.dropna(subset="size")
    multiple, median = (
        imputed(table, tmp_path, missing=way)[0].components[0] for way in ("multiple", "median")
    )
    assert multiple.summary == median.summary and "imputations" not in multiple.details
    assert list(multiple.predictors.imputation) == list(COVARIATES)
    assert not median.predictors.imputation


@pytest.fixture
def related():
    """Size and ER both follow age, and each has gaps."""
    table, random = simulated_table(400), np.random.default_rng(1)
    age = (table["age"] - 60) / 10
    table["size"] = np.exp(3 + 0.5 * age + 0.1 * random.standard_normal(400))
    table["er"] = np.where(random.random(400) < expit(3 * age), "pos", "neg")
    for name in ("size", "er"):
        table.loc[random.random(400) < 0.15, name] = None
    return table


@pytest.mark.parametrize(
    "changes", [{}, {"covariates": ["age", "size"], "strata": ["er"], "periods": [5]}]
)
def test_new_patients_are_imputed_from_their_other_covariates(related, tmp_path, changes):
    model, _ = imputed(
        related,
        tmp_path,
        CLINICAL | {"interactions": [["size", "er"]]} | changes,
        outcome=OUTCOME | {"causes": CAUSES},
    )
    save_model(model, tmp_path / "m.bencox")
    new = pd.DataFrame({"patient_id": ["young", "old"], "age": [45, 75]})
    true = new.assign(size=np.exp([2.25, 3.75]), er=["neg", "pos"])
    expected = bencox.predict(tmp_path / "m.bencox", true, 5)
    for name, tolerance in (("er", 1e-9), ("size", 0.01)):
        with pytest.warns(bencox.BencoxWarning, match="from their other covariates"):
            found = bencox.predict(tmp_path / "m.bencox", true.assign(**{name: None}), 5)
        np.testing.assert_allclose(found["risk"], expected["risk"], atol=tolerance)
        assert (found["imputed_covariates"] == 1).all()


def test_the_stored_rule_says_nothing_of_a_rare_levels_patients(related, tmp_path):
    related.loc[7, ["er", "age"]] = "rare", 95
    part = imputed(related, tmp_path)[0].components[0]
    rare, rules = part.predictors.covariates[2].levels.index("rare"), part.predictors.imputation
    assert rules["age"]["weights"]["er"][rare] == [0] and rare not in rules["er"]["levels"]


def test_penalised_fits_are_averaged(related, tmp_path):
    model, train = imputed(
        related, tmp_path, {"method": "ridge", "penalty": 20, "covariates": True}
    )
    part, settings = model.components[0], model.fit_settings
    sets = TrainingSets(
        train, part.predictors.blocks, settings.components[0], "standard", 3, settings.seed
    )
    apart = [fit_point_estimate("all", part.predictors, [own], settings.method, 0) for own in sets]
    assert np.ptp([own.mean[-1] for own in apart]) > 1e-3
    np.testing.assert_allclose(part.mean, np.mean([own.mean for own in apart], axis=0))
    assert set(part.summary["sd"]) == {None} and part.details["imputations"] == 3


def test_a_pooled_posterior_agrees_with_rubins_rules_and_is_no_larger(binary):
    _, train = simulate_gaps(stream(1, "posterior"), 300, ["marker"])
    common = {"components": [COMPONENT], "seed": 1, "imputations": 8}
    sampler = PosteriorSettings(chains=2, draws=1000, seed=1, keep=400)
    bayes = library.fit("m", train, FitSettings(method=Ben(), sampler=sampler, **common))
    cox = library.fit("m", train.in_fixed_order(), FitSettings(method=Cox(), **common)).model
    ours, theirs = (pd.DataFrame(own.components[0].summary) for own in (bayes.model, cox))
    np.testing.assert_array_less((ours["mean"] - theirs["mean"]).abs(), 0.2 * theirs["sd"])
    np.testing.assert_allclose(ours["sd"], theirs["sd"], rtol=0.12)
    posterior = bayes.posteriors["all"]
    assert bayes.model.converged and len(posterior.chains) == 16
    assert (
        posterior.draws.beta.shape == (2, 1000, 4) and len(bayes.model.components[0].draws) == 400
    )
    days, patients = np.array([1000.0, 3000]), train.patients.take(range(20))
    risks = [predict_risks(own, patients, days, days)["all"].mean for own in (bayes.model, cox)]
    np.testing.assert_allclose(*risks, atol=0.02)


def posterior_around(centres, draws):
    """Judged draws, with a chain around each of `centres`."""

    class NoCause:
        def why_hard_to_sample(self, _):
            return None

    random, chains = np.random.default_rng(draws), len(centres)
    beta = random.standard_normal((chains, draws, 1)) + np.array(centres)[:, None, None]
    per_draw = ("divergences", "step_size", "tree_depth", "refusals", "jumps")
    per_chain = ("seconds", "gradients", "max_treedepth", "thin", "adapt_delta", "warmup")
    statistics = {name: np.zeros((chains, draws), int) for name in per_draw}
    statistics |= {name: np.ones(chains, int) for name in (*per_chain, "continuations")}
    statistics["energy"] = random.standard_normal((chains, draws))
    return judge(Draws(["x"], beta, {}, statistics), NoCause())


def test_convergence_is_judged_within_each_imputation():
    here, far_and_longer, stuck = (
        share_of(posterior_around(centres, draws), 1000, 2)
        for centres, draws in (([0, 0], 1000), ([10, 10], 4000), ([0, 1], 1000))
    )
    apart = pool([here, far_and_longer])
    assert apart.verdict.converged and apart.draws.beta.mean() == pytest.approx(5, abs=0.1)
    failed = pool([here, stuck])
    assert not failed.verdict.converged and "in imputation 2, R-hat" in failed.verdict.problems[1]
    assert failed.parameters["rhat"].item() == stuck.parameters["rhat"].item()
