"""New patients' blocks, however they are given, and the estimator's."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sksurv.util import Surv

import bencox
from bencox import BenCox, BencoxError
from bencox.cli.commands import main
from bencox.evaluation.apply import apply_model
from bencox.model.file import save_model
from bencox.settings.resolved import PredictionSettings
from block_helpers import BLOCKS, TABLE, block_cohort
from helpers import fit, read

pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
MUTATIONS = list(TABLE.filter(like="_mut"))
SEQUENCED = TABLE[:280].fillna({"PANEL_mut": 0})
EXTERNAL = PredictionSettings(dataset="other", horizon_years=5, ibs_years=5)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    cohort = block_cohort(tmp_path_factory.mktemp("blocks"))
    return fit(cohort, {"method": "cox", "blocks": True, "covariates": ["age"]})[0]


def scores(model, data, **options):
    return bencox.predict(model, data, 5, **options)["risk_score"].to_numpy()


def maf(table):
    """Everyone has a row, since nearly all have ALWAYS and all get a silent one."""
    rows = table.melt("patient_id", MUTATIONS).query("value == 1")
    listed = pd.DataFrame(
        {
            "Hugo_Symbol": rows["variable"].str.removesuffix("_mut"),
            "Variant_Classification": "Missense_Mutation",
            "Tumor_Sample_Barcode": rows["patient_id"],
        }
    )
    silent = {"Hugo_Symbol": "TP53", "Variant_Classification": "Silent"}
    return pd.concat([listed, pd.DataFrame(silent | {"Tumor_Sample_Barcode": table["patient_id"]})])


def test_a_score_is_the_sum_over_blocks_and_a_missing_block_adds_nothing(model):
    part = model.components[0]
    tags = {"mutations": "_mut", "cna": "_cna", "protein": "_rppa", "": ""}
    terms = [term.rpartition(":") for term in part.predictors.terms]
    x = TABLE[[feature + tags[block] for block, _, feature in terms]]
    sd = x.std().where(~x.columns.str.endswith(("_mut", "_cna")), 1)
    risks = bencox.predict(model, TABLE, 5)
    expected = ((x - x.mean()) / sd).fillna(0) @ part.mean
    np.testing.assert_allclose(risks["risk_score"], expected, atol=1e-5)
    assert (risks["warnings"][:180] == "").all() and risks["risk"].notna().all()
    assert risks["warnings"].str.contains("block protein is missing").sum() == 120
    assert risks.index[risks["warnings"].str.contains("block mutations")].min() == 280
    alone = bencox.predict(model, TABLE[-1:], 5)
    assert alone["warnings"][0] == risks["warnings"][299] and alone["missing_genes"][0] == 6
    no_genes = bencox.predict(model, TABLE.assign(A=np.nan, B=np.nan, C=np.nan)[:1], 5)
    assert no_genes["warnings"][0].startswith("the block expression is missing")


def test_every_way_to_give_mutations_gives_the_same_risks(model, tmp_path):
    expected, rest = scores(model, SEQUENCED), SEQUENCED.drop(columns=MUTATIONS)
    matrix = SEQUENCED.set_index("patient_id")[MUTATIONS]
    bare = matrix.rename(columns=lambda name: name.removesuffix("_mut"))
    maf(SEQUENCED).to_csv(tmp_path / "calls.maf", sep="\t", index=False)
    for source in (matrix[::-1], bare, bare.T, matrix == 1, tmp_path / "calls.maf"):
        np.testing.assert_array_equal(scores(model, rest, blocks={"mutations": source}), expected)
    as_terms = rest.join(bare.add_prefix("mutations:"), on="patient_id")
    changes = SEQUENCED.assign(TP53_mut=SEQUENCED["TP53_mut"].map({0: "0", 1: "R175H"}))
    for table in (as_terms, changes, SEQUENCED.rename(columns=str.upper)):
        np.testing.assert_array_equal(scores(model, table), expected)
    genes = SEQUENCED.set_index("patient_id")[["A", "B", "C"]].T.rename_axis("gene")
    np.testing.assert_array_equal(scores(model, genes, clinical=SEQUENCED[::-1]), expected)


def test_in_a_list_a_gene_without_a_row_is_wild_type_and_a_patient_without_one_is_not(model):
    few = SEQUENCED[100:104].assign(KRAS_mut=0)
    risks = bencox.predict(model, few, 5, blocks={"mutations": maf(few[:3]).reset_index(drop=True)})
    np.testing.assert_array_equal(risks["risk_score"][:3], scores(model, few)[:3])
    assert risks["warnings"].str.contains("mutations is missing").tolist() == [0, 0, 0, 1]


def test_a_list_with_no_rows_makes_wild_type_only_of_those_it_says_were_sequenced(model, tmp_path):
    few = SEQUENCED[100:102]
    (tmp_path / "none.maf").write_text(
        "#sequenced_samples: P100\nHugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\n"
    )
    expected = few.assign(**{name: [0, np.nan] for name in MUTATIONS})
    found = scores(model, few, blocks={"mutations": tmp_path / "none.maf"})
    np.testing.assert_array_equal(found, scores(model, expected))


def test_the_command_takes_a_blocks_file(model, tmp_path, capsys):
    save_model(model, file := tmp_path / "m.bencox")
    SEQUENCED.drop(columns=MUTATIONS).to_csv(tmp_path / "new.csv", index=False)
    maf(SEQUENCED).to_csv(calls := tmp_path / "calls.maf", sep="\t", index=False)
    command = ["predict", str(file), str(tmp_path / "new.csv"), "--years", "5"]
    for arguments, message in (
        ([], "like '*_mut', or give the block's own file with --block mutations=FILE"),
        (["--block", str(calls)], "takes NAME=FILE"),
        (["--block", f"muts={calls}"], "takes 'mutations', 'cna', 'protein', and not 'muts'"),
        (["--block", f"mutations={calls}", "--output", str(calls)], "command's other files"),
    ):
        assert main(command + arguments) == 1 and message in capsys.readouterr().err
    output = tmp_path / "risks.tsv"
    assert main([*command, "--block", f"mutations={calls}", "--output", str(output)]) == 0
    found = pd.read_csv(output, sep="\t")["risk_score"]
    np.testing.assert_allclose(found, scores(model, SEQUENCED), atol=1e-4)
    assert main([*command, "--allow-missing-genes", "--output", str(output)]) == 0
    assert pd.read_csv(output, sep="\t")["warnings"].str.contains("mutations is missing").all()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.assign(TP53_mut=0.4), "0.4 is no mutation call"),
        (TABLE.assign(TP53_mut=TABLE["TP53_mut"] + 1), "2 is no mutation call"),
        (TABLE.drop(columns="KRAS_mut"), "1 of the model's 4 features in mutations: 'KRAS'"),
        (TABLE.assign(**TABLE.filter(like="_cna") + 2), "cna as numbers of copies, where"),
        (TABLE.assign(**TABLE.filter(like="_cna") / 3), "cna as log ratios, where"),
        (TABLE.assign(**TABLE.filter(like="_rppa") * 50), "block protein of .* another scale"),
        (TABLE.drop(columns="patient_id").set_index("TP53_mut").reset_index(), "no column of pat"),
    ],
)
def test_blocks_that_would_give_wrong_risks_are_refused(model, table, message):
    with pytest.raises(BencoxError, match=message):
        bencox.predict(model, table)


def test_a_number_above_one_among_mutations_is_named(model):
    table = TABLE[:2].assign(KRAS_mut=[0, 99])
    with pytest.warns(bencox.BencoxWarning, match=r"\(P1\), column 'KRAS_mut': 99 counts as mut"):
        bencox.predict(model, table)


def test_a_code_among_copy_number_calls_is_flagged(model):
    table = TABLE[:40].assign(MYC_cna=np.r_[-9, TABLE["MYC_cna"][1:40]])
    flags = bencox.predict(model, table, 5)["warnings"]
    assert flags[0].startswith("cna:MYC = -9 is out of range") and not any(flags[1:])


def test_a_model_without_expression_never_rescales_and_takes_its_blocks_file(tmp_path):
    cohort = block_cohort(tmp_path)
    del cohort["genes"]
    model, _ = fit(cohort, {"method": "cox", "blocks": ["mutations"]})
    mutants = SEQUENCED.query("TP53_mut == 1")
    expected = scores(model, mutants.reset_index(drop=True))
    assert expected.mean() > 0.3 and not model.genes
    listed = maf(mutants).sort_index(kind="stable").reset_index(drop=True)
    found = bencox.predict(model, listed, 5, standardise="cohort").set_index("patient_id")
    np.testing.assert_array_equal(found["risk_score"][mutants["patient_id"]], expected)


def test_external_validation_scores_as_predict_does_and_needs_each_block(model, tmp_path):
    cohort = block_cohort(tmp_path)
    for settings in (EXTERNAL, EXTERNAL.only(PredictionSettings, dataset="test")):
        (found,), record = apply_model(model, read(cohort), settings)
        np.testing.assert_allclose(found.columns["risk_score"], scores(model, TABLE), atol=1e-6)
        assert "for 20 of 300 patients: the block mutations" in " ".join(record["warnings"])
        assert not record["named_patients"] and "protein" in found.columns["warnings"][-1]
    del cohort["blocks"]["cna"]
    with pytest.raises(BencoxError, match="no block cna of the kind copy_number"):
        apply_model(model, read(cohort), EXTERNAL)


X = TABLE.set_index("patient_id").drop(columns=["site", "months", "status", "cause"])
Y = Surv.from_arrays(TABLE["status"] == "dead", TABLE["months"])
SHORT = {"chains": 2, "draws": 100, "continuations": 0, "random_state": 1, "verbose": False}


@pytest.mark.parametrize("prior", ["mixture", {"mutations": "horseshoe"}])
def test_the_estimator_takes_blocks(tmp_path, prior):
    estimator = BenCox(covariates=["age"], blocks=BLOCKS, prior=prior, time_unit="months", **SHORT)
    model = pickle.loads(pickle.dumps(clone(estimator).fit(X, Y)))
    assert model.get_params()["blocks"] == BLOCKS and len(model.coef_) == X.shape[1]
    assert model.coef_["mutations:ONCE"] == 0
    assert model.summary().loc["mutations:TP53", "lower"] > 0.3
    assert model.effect_sd_["features"].to_dict() == {
        "expression": 3,
        "mutations": 4,
        "cna": 2,
        "protein": 2,
    }
    assert model.effect_sd_["effect_sd"].idxmin() == "protein"
    model.save(tmp_path / "m.bencox")
    np.testing.assert_array_equal(scores(tmp_path / "m.bencox", X), model.predict(X))
    assert "block mutations is missing" in model.predict_risk(X[-1:], 60)["warnings"].iloc[0]
    with pytest.raises(ValueError, match="sample 'P0', feature 'KRAS': 2 is no mutation call"):
        model.predict(X.assign(KRAS_mut=2))


def test_the_estimator_takes_an_array_of_mutations_alone():
    x = SEQUENCED[MUTATIONS[:3]].to_numpy()
    blocks = {"mutations": {"kind": "mutation", "columns": range(3)}}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = BenCox(blocks=blocks, **SHORT).fit(x, Y[:280])
    assert model.coef_.idxmax() == "mutations:x0" and model.score(x, Y[:280]) > 0.55
    assert all("converge" in str(note.message) or "ESS" in str(note.message) for note in caught)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"blocks": ["mutations"]}, "must be a dict"),
        ({"blocks": {"m": {"kind": "mutation"}}}, "give its `columns`"),
        ({"blocks": {"m": {"kind": "snv", "columns": "*_mut"}}}, "blocks.m.kind: .*mutation"),
        ({"blocks": {"m": {"kind": "mutation", "columns": "*_snv"}}}, r"no column like '\*_snv'"),
        ({"blocks": BLOCKS | {"m": BLOCKS["mutations"]}}, "both the blocks mutations and m"),
        ({"blocks": {"expression": BLOCKS["protein"]}}, "cannot be named"),
        ({"blocks": BLOCKS, "hyperprior": "half_cauchy"}, "only under `hyperprior: scaled`"),
        ({"blocks": BLOCKS, "prior": {"muts": "horseshoe"}}, "`prior` names 'muts'"),
    ],
)
def test_the_estimator_names_a_faulty_block(arguments, message):
    with pytest.raises(ValueError, match=message):
        BenCox(**arguments).fit(X, Y)
