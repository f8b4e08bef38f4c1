"""Blocks from the filter to the fitted model, on a simulated cohort."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from bencox.errors import CannotFit
from bencox.files import store, stored
from bencox.fitting.fit import fit as fit_model
from bencox.model.file import load_model, save_model
from bencox.prepare.gene_filter import filter_genes
from bencox.settings.analyses import FilterSettings
from bencox.settings.models import Signature
from bencox.settings.resolved import FitSettings
from block_helpers import TABLE, block_cohort
from helpers import CAUSES, OUTCOME, fit, read

ALL_BLOCKS = ["expression", "mutations", "cna", "protein"]


def filtered(cohort, train=None, **settings):
    patients = read(cohort).patients
    train = np.ones(len(patients.ids), bool) if train is None else train
    return filter_genes(patients, train, FilterSettings(variance_quantile=0, **settings))


def names(scaling):
    return [gene.name for gene in scaling.genes]


def test_alterations_are_counted_among_the_training_patients(tmp_path):
    train = np.arange(len(TABLE)) >= 50
    found = filtered(block_cohort(tmp_path), train)
    assert names(found.blocks["mutations"]) == ["TP53", "KRAS", "PANEL"]
    assert found.left_out["mutations"] == {
        "rarely_altered": ["EARLY", "ONCE"],
        "nearly_always_altered": ["ALWAYS"],
    }
    mutations = TABLE[train].filter(like="_mut")
    assert list(found.patients_altered["mutations"].values()) == mutations.sum().tolist()
    assert found.patients_altered["cna"]["MYC"] == (TABLE["MYC_cna"][train] != 0).sum()
    assert "EARLY" in names(filtered(block_cohort(tmp_path)).blocks["mutations"])
    store(found, tmp_path / "genes.pickle")
    again = stored(tmp_path / "genes.pickle")
    assert again.patients_altered == found.patients_altered
    assert (again.blocks["cna"].kind, again.blocks["cna"].coding) == ("copy_number", "calls")


def test_copies_are_counted_from_two_and_ratios_need_only_vary(tmp_path):
    copies = TABLE.assign(MYC_cna=TABLE["MYC_cna"] + 2, PTEN_cna=2)
    found = filtered(block_cohort(tmp_path, copies))
    assert found.patients_altered["cna"] == {"MYC": (TABLE["MYC_cna"] != 0).sum(), "PTEN": 0}
    found = filtered(block_cohort(tmp_path, TABLE.assign(MYC_cna=TABLE["A"] / 9, PTEN_cna=0.1)))
    assert found.left_out["cna"] == {"constant": ["PTEN"]} and "cna" not in found.patients_altered


def test_patients_who_lack_a_block_cost_it_no_feature_and_do_not_shape_its_ranks(tmp_path):
    model, train = fit(
        block_cohort(tmp_path), {"method": "cox", "blocks": ["protein"], "scaling": "robust"}
    )
    scaling = model.components[0].predictors.blocks["protein"]
    scores, measured = (
        scaling.standardise(train.patients.blocks["protein"]),
        TABLE["P_rppa"].notna(),
    )
    assert names(scaling) == ["P", "Q"] and not scores[~measured].any()
    assert np.mean(np.abs(scores[measured]) < 0.6745) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("scaling", ["standard", "robust"])
def test_hazard_ratios_are_in_natural_units_as_in_scikit_survival(tmp_path, scaling):
    settings = {"method": "cox", "blocks": ["mutations", "cna"], "scaling": scaling}
    model, _ = fit(block_cohort(tmp_path), settings)
    summary = pd.DataFrame(model.components[0].summary).set_index("term")
    columns = ["TP53_mut", "KRAS_mut", "PANEL_mut", "EARLY_mut", "MYC_cna", "PTEN_cna"]
    x = TABLE[columns].fillna(TABLE[columns].mean())
    expected = CoxPHSurvivalAnalysis(ties="efron").fit(
        x, Surv.from_arrays(TABLE["status"] == "dead", TABLE["months"])
    )
    np.testing.assert_allclose(summary["mean"], expected.coef_, atol=1e-4)
    assert summary.loc[["mutations:TP53", "cna:MYC"], ["block", "unit"]].to_numpy().tolist() == [
        ["mutations", "mutant vs wild type"],
        ["cna", "per copy-number unit"],
    ]


def test_an_emptied_block_stops_only_a_model_that_has_no_other(tmp_path):
    cohort = block_cohort(tmp_path, min_patients=200)
    assert any("no feature of mutations is left" in note for note in filtered(cohort).warnings)
    model, _ = fit(cohort, {"method": "cox", "blocks": ["expression", "mutations"]})
    assert list(model.blocks) == ["expression"]
    with pytest.raises(CannotFit, match="no feature of 'mutations'.*lower the block's `min_pat"):
        fit(cohort, {"method": "cox", "blocks": ["mutations"]})


@pytest.mark.parametrize("method", ["cox", "ridge", "lasso", "elastic_net"])
def test_every_method_takes_blocks_causes_and_strata(tmp_path, method):
    cohort = block_cohort(tmp_path) | {"outcome": OUTCOME | {"causes": CAUSES}}
    strata = ["site"] if method in ("cox", "ridge") else []
    causes = {
        "cancer": {"blocks": True, "strata": strata},
        "other": {"blocks": ["mutations"], "covariates": ["age"]},
    }
    model, _ = fit(cohort, {"method": method, "causes": causes})
    save_model(model, tmp_path / "m.bencox")
    cancer, other = load_model(tmp_path / "m.bencox").components
    assert list(cancer.predictors.blocks) == ALL_BLOCKS
    assert other.summary["block"] == ["mutations"] * 4 + [""]
    assert cancer.mean[cancer.predictors.terms.index("mutations:TP53")] > 0.3


def test_a_signature_is_the_least_squares_image_across_blocks(tmp_path):
    full, train = fit(block_cohort(tmp_path), {"method": "cox", "blocks": True})
    settings = full.fit_settings.only(FitSettings, method=Signature(of="m", max_genes=3))
    short = fit_model("s", train, settings, full=full).model.components[0]
    assert short.summary["term"] == ["A", "mutations:TP53", "cna:MYC"]
    assert list(short.predictors.blocks) == ALL_BLOCKS[:3]
    whole = full.components[0]
    x = np.c_[TABLE["A"] / TABLE["A"].std(), TABLE["TP53_mut"], TABLE["MYC_cna"]]
    x = np.nan_to_num(x - np.nanmean(x, axis=0))
    expected = np.linalg.lstsq(x, whole.predictors.matrix(train.patients) @ whole.mean)[0]
    np.testing.assert_allclose(short.mean, expected, atol=1e-5)


def test_a_model_file_does_not_count_a_rare_mutations_carriers(tmp_path):
    stored = []
    for carriers in (1, 4):
        table = TABLE.assign(ONCE_mut=(np.arange(len(TABLE)) < carriers) * 1.0)
        table["ONCE_mut"] = table["ONCE_mut"].where(TABLE["TP53_mut"].notna())
        cohort = block_cohort(tmp_path, table, min_patients=1)
        assert any("raise `min_patients` to 5" in note for note in filtered(cohort).warnings)
        model, _ = fit(cohort, {"method": "ridge", "penalty": 5, "blocks": ["mutations"]})
        save_model(model, tmp_path / "m.bencox")
        with zipfile.ZipFile(tmp_path / "m.bencox") as archive:
            stored.append(json.loads(archive.read("model.json"))["components"][0]["blocks"])
    assert stored[0] == stored[1] and ["ONCE", "", ""] in stored[0]["mutations"]["genes"]
