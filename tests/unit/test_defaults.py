"""What everyone gets without asking, and what the paper's analyses state."""

import numpy as np
import pytest
import yaml

import bencox
from bencox.errors import ConfigError
from bencox.fitting import fit as library
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients
from bencox.prepare.gene_filter import filter_genes
from bencox.settings.analyses import Evaluation, FilterSettings
from bencox.settings.plan import Plan
from helpers import COVARIATES, ROOT, fit, read, table_cohort


def analysis_of(declared=None, cohort=None, **own):
    config = {
        "cohorts": {"mine": cohort or table_cohort("unread.csv", covariates=COVARIATES)},
        "models": declared or {},
        "analyses": {"mine": {"cohort": "mine", **own}},
    }
    return Plan(config)["mine"]


def test_an_analysis_has_the_starters_models():
    starter = yaml.safe_load((ROOT / "config/starter.yaml").read_text())
    assert analysis_of().models == starter["analyses"]["mine"]["models"]


def test_ties_and_tuning():
    models = {"own": {"method": "ridge"}, "index": {"method": "score", "column": "age"}}
    expected = dict.fromkeys(["own", "index", "clinical", "ben_auto", "fair_ridge"], "efron")
    expected |= dict.fromkeys(["lasso", "elastic_net", "ridge", "ben", "signature"], "breslow")
    analysis = analysis_of(models, models=list(expected))
    assert {name: analysis.components[name]["all"].ties for name in expected} == expected
    tuned = [analysis.method(name).tune for name in ("own", "lasso", "elastic_net", "ridge")]
    assert tuned == ["deviance", "deviance", "deviance", "c_index"]


def test_the_papers_analyses_state_the_papers_settings():
    plan = Plan({})
    audit = plan.config.paper_audit
    for analysis in map(
        plan.__getitem__, ["metabric", audit.priors, *audit.death, *audit.inverted]
    ):
        for model in set(analysis.models) - {"null_cox"}:
            settings = analysis.fit_settings(model, "holdout")
            assert settings.filter == FilterSettings(variance_quantile=0.1, patients="all")
            assert settings.components[0].ties == "breslow"
    assert plan["metabric"].models == ["null_cox", "ridge", "ben"]


def test_a_model_is_like_another():
    models = {
        "mine": {"like": "ben_auto_clinical", "periods": [5]},
        "second": {"like": "mine", "scaling": "standard"},
    }
    analysis = analysis_of(models, models=["ben_auto_clinical", *models])
    assert analysis.method("mine") == analysis.method("ben_auto_clinical")
    part = analysis.components["second"]["all"]
    assert part.periods == [5] and list(part.covariates) == list(COVARIATES)
    assert analysis.method("second").scaling == "standard" and not analysis.labels.models["mine"]
    with pytest.raises(ConfigError, match="models.mine.like: .* Did you mean 'ben_auto'"):
        analysis_of({"mine": {"like": "ben_atuo"}})
    with pytest.raises(ConfigError, match="like each other in a circle"):
        analysis_of({"a": {"like": "b"}, "b": {"like": "a"}})


@pytest.mark.parametrize(
    ("genes", "z_scores", "asked", "dropped"),
    [(999, False, None, 0), (1000, False, None, 100), (1000, True, None, 0), (50, True, 0.1, 5)],
)
def test_the_filter_leaves_panels_and_z_scores_alone(genes, z_scores, asked, dropped):
    values = np.random.default_rng(0).lognormal(1, 0.6, (100, genes)).astype(np.float32)
    if z_scores:
        values = (values - values.mean(axis=0)) / values.std(axis=0)
    ids, train = list(map(str, range(100))), np.arange(100) < 80

    def kept(values):
        block = Block("test", ids, [Gene(f"G{j}") for j in range(genes)], values)
        patients = Patients.of_expression(block, Columns("test", [], [[]] * 100, ids))
        settings = FilterSettings(variance_quantile=asked)
        return filter_genes(patients, train, settings).blocks["expression"].genes

    assert len(kept(values)) == genes - dropped
    assert kept(np.where(train[:, None], values, values[:, ::-1] * 9)) == kept(values)


@pytest.mark.parametrize(("gaps", "imputations"), [(15, None), (16, 10)])
def test_covariates_are_imputed_once_one_lacks_over_a_tenth(table, tmp_path, gaps, imputations):
    table.assign(age=table["age"].mask(table.index < gaps)).to_csv(tmp_path / "a.csv", index=False)
    cohort = table_cohort(tmp_path / "a.csv", covariates=COVARIATES)
    settings = analysis_of(cohort=cohort, models=["clinical"]).fit_settings("clinical", "all")
    (part,) = library.fit("clinical", read(cohort), settings).model.components
    assert part.details.get("imputations") == imputations
    assert bool(part.predictors.imputation) == bool(imputations)


def test_horizons_follow_a_short_follow_up(table, tmp_path):
    assert dict(Evaluation().within(7)) == {"horizon_years": 5, "ibs_years": 7}
    assert dict(Evaluation(ibs_years=8).within(3)) == {"horizon_years": 3, "ibs_years": 8}
    table.assign(months=table["months"].clip(upper=42)).to_csv(tmp_path / "a.csv", index=False)
    model, _ = fit(table_cohort(tmp_path / "a.csv"), {"method": "cox"})
    found = bencox.predict(model, table[:1])
    assert found["years"].tolist() == [3] and found["risk"].notna().all()
