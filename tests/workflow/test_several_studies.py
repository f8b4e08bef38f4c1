"""A cohort of studies, from its config to its report."""

import numpy as np
import pytest
from sksurv.metrics import concordance_index_censored

import bencox
from bencox.files import read_tsv
from helpers import COVARIATES, table_cohort
from study_helpers import GENES, SIZES, study_table, study_tables, write_studies
from workflow_helpers import planned, run

pytestmark = pytest.mark.xdist_group("several_studies")
MODELS = ["null_cox", "lasso", "published", "ben_auto", "short"]


@pytest.fixture(scope="module")
def analysis(tmp_path_factory, binary):
    folder = tmp_path_factory.mktemp("several_studies")
    cohorts = write_studies(folder, covariates=COVARIATES)
    for seed, name in enumerate(["east", "abroad"], 5):
        study_table(name, 50, seed, 7, -30).to_csv(folder / f"{name}.csv", index=False)
        cohorts[name] = table_cohort(f"{name}.csv")
    (folder / "weights.csv").write_text(f"gene,weight\n{GENES[0]},1\nG5,0.25\nABSENT,0.75\n")
    (folder / "sets.gmt").write_text("\t".join(["first", "", *GENES[3:9]]))
    config = {
        "run": ["mine"],
        "cohorts": cohorts,
        "models": {
            "published": {"method": "score", "weights": "weights.csv"},
            "short": {"method": "signature", "of": "ben_auto", "max_genes": 2},
        },
        "analyses": {
            "mine": {
                "cohort": "mine",
                "models": MODELS,
                "external": ["east", "abroad"],
                "cross_validation": {"folds": 2},
                "subgroups": ["er"],
                "treatment": "er",
                "gene_sets": "sets.gmt",
                "sampler": {
                    "chains": 2,
                    "draws": 100,
                    "continuations": 0,
                    "require_convergence": False,
                },
                "bootstrap": {"replicates": 100},
                "figures": {"dpi": 50},
            }
        },
    }
    run(folder, config)
    return folder, config, lambda name: read_tsv(folder / f"results/mine/tables/{name}.tsv")


def test_each_study_is_judged_alone_and_nothing_is_pooled(analysis):
    folder, _, table = analysis
    each, rows = table("studies"), table("out_of_fold")
    left_out = each.query("validation == 'left_out' and metric == 'c_index'")
    assert len(left_out) == len(MODELS) * len(SIZES)
    for row in left_out.itertuples():
        own = rows[(rows["model"] == row.model) & (rows["study"] == row.study)]
        c = concordance_index_censored(own["event"] == 1, own["time_days"], own["risk_score"])[0]
        assert (row.patients, row.estimate) == (SIZES[row.study], pytest.approx(c, abs=1e-6))
    overall = table("meta_analysis").query("model == 'ben_auto' and metric == 'c_index'")
    assert overall["validation"].tolist() == ["left_out", "cross_validation", "external"]
    assert overall["studies"].tolist() == [3, 3, 2]
    values = each.query("model == 'ben_auto' and metric == 'c_index'").groupby("validation")[
        "estimate"
    ]
    assert (
        overall.set_index("validation")["estimate"]
        .sort_index()
        .between(values.min(), values.max())
        .all()
    )
    assert "The 95% prediction interval of C is" in (folder / "results/mine/report.html").read_text(
        "utf-8"
    )
    assert not list(folder.glob("results/mine/tables/leave_group_out*"))
    assert set(table("risk_groups")["dataset"]) == {*SIZES, "east", "abroad"}
    assert [f"study: {name}" for name in SIZES] == list(table("characteristics"))[1:4]


def test_a_gene_sets_effect_rests_on_every_study_whatever_the_model(analysis):
    sets = analysis[2]("gene_sets").set_index("model")
    assert sets.index.tolist() == ["lasso", "ben_auto"]
    assert set(sets["patients"]) == {sum(SIZES.values())}
    assert sets["lower"].max() < sets["effect"].min() <= sets["effect"].max() < sets["upper"].min()


def test_coverage_counts_what_each_study_lacks(analysis):
    coverage = analysis[2]("coverage").set_index(["model", "study"])
    assert coverage.loc[("ben_auto", "south"), ["features", "measured"]].tolist() == [12, 11]
    assert coverage.loc["published", "weight"].tolist() == pytest.approx([0.625, 0.5, 0.625])


@pytest.mark.filterwarnings("ignore::bencox.errors.BencoxWarning")
def test_the_saved_models_predict_as_the_workflow_did(analysis):
    folder, _, table = analysis
    for model in ("ben_auto", "short", "published"):
        file = folder / f"results/mine/models/{model}.bencox"
        expected = table("predictions").query("model == @model and dataset == 'east'")
        found = bencox.predict(file, folder / "east.csv", expected["years"].iloc[0])
        assert np.sort(found["risk"]) == pytest.approx(np.sort(expected["risk"]), abs=1e-5)
        assert (
            bencox.predict(file, study_tables()["west"][:1], 2, study="west")["risk"].notna().all()
        )


def test_new_weights_refit_only_their_own_model(analysis):
    folder, config, _ = analysis
    assert not planned(folder, config)
    (folder / "weights.csv").write_text(f"gene,weight\n{GENES[0]},1\n")
    fits = {job for job in planned(folder, config) if job.startswith(("fit", "folds", "chain"))}
    assert fits and all("published" in job for job in fits)
