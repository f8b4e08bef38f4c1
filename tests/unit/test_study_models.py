"""Models of several studies: their fit, their file, and whom they predict for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

import bencox
from bencox.cli.commands import main
from bencox.errors import BencoxError, BencoxWarning
from bencox.evaluation.folds import fit_folds
from bencox.evaluation.proportional_hazards import check_component
from bencox.fitting.average_baseline import average_baseline
from bencox.model.baseline import Baseline
from bencox.model.file import save_model
from bencox.model.fitted import Component
from bencox.model.studies import for_new_study, for_study
from bencox.pipeline import job_settings
from bencox.prepare.design import Design
from bencox.prepare.hierarchy import StudyDeviations
from bencox.prepare.predictors import Predictors
from bencox.settings.plan import Plan
from bencox.survival.outcome import Outcome
from bencox.survival.penalised import elastic_net_path
from bencox.survival.risk_sets import RiskSets
from helpers import CAUSES, COVARIATES, fit, table_cohort
from stan_helpers import Fast, assert_same_posterior, sample
from study_helpers import (
    GENES,
    fit_studies,
    pooled,
    stacked,
    study_table,
    study_tables,
    write_studies,
)

pytestmark = pytest.mark.filterwarnings("ignore::bencox.errors.BencoxWarning")
SHORT = {"sampler": {"chains": 2, "draws": 400, "continuations": 0}}


@pytest.fixture(scope="module")
def model(tmp_path_factory, binary):
    folder = tmp_path_factory.mktemp("studies")
    fitted = fit_studies(write_studies(folder), {"like": "ben_auto"}, **SHORT).model
    save_model(fitted, folder / "m.bencox")
    return fitted, folder / "m.bencox"


def two_studies(genes, seed=0):
    random = np.random.default_rng(seed)
    x, study = random.normal(size=(50, genes)).astype(np.float32), np.repeat(["a", "b"], [20, 30])
    time = random.exponential(np.exp(-x[:, : genes // 2].sum(axis=1) / genes**0.5))
    outcome = Outcome(time, random.random(50) < 0.8)
    return Design(x, random.normal(size=(50, 1)), outcome, np.zeros(50, int), study=study)


def test_a_deviation_in_the_patients_span_is_one_of_every_gene():
    """Prior draws give independent genes of the prior's SD, and the scores that were sampled."""
    design, random = two_studies(25), np.random.default_rng(1)
    deviations = StudyDeviations(design)
    assert deviations.count == 20 + 25
    draws = 2 * random.standard_normal((20_000, 25 + deviations.count))
    own = deviations.of_study("a", draws, np.full((len(draws), 1), 2), random)
    assert np.cov(own.T) == pytest.approx(4 * np.eye(25), abs=0.2)
    sampled = draws[:5, 25:] @ deviations.design().features[:20, 25:].T
    assert own[:5] @ design.features[:20].T == pytest.approx(sampled, abs=1e-3)


def test_jumps_of_both_effect_sds_keep_the_posterior(tmp_path):
    """CmdStan makes none."""
    design = two_studies(200)
    problem = Fast(tmp_path, design, hyperprior="scaled", large_effects=0).problem
    both = [sample(problem, draws=1500, engine=own) for own in ("native", "cmdstan")]
    assert 0.5 < both[0].statistics["jumps"].mean() < 0.99
    assert_same_posterior(
        *(
            np.dstack(
                [
                    *own.hyperparameters.values(),
                    own.beta[..., :200] @ design.features.T,
                    own.beta[..., 200:],
                ]
            )
            for own in both
        )
    )


def test_a_study_whose_effect_is_reversed_gets_its_own(binary):
    tables = {name: study_table(name, 250, seed) for seed, name in enumerate("abcd")}
    tables["d"][GENES[0]] *= -1
    table = stacked(tables)
    y = Surv.from_arrays(table["status"] == "dead", table["months"])
    fitted = bencox.BenCox(chains=2, draws=300, continuations=0, random_state=1, verbose=False)
    fitted.fit(table[GENES], y, study=table["study"])
    own = {name: for_study(fitted.model_, name).components[0].mean[0] for name in tables}
    assert own["d"] < -0.3 < 0.3 < min(own["a"], own["b"], own["c"])
    assert own["d"] < fitted.coef_.iloc[0] < own["a"]
    assert fitted.effect_sd_.loc["expression by study", "lower"] > 0.3

    # Rows in any order; and a new label is scaled within its rows, whatever their unit.
    shuffled = table.sample(frac=1, random_state=1)
    scores = pd.Series(fitted.predict(shuffled[GENES], shuffled["study"]), shuffled.index)
    assert scores.sort_index().to_numpy() == pytest.approx(
        fitted.predict(table[GENES], table["study"])
    )
    new = study_table("new", 40, 9)[GENES]
    assert fitted.predict(3 * new - 5, "new") == pytest.approx(fitted.predict(new, "e"), abs=1e-3)
    risks = fitted.predict_risk(shuffled[GENES], [20, 60], study=shuffled["study"])
    assert risks["risk_score"][::2].tolist() == pytest.approx(scores.tolist())
    assert fitted.score(table[GENES], y, study=table["study"]) > 0.65
    with pytest.raises(ValueError, match="study is missing at position 0"):
        fitted.predict(new, [None] * 40)


def test_a_comparator_is_a_cox_model_with_a_baseline_per_study(tmp_path):
    """Its estimate solves the score equations, summed over the studies."""
    tables = {name: study_table(name, 80, seed, 1 + seed) for seed, name in enumerate("ab")}
    fitted = fit_studies(write_studies(tmp_path, tables), {"method": "cox"}).model

    def gradient(table):
        z = ((table[GENES] - table[GENES].mean()) / table[GENES].std()).to_numpy()
        hazard, time = np.exp(z @ fitted.components[0].mean), table["months"].to_numpy()
        weights = (time >= time[:, None]) * hazard
        return (z - weights @ z / weights.sum(axis=1, keepdims=True))[
            table["status"] == "dead"
        ].sum(0)

    assert sum(map(gradient, tables.values())) == pytest.approx(0, abs=1e-3)


def test_a_study_that_is_left_out_is_scored_without_its_outcomes(tmp_path):
    cohorts = write_studies(tmp_path)
    analysis = {"cohort": "mine", "models": ["fair_ridge"]}
    plan = Plan({"cohorts": cohorts, "analyses": {"mine": analysis}})["mine"]
    settings, cohort = job_settings.folds(plan, "fair_ridge", "leave_group_out"), pooled(cohorts)
    order, north = np.arange(len(cohort)), cohort.patients.study == "north"
    order[north] = order[north][::-1]
    scores = [
        [fold.scored[fold.name].patients.means[0] for fold in fit_folds(own, settings)]
        for own in (cohort, replace(cohort, outcome=cohort.outcome.take(order)))
    ]
    assert list(map(np.allclose, *scores)) == [True, False, False]


def test_studies_whose_slopes_differ_do_not_pass_for_hazards_that_change():
    """The study whose events come later has no effect."""
    random, study = np.random.default_rng(1), np.repeat(["early", "late"], 300)
    x = random.normal(size=(600, 1)).astype(np.float32)
    time = random.exponential(np.where(study == "early", np.exp(-x[:, 0]), 30))
    design = Design(x, x[:, :0], Outcome(time, np.ones(600, bool)), np.zeros(600, int), study=study)
    part = Component("all", Predictors({}, [], []), np.ones(1), np.ones((1, 1)), {}, {}, {})
    ignoring = replace(design, stratum=design.baseline, study=None)
    p_values = [check_component(part, own, own)[0]["p_value"].iloc[0] for own in (ignoring, design)]
    assert p_values[0] < 1e-6 < 0.01 < p_values[1]


def test_the_lasso_with_studies_is_scikit_survivals_where_there_is_one():
    design = two_studies(10)
    x, outcome, penalties = design.predictors, design.outcome, np.array([8.0, 4, 2])
    ours = elastic_net_path(x, RiskSets(outcome), np.ones(11, bool), penalties, 0.7)
    theirs = CoxnetSurvivalAnalysis(alphas=penalties / 50, l1_ratio=0.7, tol=1e-12)
    assert ours == pytest.approx(
        theirs.fit(x, Surv.from_arrays(outcome.event, outcome.time)).coef_, abs=2e-3
    )
    assert (ours[:, 0] == 0).any()


def test_many_large_studies_predict_their_own_spread_of_baselines():
    levels = stats.norm(-1, 0.4).ppf((np.arange(40) + 0.5) / 40)
    flat = [
        Baseline(1000, np.array([1000.0]), np.full((1, 1), own), np.zeros((1, 1))) for own in levels
    ]
    days, random = [np.linspace(1, 1000, 3000)] * 40, np.random.default_rng(1)
    new = average_baseline(flat, days, 4000, random).log_cumulative(np.array([500.0]))[0]
    assert [new.mean(), new.std()] == pytest.approx([-1 + np.log(0.5), 0.41], abs=0.02)
    alone = average_baseline(flat, days, 1, random).log_cumulative(np.array([500.0]))
    assert alone.item() == pytest.approx(-1 + np.log(0.5), abs=1e-4)


def test_the_file_holds_every_study_and_a_new_one_gets_wider_intervals(model):
    (fitted, file), south = model, study_tables()["south"]
    own = bencox.predict(file, south, 3, study="South")
    pd.testing.assert_frame_equal(own, bencox.predict(fitted, south, 3, study="south"))
    assert "G5" not in [gene.name for gene in for_study(fitted, "south").genes]
    one = bencox.predict(file, south[10:11], 3, study="south")
    assert one["risk"].item() == pytest.approx(own["risk"][10])

    north = study_tables()["north"]
    widths = [
        np.log(found["risk_upper"] / found["risk_lower"]).mean()
        for found in (bencox.predict(file, north, 3, **own) for own in ({"study": "north"}, {}))
    ]
    assert widths[0] < widths[1]
    shared, new = fitted.components[0], for_new_study(fitted).components[0]
    added = (new.draws - shared.draws) / shared.heterogeneity
    assert added.std() == pytest.approx(1, abs=0.03)
    with pytest.raises(BencoxError, match="no study 'east'. Choose from 'north'"):
        bencox.predict(file, south, study="east")


@pytest.mark.parametrize("of_studies", [True, False])
def test_a_reference_lets_a_laboratory_score_one_patient(model, tmp_path, capsys, of_studies):
    file, lab = model[1], study_table("lab", 60, 7, scale=50, shift=-200)
    if not of_studies:
        study_tables()["north"].to_csv(tmp_path / "north.csv", index=False)
        cohort = table_cohort(tmp_path / "north.csv", covariates=COVARIATES)
        single, _ = fit(cohort, {"method": "ridge", "covariates": ["age"], "scaling": "robust"})
        save_model(single, file := tmp_path / "single.bencox")
    lab[["patient_id", *GENES]].to_csv(reference := tmp_path / "reference.csv", index=False)
    together = bencox.predict(file, lab, 3, standardise="cohort")
    with pytest.raises(BencoxError, match="--reference"):
        bencox.predict(file, lab[5:6], 3)
    alone = bencox.predict(file, lab[5:6], 3, reference=reference)
    assert alone["risk"].item() == pytest.approx(together["risk"][5], abs=1e-4)

    export = ["export", str(file), "--reference", str(reference), "--to"]
    assert main([*export, "bencox", "--output", str(tmp_path / "lab.bencox")]) == 0
    pd.testing.assert_frame_equal(bencox.predict(tmp_path / "lab.bencox", lab[5:6], 3), alone)
    assert main([*export, "html", "--output", str(tmp_path / "lab.html")]) == 0
    page = (tmp_path / "lab.html").read_text("utf-8")
    assert f"scale from {len(lab)} reference patients" in page and "as in training," not in page
    assert main(["export", str(file), "--to", "html"]) == of_studies


def test_a_platform_that_lacks_genes_says_so_and_gets_no_interval(model):
    lab = study_table("lab", 40, 7).drop(columns=GENES[0])
    with pytest.warns(BencoxWarning) as said:
        found = bencox.predict(model[1], lab, 3)
    assert any("lacks 1 of its 12 features" in str(own.message) for own in said)
    assert any("scaled within itself" in str(own.message) for own in said)
    assert found["risk"].notna().all() and found["risk_lower"].isna().all()


@pytest.mark.parametrize("form", ["csv", "r"])
def test_an_export_without_a_scale_says_what_it_takes(model, tmp_path, form):
    assert main(["export", str(model[1]), "--to", form, "--output", str(tmp_path / "out")]) == 0
    assert "rank-normal score" in (tmp_path / "out").read_text()


def test_an_export_for_a_study_names_it(model, tmp_path):
    export = ["export", str(model[1]), "--study", "SOUTH", "--to", "csv"]
    assert main([*export, "--output", str(tmp_path / "out.csv")]) == 0
    assert "the effects and the baseline of south" in (tmp_path / "out.csv").read_text()


def test_strata_periods_causes_and_imputations_go_with_studies(tmp_path, binary):
    tables = study_tables()
    tables["south"] = tables["south"].assign(
        size=np.nan, cause=lambda own: own["cause"].replace("other", "cancer")
    )
    cohorts = write_studies(tmp_path, tables, covariates=COVARIATES, outcome={"causes": CAUSES})
    causes = {"cancer": {"strata": ["er"], "periods": [6]}, "other": {"genes": False}}
    settings = {"like": "ben_auto", "covariates": ["size"], "causes": causes}
    short = {"sampler": {"chains": 1, "draws": 100}, "imputations": 2}
    save_model(fit_studies(cohorts, settings, **short).model, file := tmp_path / "m.bencox")
    for options in ({"study": "north"}, {}):
        risks = bencox.predict(file, tables["north"], 8, **options).groupby("cause")["risk"].mean()
        assert risks["all"] == pytest.approx(risks["cancer"] + risks["other"], abs=1e-4)
        assert 0.25 < risks["all"] < 0.7
    south = bencox.predict(file, tables["south"], 8, study="south")
    assert south["warnings"].str.contains("had an event of the cause other").all()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_published_signature_keeps_its_weights_and_its_direction(
    table, table_file, tmp_path, sign
):
    file = tmp_path / "weights.csv"
    file.write_text(
        f"A title\n\nWeight;Symbol\n{sign},5;{GENES[0]}\n{-sign};{GENES[1]}\n2,5;ABSENT\n"
    )
    model, _ = fit(table_cohort(table_file), {"method": "score", "weights": str(file)})
    z = (table[GENES[:2]] - table[GENES[:2]].mean()) / table[GENES[:2]].std()
    given, ours = z.to_numpy() @ [1.5 * sign, -sign], bencox.predict(model, table, 5)["risk_score"]
    assert np.corrcoef(given, ours)[0, 1] == pytest.approx(1)
    outcome = Surv.from_arrays(table["status"] == "dead", table["months"])
    (slope,) = CoxPHSurvivalAnalysis(ties="efron").fit(given[:, None], outcome).coef_
    assert ours.to_numpy() == pytest.approx(max(slope, 0) * given, abs=0.005)
    assert "lacks 1 of its 3 genes, with 50% of its weight" in model.warnings[0]
    assert model.settings["weights"] == "weights.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,HR\nG3,1.2\n", "take the logarithm"),
        ("gene,weight\nG3,1\ng3,2\n", "line 3: g3 is in line 2 too"),
        ("gene,weight\nG3,\n", "line 2: the gene or its weight is missing"),
        ("gene,weight\nTP53,1\n", "none of the genes"),
    ],
)
def test_a_faulty_file_of_weights_is_named(table_file, tmp_path, text, message):
    (tmp_path / "weights.csv").write_text(text)
    with pytest.raises(BencoxError, match=message):
        fit(table_cohort(table_file), {"method": "score", "weights": str(tmp_path / "weights.csv")})
