"""The default analysis on the real METABRIC, against an independent implementation's posterior."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sksurv.util import Surv

import bencox
from bencox.evaluation.accuracy import observed_expected
from bencox.evaluation.applied import Applied
from bencox.evaluation.apply import apply_model
from bencox.evaluation.bootstrap import resample
from bencox.evaluation.folds import fit_folds
from bencox.evaluation.observation import follow_up
from bencox.files import checksum, read_json, read_tsv, stored
from bencox.fitting.fit import fit
from bencox.model.file import save_model
from bencox.pipeline import job_settings
from bencox.prepare.split import part_of
from bencox.sampling.draws import load_draws, load_traces
from bencox.settings.models import Signature
from bencox.settings.plan import Plan
from bencox.settings.resolved import FitSettings
from helpers import SHARED, needs_shared, serving
from stan_helpers import assert_same_posterior
from workflow_helpers import run

pytestmark = [needs_shared, pytest.mark.xdist_group("metabric")]
ARCHIVE = SHARED / "data/cbioportal/brca_metabric.tar.gz"
GSE3143 = {
    "table": str(SHARED / "data/gse3143/clinical.csv"),
    "expression": str(SHARED / "data/gse3143/expression.csv.gz"),
    "outcome": {
        "time": "os_months",
        "unit": "months",
        "status": "os_event",
        "event": [1],
        "censored": [0],
    },
}


@pytest.fixture(scope="module")
def results(tmp_path_factory, binary):
    folder = tmp_path_factory.mktemp("metabric")
    analysis = {
        "split": {"file": str(SHARED / "reference/split.tsv")},
        "external": [{"cohort": "gse3143", "standardise": "cohort", "ibs_years": 9}],
    }
    with serving({"body": ARCHIVE.read_bytes()}) as url:
        run(
            folder,
            {
                "cohorts": {"metabric": {"cbioportal": {"archive": url}}, "gse3143": GSE3143},
                "analyses": {"metabric": analysis},
            },
        )
    return folder / "results/metabric"


def table(results, name, query="index >= 0"):
    return read_tsv(results / f"tables/{name}.tsv").query(query)


def training_patients(results):
    cohort = stored(results.parent.parent / "resources/cohorts/metabric.pickle")
    return part_of(cohort, stored(results / "work/described.pickle").split, "train")


def test_the_cohort(results):
    counts = dict(table(results, "cohort").itertuples(index=False))
    assert [
        counts[item] for item in ("patients", "events", "genes_raw", "genes_kept", "train", "test")
    ] == [1903, 1103, 489, 440, 1522, 381]
    assert round(counts["median_follow_up_years"], 1) == 16.4
    assert checksum(ARCHIVE) in read_json(results / "provenance.json")["checksums"].values()
    assert table(results, "pam50")["pam50_available"].tolist() == [8, 8]


def test_the_posterior_matches_the_reference(results):
    reference = pd.read_csv(SHARED / "reference/posterior.tsv", sep="\t", index_col="gene")
    ours = table(results, "coefficients", "model == 'ben'").set_index("term").loc[reference.index]
    assert np.corrcoef(ours["mean"], reference["mean"])[0, 1] > 0.995
    assert (ours["sd"] / reference["sd"]).mean() == pytest.approx(1, abs=0.02)
    draws = load_traces(results / "work/holdout/ben/all/draws.nc", [])
    assert 50 <= np.median(draws["lambda1"]) <= 54
    assert 0.03 <= (draws["lambda2"] > draws["lambda1"] ** 2 / 2).mean() <= 0.14
    c_index = table(
        results, "performance", "model == 'ben' and dataset == 'test' and metric == 'c_index'"
    ).iloc[0]
    assert 0.61 <= c_index["estimate"] <= 0.63 and c_index["converged"]


def test_the_external_cohort_has_its_own_horizon_and_says_what_it_lacks(results):
    ibs = table(results, "performance", "model == 'ben' and metric == 'ibs'")
    assert ibs["years"].tolist() == [10, 9] and ibs["lower"].notna().all()
    kept = set(table(results, "coefficients", "model == 'ben'")["term"])
    lacking = kept - set(pd.read_csv(GSE3143["expression"], nrows=0).columns.str.upper())
    assert table(results, "external", "model == 'ben'")[
        ["patients", "events", "genes_missing"]
    ].to_numpy().tolist() == [[158, 50, len(lacking)]]
    assert (results / "figures/gse3143/calibration.pdf").exists()
    events = (
        "there is recorded as 1 in the column os_event; in training, it is death from any cause"
    )
    assert events in (results / "report.html").read_text()
    assert table(results, "characteristics")["external: gse3143"][0] == "158"


def test_a_signature_is_validated_and_recalibrated_on_gse3143_from_its_file(results, tmp_path):
    cohorts, file = results.parent.parent / "resources/cohorts", tmp_path / "signature.bencox"
    train = training_patients(results)
    full = bencox.load_model(results / "models/ridge.bencox")
    projection = full.fit_settings.only(FitSettings, method=Signature(of="ridge"))
    save_model(fit("signature", train, projection, full=full).model, file)

    saved = {"method": "saved", "file": str(file), "standardise": "cohort"}
    analysis = {"cohort": "gse3143", "models": ["old", "new"], "split": {"test_fraction": 1}}
    plan = Plan(
        {
            "cohorts": {"gse3143": GSE3143},
            "models": {"old": saved, "new": saved | {"recalibrate": "baseline"}},
            "analyses": {"validation": analysis},
        }
    )["validation"]
    cohort = stored(cohorts / "gse3143.pickle")
    old = fit("old", cohort, plan.fit_settings("old", "holdout")).model
    assert not old.origin["overlap"]
    settings = plan.prediction_settings("new", "test")
    (before,), _ = apply_model(old, cohort, settings)

    def ratio(own):
        resampled = follow_up(own, resample(len(cohort), 1, range(1000)))
        ratios = observed_expected(resampled, own["risk"], own.horizon)
        return np.quantile(ratios, [0.025, 0.5, 0.975])

    new = fit("new", cohort, plan.fit_settings("new", "holdout"))
    folds = list(fit_folds(cohort, job_settings.folds(plan, "new", "recalibration")))

    def recalibrated(years):
        at_horizon = settings.model_copy(update={"horizon_years": years})
        applied = Applied(new.model, new.settings)
        applied.add(new.model, cohort, at_horizon)
        applied.add_folds(folds, cohort, at_horizon)
        return applied.parts[0]

    was = ratio(before)
    assert was[0] > 1 and was[1] == pytest.approx(1.4, abs=0.1)
    # The baseline pools ten events or more, so it follows these 50 on average, not at every time.
    lower, now, upper = np.array([ratio(recalibrated(years)) for years in range(2, 9)]).T
    assert (lower < 1).all() and (upper > 1).all() and now.mean() == pytest.approx(1, abs=0.05)


def test_ordinary_patients_are_not_flagged(results):
    flags = table(results, "predictions", "model == 'ben' and dataset == 'test'")["warnings"]
    assert flags.notna().mean() < 0.01
    assert table(results, "unusual_values").empty


def test_predict_reproduces_the_test_predictions_from_the_papers_table(results):
    arguments = [
        results / "models/ben.bencox",
        SHARED / "data/METABRIC_RNA_Mutation.csv.gz",
        "--years",
        "5",
    ]
    scored = pd.read_csv(
        io.BytesIO(
            subprocess.check_output([sys.executable, "-m", "bencox", "predict", *arguments])
        ),
        sep="\t",
    )
    scored.index = scored["patient_id"].map("MB-{:04}".format)
    expected, columns = (
        table(results, "predictions", "model == 'ben' and dataset == 'test'"),
        [
            "risk_score",
            "risk",
            "risk_lower",
            "risk_upper",
        ],
    )
    np.testing.assert_allclose(
        scored.loc[expected["patient_id"], columns], expected[columns], atol=1e-6
    )


def test_the_native_engine_agrees_with_cmdstan(results):
    assert read_json(results / "provenance.json")["settings"]["sampler"]["engine"] == "cmdstan"
    train = training_patients(results)
    file = results / "work/holdout/ben/all/draws.nc"
    model = bencox.load_model(results / "models/ben.bencox")
    genes = [gene.name for gene in model.genes]
    expression = train.patients.expression
    x = pd.DataFrame(expression.values, columns=[gene.name for gene in expression.genes])[genes]
    y = Surv.from_arrays(train.outcome.event, train.outcome.time)
    papers = {"hyperprior": "half_cauchy", "scaling": "standard"}
    native = bencox.BenCox(variance_quantile=0, random_state=1, verbose=False, **papers).fit(x, y)
    posterior = native.inference_data_.posterior
    theirs = load_traces(file, [])
    assert_same_posterior(
        np.dstack([np.log(posterior["lambda1"]), np.log(posterior["lambda2"]), posterior["beta"]]),
        np.dstack(
            [
                np.log(theirs["lambda1"]),
                np.log(theirs["lambda2"]),
                load_draws(file).beta,
            ]
        ),
    )
