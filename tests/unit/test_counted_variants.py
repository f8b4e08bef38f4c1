"""Which variants count, and which copy numbers were measured."""

import numpy as np
import pandas as pd
import pytest

import bencox
from helpers import SHARED, fit, needs_shared, read
from portal_files import CLINICAL, IDS, OUTCOME, VALUES, cohort_of, refusal, tabs

MUTANT = IDS[:20]
CLASS = "Variant_Classification"


def calls(counting, others, gene="TP53"):
    """The first 20 patients have the rows that count, in turn, and everyone has all the others."""
    rows = [counting[k % len(counting)] | {"sample": name} for k, name in enumerate(MUTANT)]
    rows += [own | {"sample": name} for name in IDS for own in others]
    return pd.DataFrame([{"Hugo_Symbol": gene} | row for row in rows])


def with_list(folder, rows, kind="mutation", **keys):
    rows.to_csv(folder / "calls.maf", sep="\t", index=False)
    return cohort_of(
        folder, blocks={"b": {"kind": kind, "file": str(folder / "calls.maf"), **keys}}
    )


def mutant(cohort):
    block = cohort.patients.blocks["b"]
    return [name for name, own in zip(block.ids, block.values, strict=True) if own.any()]


def under(heading, values, **more):
    return [{heading: value, **more} for value in values.split()]


def annovar(*pairs):
    return [{"Func.refGene": place, "ExonicFunc.refGene": effect} for place, effect in pairs]


LISTS = {
    "VEP": (
        under("Consequence", "stop_gained,NMD_transcript_variant protein_altering_variant")
        + under("Consequence", "splice_region_variant&intron_variant disruptive_inframe_deletion"),
        under("Consequence", "intron_variant,NMD_transcript_variant upstream_gene_variant")
        + under("Consequence", "synonymous_variant&NMD_transcript_variant"),
    ),
    "ANNOVAR": (
        annovar(("splicing", "."), ("exonic", "nonframeshift deletion")),
        annovar(
            ("intronic", "."), ("UTR3", ""), ("exonic", "synonymous SNV"), ("ncRNA_splicing", ".")
        ),
    ),
    "ICGC": (
        under("consequence_type", "missense_variant", mutation_type="single base substitution"),
        under("consequence_type", "exon_variant intron_variant", mutation_type="deletion"),
    ),
    "filters": (
        under("FILTER", "PASS . wga", **{CLASS: "Nonsense_Mutation"}),
        under("FILTER", "panel_of_normals wga,oxog", **{CLASS: "Nonsense_Mutation"}),
    ),
    "validation": (
        under("Validation_Status", "Untested Valid", **{CLASS: "Missense_Mutation"}),
        under("Validation_Status", "Redacted", **{CLASS: "Missense_Mutation"}),
    ),
    "a class that says nothing": (
        under(CLASS, "SNP", Variant_Type="CODING") + under(CLASS, "DEL", HGVSp_Short="p.R175fs"),
        under(CLASS, "SNP Deletion", Variant_Type="INTRON") + under(CLASS, "Targeted_Region"),
    ),
}


@pytest.mark.parametrize("form", LISTS)
def test_what_counts(tmp_path, form):
    assert mutant(read(with_list(tmp_path, calls(*LISTS[form])))) == MUTANT


@pytest.mark.parametrize("promoter", ["5'Flank", "upstream_gene_variant"])
def test_terts_promoter_counts_and_no_other(tmp_path, promoter):
    others = [{CLASS: promoter, "Hugo_Symbol": "TERT-AS1"}, {CLASS: "3'Flank"}]
    cohort = read(with_list(tmp_path, calls([{CLASS: promoter}], others, "TERT")))
    assert mutant(cohort) == MUTANT
    assert cohort.patients.blocks["b"].read_as[1:] == [
        "Variants counted: TERT's promoter (20).",
        f"Variants not counted: {promoter} (60), 3'Flank (60).",
    ]
    matrix = pd.DataFrame({"TERT": [promoter] * 20 + ["WT"] * 40, "KRAS": promoter}, IDS)
    for table in (matrix.reset_index(names="sample"), matrix.T.reset_index(names="gene")):
        assert mutant(read(with_list(tmp_path, table))) == MUTANT
    table = CLINICAL.join(matrix.add_suffix("_mut"), on="patient_id")
    blocks = {"b": {"kind": "mutation", "columns": "*_mut"}}
    assert mutant(read(cohort_of(tmp_path, None, table, blocks=blocks))) == MUTANT


@pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
def test_an_unknown_class_is_named_and_counts_once_it_is_listed(tmp_path):
    rows = calls(under(CLASS, "Damaging"), under(CLASS, "Benign"))
    refusal(with_list(tmp_path, rows), "'Damaging', 'Benign'.*80 rows not counted.*`counted`")
    settings = with_list(tmp_path, rows, counted=["damaging"])
    model, cohort = fit(settings, {"method": "ridge", "penalty": 1, "blocks": ["b"]})
    assert mutant(cohort) == MUTANT and "silent: 'Benign'" in cohort.record["warnings"][0]
    scores = bencox.predict(model, tmp_path / "calls.maf", 2).set_index("patient_id").risk_score
    assert scores[MUTANT].nunique() == 1 and scores.nunique() == 2


def portal_study(folder, kind, data, meta="", **files):
    clinical = CLINICAL.rename(columns={"patient_id": "SAMPLE_ID"}).assign(PATIENT_ID=IDS)
    files |= {
        "data_clinical_sample": clinical.to_csv(sep="\t", index=False),
        "data_mrna": tabs(VALUES, "Hugo_Symbol"),
        "data_b": data.to_csv(sep="\t", index=False),
        "meta_b": f"stable_id: b\ndata_filename: data_b.txt\n{meta}",
    }
    for name, text in files.items():
        (folder / f"{name}.txt").write_text(text)
    portal, blocks = (
        {"archive": str(folder), "profile": "mrna"},
        {"b": {"kind": kind, "profile": "b"}},
    )
    return read({"cbioportal": portal, "outcome": OUTCOME, "blocks": blocks})


def test_a_studys_own_filter_takes_the_place_of_the_usual_one(tmp_path):
    rows = calls(under(CLASS, "Intron Targeted_Region"), under(CLASS, "Silent Splice_Region"))
    meta = "variant_classification_filter: Silent, Splice_Region"
    cohort = portal_study(tmp_path, "mutation", rows, meta)
    assert mutant(cohort) == MUTANT
    assert cohort.record["reading"]["blocks"]["b"]["classes_left_out"] == [
        "Silent",
        "Splice_Region",
    ]


def test_copy_number_obeys_its_own_panel_and_a_partial_loss_is_deep(tmp_path):
    values = pd.DataFrame([[-1.5, 0] * 30, [0] * 30 + [0, 1] * 15], ["A", "B"], IDS)
    panels = pd.DataFrame({"mutations": "large", "b": ["small"] * 30 + ["large"] * 30}, IDS)
    cohort = portal_study(
        tmp_path,
        "copy_number",
        values.reset_index(names="Hugo_Symbol"),
        data_gene_panel_matrix=tabs(panels, "SAMPLE_ID"),
        data_gene_panel_small="stable_id: small\ngene_list: A",
        data_gene_panel_large="stable_id: large\ngene_list: A\tB\tC",
    )
    expected = [[-2, 0] * 30, [np.nan] * 30 + [0, 1] * 15]
    np.testing.assert_array_equal(cohort.patients.blocks["b"].values.T, expected)


def test_among_log_ratios_it_is_only_a_number(tmp_path):
    table = pd.DataFrame({"sample": IDS, "A": [-1.5, 0.25] * 30})
    assert read(with_list(tmp_path, table, "copy_number")).patients.blocks["b"].values.min() == -1.5


def real_block(folder, file, kind, ids):
    table = pd.DataFrame({"patient_id": ids, "days": range(400, 400 + len(ids)), "status": 1})
    table.to_csv(folder / "p.csv", index=False)
    blocks = {"b": {"kind": kind, "file": str(file)}}
    cohort = read({"table": str(folder / "p.csv"), "outcome": OUTCOME, "blocks": blocks})
    block = cohort.patients.blocks["b"]
    return pd.DataFrame(block.values, block.ids, [gene.name for gene in block.genes])


@needs_shared
def test_gistics_real_peaks_are_read_once_with_deletions_negative(tmp_path):
    plain = pd.read_csv(file := SHARED / "data/portals/all_lesions.conf_99.txt.gz", sep="\t")
    ids = [name for name in plain if name.startswith("TCGA")]
    found = real_block(tmp_path, file, "copy_number", ids)
    np.testing.assert_allclose(found.loc[ids].T, plain[ids][16:], rtol=1e-6)


@needs_shared
def test_icgcs_real_list(tmp_path):
    file = SHARED / "data/portals/simple_somatic_mutation.open.ESCA-CN.sample.tsv.gz"
    plain = pd.read_csv(file, sep="\t")
    ids = [*plain.icgc_donor_id.unique(), *(f"DO{k}" for k in range(10))]
    found = real_block(tmp_path, file, "mutation", ids).stack()
    coding = plain[plain.consequence_type.str.match("missense|splice|stop|frameshift")]
    assert set(found[found == 1].index) == set(
        zip(coding.icgc_donor_id, coding.gene_affected, strict=True)
    )
