"""Mutations, copy number and other blocks, read from simulated files in every form."""

import gzip
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from bencox.cli.check import check
from bencox.cohort.read import read_cohort
from bencox.cohort.sources import source_of
from bencox.errors import BencoxError
from bencox.files import store, stored, write_json
from bencox.inputs.blocks import HEADINGS, aligned, matching_columns, read_block
from bencox.inputs.formats import open_table
from bencox.inputs.mutation_list import with_sequenced
from bencox.inputs.variants import as_number
from bencox.pipeline.cohort_version import cohort_version, file_checksum
from bencox.settings.plan import Plan
from helpers import SHARED, needs_shared, read
from portal_files import CLINICAL, IDS, OUTCOME, VALUES, cohort_of, tabs

TRUTH = pd.DataFrame(
    np.random.default_rng(1).random((60, 4)) < 0.3, IDS, ["C3", "KRAS", "NPM1", "TP53"]
).astype(int)
PAIRS = TRUTH.stack().rename_axis(["sample", "gene"]).reset_index(name="mutated")
LIST = PAIRS[PAIRS.mutated == 1][["sample", "gene"]]
NO_ROW = TRUTH.sum(axis=1) == 0
PROTEIN = TRUTH.map({0: "0", 1: "H178P"}.get)


def maf(suffix="", rows=LIST, kind="Missense_Mutation"):
    return pd.DataFrame(
        {
            "Hugo_Symbol": rows.gene,
            "Entrez_Gene_Id": 0,
            "Matched_Norm_Sample_Barcode": rows["sample"] + "-10A",
            "Variant_Classification": kind,
            "Tumor_Sample_Barcode": rows["sample"] + suffix,
        }
    )


def text(frame, sep="\t", **options):
    return frame.to_csv(sep=sep, index=False, **options)


def with_file(folder, content, kind="mutation", **keys):
    (folder / "block.txt").write_text(content, newline="")
    block = {"kind": kind, "file": str(folder / "block.txt"), **keys}
    return cohort_of(folder, blocks={"b": block})


def frame(cohort, name="b"):
    block = cohort.patients.blocks[name]
    return pd.DataFrame(block.values, block.ids, [gene.name for gene in block.genes])


def assert_holds(cohort, expected):
    pd.testing.assert_frame_equal(frame(cohort), expected, check_dtype=False, rtol=1e-6)


LISTS = {
    "maf": "#version 2.4\n" + text(maf("-01A-11D-A10B-09")),
    "twice, in any order": text(pd.concat([maf(), maf()]).sample(frac=1, random_state=0)),
    "silent": text(pd.concat([maf(), maf(rows=PAIRS, kind="Silent"), maf("", PAIRS, "3'UTR")])),
    "normal tissue": text(pd.concat([maf("-01"), maf("-11", PAIRS)])),
    "carriage returns": text(LIST.set_axis(["SAMPLE_NAME", "GENE"], axis=1), lineterminator="\r"),
    "a title, and any heading": "Calls\n\n" + text(LIST.rename(columns={"sample": "Who"}), ";"),
    "vep": text(
        pd.concat([LIST.assign(effect="stop_gained"), PAIRS.assign(effect="synonymous_variant")])[
            ["gene", "sample", "effect"]
        ]
    ),
    "protein changes": text(
        pd.concat([LIST.assign(HGVSp="p.Arg175His"), PAIRS.assign(HGVSp="p.Thr125=")])[
            ["gene", "sample", "HGVSp"]
        ]
    ),
    "tidy": text(PAIRS, ","),
    "tidy words": text(
        PAIRS[["sample", "gene"]].assign(status=PAIRS.mutated.map({0: "WT", 1: "Mutant"}))
    ),
}
MATRICES = {
    "patients in rows": tabs(TRUTH, "sample"),
    "genes in rows": tabs(TRUTH.T),
    "row names": TRUTH[::-1].to_csv(),
    "row numbers": TRUTH.reset_index(names="case").to_csv(),
    "counts": tabs(TRUTH.T * 3, "ID"),
    "booleans": tabs(TRUTH.astype(bool), ""),
    "protein changes": tabs(PROTEIN, "patient_id"),
    "protein changes, genes in rows": tabs(PROTEIN.T, "Hugo_Symbol"),
    "annotation": tabs(TRUTH.assign(age=50, subtype="LumA"), "sample"),
}


@pytest.mark.parametrize("form", LISTS)
def test_every_list_gives_the_same_block(tmp_path, form):
    assert_holds(read(with_file(tmp_path, LISTS[form], sequenced="all")), TRUTH)


@pytest.mark.parametrize("form", MATRICES)
def test_every_matrix_gives_the_same_block(tmp_path, form):
    assert_holds(read(with_file(tmp_path, MATRICES[form])), TRUTH)


@pytest.mark.parametrize("kind", ["copy_number", "continuous"])
def test_numbers_stay_as_they_are_and_a_patient_without_them_stays(tmp_path, kind):
    values = VALUES - 8
    content = tabs(values.iloc[:, 5:].assign(Cytoband="1p36.33"), "Gene Symbol")
    cohort = read(with_file(tmp_path, content, kind))
    assert_holds(cohort, values.T[5:].reindex(IDS))
    assert cohort.record["counts"]["b:patients_lacking"] == 5
    assert "5 of 60 patients have no values" in " ".join(cohort.record["warnings"])


def test_a_bare_list_says_nothing_of_those_without_a_row(tmp_path):
    cohort = read(with_file(tmp_path, text(maf())))
    assert_holds(cohort, TRUTH[~NO_ROW].reindex(IDS))
    (warning,) = cohort.record["warnings"]
    assert f"{NO_ROW.sum()} of 60 patients have no row" in warning and "sequenced: all" in warning


@pytest.mark.parametrize("start", ["", "sample_id\n", "case_list_ids: ", "#sequenced_samples: "])
def test_a_sample_without_a_row_is_wild_type_if_it_was_sequenced(tmp_path, start):
    unknown = list(NO_ROW[NO_ROW].index[:3])
    sequenced = [f"{name}-01" for name in IDS if name not in unknown]
    listed = start + ("\t" if ":" in start else "\n").join(sequenced) + "\n"
    (tmp_path / "sequenced.txt").write_text(listed)
    if start.startswith("#"):
        settings = with_file(tmp_path, listed + text(maf("-01A")))
    else:
        settings = with_file(tmp_path, text(maf("-01A")), sequenced=str(tmp_path / "sequenced.txt"))
    assert_holds(read(settings), TRUTH.drop(unknown).reindex(IDS))


def test_a_block_is_from_the_sample_of_the_expression_or_else_another_tumour(tmp_path):
    people = [f"P{row}" for row in range(60)]
    clinical = pd.concat(
        CLINICAL.assign(patient_id=[f"{p}{tag}" for p in people], who=people, sample_type=kind)
        for tag, kind in (("a", "Primary"), ("b", "Primary"), ("m", "Metastasis"), ("n", "Normal"))
    )
    matrix = tabs(VALUES.set_axis([f"{p}b" for p in people], axis=1))
    (tmp_path / "b.csv").write_text("sample,x\nP0a,1\nP0b,2\nP1m,3\nP1a,4\nP2m,5\nP3n,6\nP4,7\n")
    block = {"kind": "continuous", "file": str(tmp_path / "b.csv")}
    cohort = read(cohort_of(tmp_path, matrix, clinical, patient="who", blocks={"b": block}))
    np.testing.assert_array_equal(frame(cohort).x[:6], [2, 4, 5, np.nan, 7, np.nan])
    assert "For 1 patient, it is from a metastasis" in " ".join(cohort.record["warnings"])


def wide(folder, calls=PROTEIN, **settings):
    columns = [CLINICAL.set_axis(IDS), VALUES.T.iloc[:, :6], calls.add_suffix("_mut")]
    pd.concat([*columns, VALUES.T.iloc[:, 6:]], axis=1).to_csv(folder / "wide.csv", index=False)
    blocks = {"b": {"kind": "mutation", "columns": "*_MUT", "min_patients": 4}}
    return {"table": str(folder / "wide.csv"), "outcome": OUTCOME, "blocks": blocks, **settings}


def test_a_blocks_columns_are_no_genes_and_survive_the_cohort_file(tmp_path):
    store(read(wide(tmp_path, genes={"first": "G0", "last": "G11"})), tmp_path / "c.pickle")
    cohort = stored(tmp_path / "c.pickle")
    assert_holds(cohort, TRUTH)
    assert list(frame(cohort, "expression")) == list(VALUES.index)
    block = cohort.patients.blocks["b"]
    assert (block.kind, block.min_patients, block.absent_is_zero) == ("mutation", 4, False)
    assert cohort.record["reading"]["blocks"]["b"]["columns"] == ["*_MUT"]


def test_a_cohort_needs_no_expression_and_its_outcome_is_never_a_feature(tmp_path):
    settings = wide(tmp_path, TRUTH.assign(dead=CLINICAL.status.to_numpy()))
    cohort = read(settings | {"blocks": {"b": {"kind": "continuous", "columns": "*"}}})
    assert cohort.patients.expression.values.shape == (60, 0)
    assert set(frame(cohort)) == {*VALUES.index, *TRUTH.add_suffix("_mut")}


def test_a_protein_change_among_the_genes_points_to_blocks(tmp_path):
    with pytest.raises(BencoxError, match=r"_mut': 'H178P' is a protein change.*`blocks`"):
        read(wide(tmp_path, genes={"first": "G0", "last": "G11"}, blocks={}))


def test_a_feature_loses_only_the_tag_that_its_pattern_spells_out():
    header = ["TP53_mut", "cnv.MYC", "t_15_17", "minus7", "a[1]", "KRAS_mut", "other"]
    found = matching_columns(header, ["kras_mut", "*_mut", "cnv.*", "t_*", "minus*", "a[1]"])
    assert list(found.values()) == ["TP53", "MYC", "t_15_17", "minus7", "a[1]", "KRAS_mut"]


def test_which_cells_are_mutations():
    for cell in ("R175H", "p.(Gly12Asp)", "X125_splice", "E746_A750del", "T1= K2Rfs*9", "YES"):
        assert as_number(cell) == "1", cell
    for cell in ("T125=", "p.T125T", "WT", "False", "Silent", "5'Flank"):
        assert as_number(cell) == "0", cell
    for cell in ("", "NA", "2", "1e5", "unknown", "LumA", "TP53", "failed"):
        assert as_number(cell) == cell


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (tabs(TRUTH * 0.4, "sample"), {}, "0.4 is no mutation call"),
        (tabs(-TRUTH, "sample"), {}, "-1 is no mutation call"),
        (tabs(TRUTH + 1, "sample"), {}, "2 is no mutation call"),
        (tabs(PROTEIN.replace("0", ""), "sample"), {}, "write 0 where"),
        (tabs(TRUTH.replace(1, "failed").T), {}, "'failed' is not a finite number"),
        (tabs(TRUTH, "sample"), {"sequenced": "all"}, "Remove `sequenced`"),
        (text(maf()), {"kind": "continuous"}, "only a block of `kind: mutation`"),
        (text(maf().rename(columns={"Hugo_Symbol": "x", "Entrez_Gene_Id": "y"})), {}, "Hugo_Sym"),
        (text(PAIRS.rename(columns={"mutated": "flag"})), {}, "rows for the wild type too"),
        (text(PAIRS.rename(columns={"mutated": "status"})), {}, "such as who died"),
        (text(maf()).replace("TCGA-ZZ", "S"), {"sequenced": "all"}, "no tumour sample of the"),
        (text(maf()).replace("TCGA-ZZ-", "TCGAZZ"), {}, "must match exactly"),
        (tabs(TRUTH, "").replace("TCGA-ZZ", "S"), {}, "has no patient ids"),
        (text(maf()), {"columns": "x"}, "exactly one source"),
        (text(maf()), {"file": None, "profile": "x"}, "only goes with `cbioportal`"),
        (text(maf()), {"file": None, "columns": "*_mut"}, r"no column like '\*_mut'"),
        (text(maf()), {"file": None, "columns": "status"}, "'status' are no features"),
        (text(maf()), {"sequenced": "everyone"}, "blocks.b.sequenced: there is no everyone"),
    ],
    ids=lambda value: "file" if isinstance(value, str) and "\n" in value else None,
)
def test_what_cannot_be_read_is_explained(tmp_path, content, keys, message):
    with pytest.raises(BencoxError, match=message):
        read(with_file(tmp_path, content, **keys))


def test_no_block_is_named_expression(tmp_path):
    with pytest.raises(BencoxError, match="cannot be named expression"):
        read(cohort_of(tmp_path, blocks={"expression": {"kind": "mutation", "columns": "x"}}))


def test_new_patients_get_their_rows_of_a_file(tmp_path):
    (path := tmp_path / "new.maf.gz").write_bytes(gzip.compress(LISTS["normal tissue"].encode()))
    ids = IDS[::-1]
    with open_table(path, HEADINGS) as table:
        block = read_block(table, "mutation")
    np.testing.assert_array_equal(aligned(block, ids).values, TRUTH[~NO_ROW].reindex(ids))
    path.write_bytes(gzip.compress(LISTS["maf"].encode()))
    with open_table(path, HEADINGS) as table:
        block = with_sequenced(read_block(table, "mutation", ids), ids, "the patients")
    np.testing.assert_array_equal(aligned(block, ids).values, TRUTH.loc[ids])


def study(folder, panels):
    """The first 20 samples have the panel SMALL, and the last was not sequenced."""
    (folder / "case_lists").mkdir(parents=True)
    small = LIST["sample"].isin(IDS[:20]) & LIST.gene.isin(["C3", "NPM1"])
    matrix = pd.DataFrame({"SAMPLE_ID": IDS, "mutations": ["SMALL"] * 20 + ["NA"] * 40})
    files = {
        "data_clinical_sample.txt": text(CLINICAL.assign(SAMPLE_ID=IDS)),
        "data_mrna.txt": tabs(VALUES),
        "data_cna.txt": tabs(-2 * TRUTH.T),
        "calls.txt": text(maf(rows=LIST[~small & (LIST["sample"] != IDS[-1])])),
        "meta_calls.txt": "stable_id: mutations\ndata_filename: calls.txt",
        "case_lists/any.txt": "stable_id: s_sequenced\ncase_list_ids: " + "\t".join(IDS[:-1]),
        "panels.txt": text(matrix),
        "meta_panels.txt": "datatype: GENE_PANEL_MATRIX\ndata_filename: panels.txt",
        "data_gene_panel_small.txt": panels,
    }
    for name, content in files.items():
        (folder / name).write_text(content)
    blocks = {
        "b": {"kind": "mutation", "profile": "mutations"},
        "cna": {"kind": "copy_number", "profile": "cna"},
    }
    portal = {"archive": str(folder), "profile": "mrna"}
    return {"cbioportal": portal, "outcome": OUTCOME, "blocks": blocks}


@pytest.mark.parametrize("defined", [True, False])
def test_a_gene_or_sample_that_a_study_did_not_sequence_is_missing(tmp_path, defined):
    panels = "stable_id: SMALL\ngene_list:\tTP53\tKRAS\tEGFR" if defined else ""
    settings = study(tmp_path / "study", panels)
    expected = (TRUTH.assign(EGFR=0) if defined else TRUTH).astype(float)
    expected.loc[IDS[:20], ["C3", "NPM1"]] = expected.loc[IDS[-1]] = np.nan
    archive = shutil.make_archive(tmp_path / "study", "gztar", tmp_path, "study")
    for source in (str(tmp_path / "study"), archive):
        settings["cbioportal"]["archive"] = source
        assert_holds(cohort := read(settings), expected)
        np.testing.assert_array_equal(frame(cohort, "cna"), -2 * TRUTH)
        assert not cohort.patients.blocks["b"].absent_is_zero
        assert ("'SMALL'" in " ".join(cohort.record["warnings"])) != defined


def test_a_studys_case_lists_are_tracked_and_a_wrong_profile_lists_the_others(tmp_path):
    settings = study(tmp_path, "")
    assert str(tmp_path / "case_lists/any.txt") in read(settings).record["checksums"]
    settings["blocks"]["b"]["profile"] = "maf"
    with pytest.raises(BencoxError, match=r"no profile 'maf'.*'cna'.*'mutations'"):
        read(settings)


def test_a_changed_block_file_changes_the_cohorts_version(tmp_path):
    config = {"cohorts": {"a": with_file(tmp_path, tabs(TRUTH.T)), "b": {"like": "a"}}}
    settings, files = source_of("b", Plan(config).config.cohorts["b"])
    file, cohort = tmp_path / "b.pickle", read_cohort(settings, files)
    store(cohort, file)
    write_json({**cohort.record, "version": "first"}, file.with_suffix(".json"))
    assert str(tmp_path) not in json.dumps(cohort.record["reading"])
    for content, same in ((TRUTH.T.to_csv(), True), (tabs(1 - TRUTH.T), False)):
        (tmp_path / "block.txt").write_text(content)
        file_checksum.cache_clear()
        assert (cohort_version(settings, files, file, []) == "first") == same


def test_check_prints_each_block_and_warns_of_one_that_no_model_uses(tmp_path, capsys):
    config = {
        "run": ["mine"],
        "cohorts": {"mine": with_file(tmp_path, tabs(TRUTH.T))},
        "analyses": {"mine": {"cohort": "mine", "models": ["ridge"]}},
    }
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
    check([], [str(tmp_path / "c.yaml")], str(tmp_path))
    printed = capsys.readouterr().out
    assert "Block b (mutation): 4 features of 60 patients" in printed
    assert "No model of this analysis uses 'b'" in printed


@needs_shared
def test_metabric_agrees_with_the_papers_table_but_for_81_calls():
    archive = str(SHARED / "data/cbioportal/brca_metabric_mutations.tar.gz")
    plan = Plan({"cohorts": {"metabric": {"cbioportal": {"archive": archive}}}})
    ours = frame(read_cohort(*source_of("m", plan["metabric_multiomics"].cohort)), "mutations")
    assert ours.shape == (1903, 173) and ours.notna().all(axis=None) and ours.TP53.sum() == 658

    path = SHARED / "data/METABRIC_RNA_Mutation.csv.gz"
    outcome = OUTCOME | {"time": "overall_survival_months", "status": "overall_survival"}
    outcome |= {"event": [0], "censored": [1]}
    block = {"kind": "mutation", "columns": "*_mut"}
    theirs = frame(read({"table": str(path), "outcome": outcome, "blocks": {"b": block}}))
    cells = pd.read_csv(path, dtype=str, index_col=0).filter(like="_mut").loc[theirs.index]
    renamed = {"GPR124": "ADGRA2", "LARGE": "LARGE1", "MLL2": "KMT2D", "MLLT4": "AFDN"}
    ours = ours.rename(index=lambda name: str(int(name[3:])), columns=renamed)
    ours = ours.loc[theirs.index, [renamed.get(name.upper(), name.upper()) for name in theirs]]
    np.testing.assert_array_equal(ours == 1, cells != "0")
    differing = cells.to_numpy()[ours.to_numpy() != theirs.to_numpy()]
    assert [cell for cell in differing if not cell.endswith("=")] == ["*3*"]
    assert len(differing) == 81 and theirs.tp53.sum() == 657


@needs_shared
def test_the_aml_list_gives_what_pandas_counts():
    folder = SHARED / "data/aml"
    block = {"kind": "mutation", "file": str(folder / "AMLSG_Genetic.txt"), "sequenced": "all"}
    cohort = read(
        {
            "table": str(folder / "AMLSG_Clinical.csv"),
            "id": "PDID",
            "outcome": OUTCOME | {"time": "OS"},
            "blocks": {"b": block},
        }
    )
    rows = pd.read_csv(block["file"], sep="\t", lineterminator="\r")
    counts = pd.crosstab(rows.SAMPLE_NAME, rows.GENE).reindex(cohort.patients.ids, fill_value=0)
    assert len(cohort) == 1540
    np.testing.assert_array_equal(frame(cohort)[counts.columns], counts > 0)
