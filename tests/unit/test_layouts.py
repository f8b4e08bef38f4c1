"""Folders, probes, several columns for a sample, and tables that lie on their side."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox.cli import main
from bencox.inputs.probes import read_platform
from bencox.model.file import save_model
from helpers import SHARED, fit, needs_shared, read
from portal_files import (
    CLINICAL,
    COUNTERS,
    COUNTS,
    DAYS,
    DEAD,
    ENSEMBL,
    GENES,
    IDS,
    OUTCOME,
    VALUES,
    advice_in,
    assert_is_the_cohort,
    cohort_of,
    gdc_download,
    log_cpm,
    refusal,
    series_matrix,
    tabs,
)

RIDGE = {"method": "ridge", "penalty": 10}
NAMES = [f"P{k}" for k in range(60)]
PLAIN = CLINICAL.assign(patient_id=NAMES)
# More rows than are looked at first, so that the rest are read in bulk.
MANY = pd.DataFrame(
    np.random.default_rng(0).integers(0, 900, (400, 60)), [f"G{j}" for j in range(400)], NAMES
)
pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")


def risks(model, data, **options):
    return bencox.predict(model, data, 2, **options).set_index("patient_id").risk


def folder_of(folder, files, **settings):
    """`files` gives, for a sample and its counts, each file's name and text."""
    for sample, counts in MANY.items():
        for name, text in files(sample, counts).items():
            (file := folder / "samples" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
    own = {"expression": str(folder / "samples"), "transform": "log_cpm"}
    return cohort_of(folder, None, PLAIN, **own | settings)


def star(counts):
    rows = pd.concat([pd.Series(900, COUNTERS), counts])
    return pd.concat([rows, rows // 2, rows * 0], axis=1).to_csv(sep="\t", header=False)


def salmon(counts, **options):
    columns = {"Length": 700, "EffectiveLength": 500.5, "TPM": counts / 8, "NumReads": counts}
    return pd.DataFrame(columns).to_csv(index_label="Name", **{"sep": "\t"} | options)


FOLDERS = {
    "STAR": lambda name, own: {f"{name}_ReadsPerGene.out.tab": star(own)},
    "HTSeq": lambda name, own: {
        f"{name}.htseq.counts.gz": own.to_csv(sep="\t", header=False) + "__no_feature\t5000\n",
        "README.txt": "Counts",
        f"._{name}.htseq.counts": "\0",
    },
    "Salmon": lambda name, own: {f"{name}/quant.sf": salmon(own)},
    "in any order": lambda name, own: {
        f"{name}.txt": salmon(own if name == "P0" else own.sample(frac=1, random_state=len(name)))
    },
    "from a spreadsheet": lambda name, own: {
        f"{name}.csv": "Title\r\n\r\n" + salmon(own, sep=";", decimal=",", lineterminator="\r\n")
    },
}


@pytest.mark.parametrize("form", FOLDERS)
def test_a_folder_with_a_file_for_each_sample(tmp_path, form):
    assert_is_the_cohort(folder_of(tmp_path, FOLDERS[form]), log_cpm(MANY))


def test_the_column_is_asked_for_unless_the_values_are_counts(tmp_path):
    settings = folder_of(tmp_path, FOLDERS["Salmon"], transform="log2")
    refusal(settings, "Set `expression_column` to one of 'TPM', 'NumReads'")
    assert_is_the_cohort(settings | {"expression_column": "tpm"}, np.log2(1 + MANY / 8))


@pytest.mark.parametrize("column", [3, "stranded_first"])
def test_a_column_without_a_heading(tmp_path, column):
    settings = folder_of(tmp_path, FOLDERS["STAR"], expression_column=column)
    assert_is_the_cohort(settings, log_cpm(MANY // 2))


def test_of_several_files_for_a_sample_the_refusal_names_each_kind(tmp_path):
    def files(name, own):
        return {f"{name}_tumour.txt": salmon(own), f"{name}_blood.txt": salmon(own + 50)}

    settings = folder_of(tmp_path, files)
    refusal(settings, r"`expression_samples`.*'\*_blood.txt', '\*_tumour.txt'")
    assert_is_the_cohort(settings | {"expression_samples": "*_tumour.txt"}, log_cpm(MANY))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: text.index("G390")], r"P7.quant.sf has other genes \(390\)"),
        (lambda text: text[: text.index("G390") + 6], "P7.quant.sf, line 392"),
        (lambda text: text.rstrip() + "x\n", "P7.quant.sf, column 'NumReads', gene 'G399'"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, change, message):
    settings, file = folder_of(tmp_path, FOLDERS["Salmon"]), tmp_path / "samples/P7/quant.sf"
    file.write_text(change(file.read_text()))
    refusal(settings, message)


def test_gdcs_sample_sheet_tells_whose_each_file_is_and_what(tmp_path):
    counts = pd.concat([MANY + 77, MANY, MANY.iloc[:, :1] + 9], axis=1)
    counts.columns = [*(f"S{k}" for k in range(120)), "S60"]
    types = ["Solid Tissue Normal"] * 60 + ["Primary Tumor"] * 61
    download = gdc_download(tmp_path, counts, [*NAMES * 2, "P0"], types)
    settings = cohort_of(tmp_path, None, PLAIN, transform="log_cpm", **download)
    refusal(settings | {"sample_sheet": None}, "give its `sample_sheet`")
    cohort = assert_is_the_cohort(settings, log_cpm(MANY))
    assert [gene.name for gene in cohort.patients.expression.genes] == list(MANY.index)
    left_out = cohort.record["counts"]
    assert (left_out["samples_normal"], left_out["samples_extra_per_patient"]) == (60, 1)
    next((tmp_path / "gdc_download").rglob("*.tsv")).unlink()
    refusal(settings, "line .* has no files named")


def test_new_patients_come_in_a_folder_too(tmp_path):
    download = gdc_download(tmp_path, COUNTS.add_suffix("-01A"))
    table = CLINICAL.assign(age=np.arange(60) % 17 + 50)
    settings = cohort_of(tmp_path, None, table, transform="log2", **download)
    settings |= {"expression_column": "tpm_unstranded", "covariates": {"age": {"type": "numeric"}}}
    model, _ = fit(settings, RIDGE | {"covariates": True})
    found = risks(
        model, download["expression"], sample_sheet=download["sample_sheet"], clinical=table
    )
    expected = risks(model, (COUNTS.T / 4).assign(age=table.age.to_numpy()))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


PROBES = pd.concat(
    [
        (VALUES + 1).set_axis([f"{j}_at" for j in range(12)]),
        (VALUES - 1).set_axis([f"{j}_s_at" for j in range(12)]),
        (VALUES[:2] + 5).set_axis(["shared_at", "AFFX-control"]),
    ]
)
ANNOTATION = pd.DataFrame(
    {
        "Gene symbol": [*GENES * 2, "G0 /// G1", "---"],
        "Gene ID": [*range(1, 13)] * 2 + ["1///2", ""],
    },
    PROBES.index,
)
REMARKS = "^Annotation\n!Annotation_date = 1/1/2020\n" + "#Column = a, b; c\n" * 40
PLATFORMS = {
    "GEO": f"{REMARKS}!platform_table_begin\n{tabs(ANNOTATION, 'ID')}!platform_table_end\n".replace(
        "---\t\n", "---\n"
    ),
    "a row for each gene": ANNOTATION["Gene symbol"]
    .str.split(" /// ")
    .explode()
    .rename("SYMBOL")
    .to_csv(index_label="PROBEID"),
    "Affymetrix": tabs(
        ANNOTATION["Gene symbol"]
        .str.replace(r"G\d+", r"NM_1 // \g<0> // a gene", regex=True)
        .rename("gene_assignment"),
        "ID",
    ),
}


def with_probes(folder, platform="GEO", matrix=None, **settings):
    (folder / "platform.txt").write_text(PLATFORMS[platform])
    matrix = matrix or tabs(PROBES, "ID_REF")
    return cohort_of(folder, matrix, probes=str(folder / "platform.txt"), **settings)


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(
    "matrix",
    [None, tabs(PROBES.T, "patient_id"), tabs(ANNOTATION.join(PROBES), "ID")],
    ids=["in rows", "in columns", "annotated"],
)
def test_a_gene_is_the_mean_of_the_probes_that_measure_it_alone(tmp_path, platform, matrix):
    cohort = assert_is_the_cohort(with_probes(tmp_path, platform, matrix))
    assert [gene.name for gene in cohort.patients.expression.genes] == GENES
    counts = cohort.record["counts"]
    assert counts["genes_probe_of_no_gene"] == counts["genes_probe_of_several_genes"] == 1


def test_listed_genes_are_found_among_probes_as_the_refusal_advises(tmp_path):
    (tmp_path / "genes.txt").write_text("G3\nG1\n")
    settings = with_probes(tmp_path, genes=str(tmp_path / "genes.txt"))
    refusal(settings | {"probes": None}, "give the platform's annotation as `probes`")
    assert_is_the_cohort(settings, VALUES.loc[["G3", "G1"]])


def test_the_model_file_remembers_its_probes(tmp_path, capsys):
    model, _ = fit(with_probes(tmp_path), RIDGE)
    save_model(model, file := tmp_path / "m.bencox")
    (tmp_path / "platform.txt").unlink()
    by_gene = risks(file, VALUES.T)
    for data in (tmp_path / "matrix.txt", PROBES.T, PROBES.T[:1]):
        found = risks(file, data)
        np.testing.assert_allclose(found, by_gene[found.index], rtol=1e-5)
    with pytest.raises(bencox.BencoxError, match="G0"):  # its other probe has another level
        risks(file, PROBES.drop("0_at").T)

    (other := tmp_path / "other.tsv").write_text(tabs(VALUES.set_axis(range(101, 113)), "ID_REF"))
    (tmp_path / "gpl.tsv").write_text(tabs(pd.Series(GENES, range(101, 113), name="symbol"), "ID"))
    assert main(["predict", str(file), str(other)]) == 1 and "--probes" in capsys.readouterr().err
    np.testing.assert_allclose(risks(file, other, probes=tmp_path / "gpl.tsv"), by_gene, rtol=1e-5)


@needs_shared
def test_gpl97(tmp_path):
    file = SHARED / "data/portals/GPL97.annot.gz"
    plain = pd.read_csv(file, sep="\t", skiprows=27, dtype=str, index_col=0, quoting=3)[:-1]
    values = pd.DataFrame(
        np.random.default_rng(0).normal(8, 1, (22_645, 12)), plain.index, IDS[:12]
    )
    cohort = read(cohort_of(tmp_path, tabs(values, "ID_REF"), probes=str(file)))
    counts, block = cohort.record["counts"], cohort.patients.expression
    assert counts["genes_raw"] == len(set(read_platform(file).genes.values())) == 8411
    assert (counts["genes_probe_of_no_gene"], counts["genes_probe_of_several_genes"]) == (9466, 754)
    means = values.groupby(plain["Gene ID"]).mean().loc[[gene.entrez for gene in block.genes]]
    np.testing.assert_allclose(block.values.T, means, rtol=1e-5)


def test_a_row_of_several_genes_serves_a_listed_one_that_has_no_other(tmp_path):
    names = ["A /// B", "A", "---", "---", "C /// D", *GENES[5:]]
    settings = cohort_of(tmp_path, tabs(VALUES.set_axis(names)))
    assert read(settings).record["counts"]["genes_unnamed"] == 2
    (tmp_path / "genes.txt").write_text("A\nB\nC\nD\n")
    assert_is_the_cohort(settings | {"genes": str(tmp_path / "genes.txt")}, VALUES.iloc[[1, 0, 4]])


@pytest.mark.parametrize(
    ("form", "ids"),
    [("{} MaxLFQ Intensity", NAMES), ("FPKM.{}", NAMES), ("{}_TPM", [f"{i}-01A" for i in IDS])],
)
def test_several_columns_for_each_sample(tmp_path, form, ids):
    own, table = VALUES.set_axis(ids, axis=1), CLINICAL.assign(patient_id=ids)
    matrix = own.rename(columns=form.format).join((own * 3).add_suffix(" Spectral Count"))
    settings, pattern = cohort_of(tmp_path, tabs(matrix), table), form.format("*")
    refusal(settings, f"`expression_samples`.*'{re.escape(pattern)}'")
    settings |= {"expression_samples": pattern}
    assert not assert_is_the_cohort(settings).record["warnings"]
    model, _ = fit(settings, RIDGE)
    pd.testing.assert_series_equal(risks(model, settings["expression"]), risks(model, own.T))


def test_one_suffix_is_spelt_out(tmp_path):
    settings = cohort_of(tmp_path, tabs(VALUES.set_axis(NAMES, axis=1).add_suffix("_FPKM")), PLAIN)
    assert_is_the_cohort(
        settings | advice_in(refusal(settings, "other text"), "expression_samples")
    )


@pytest.mark.parametrize("corner", ["attrib_name", "patient_id", None, False])
def test_a_transposed_clinical_table(tmp_path, corner):
    settings = cohort_of(tmp_path, covariates={"age": {"type": "numeric"}})
    table = CLINICAL.set_index("patient_id").assign(age=np.arange(60) % 17 + 50)
    (tmp_path / "clinical.csv").write_text(tabs(table.T, corner))
    assert_is_the_cohort(settings)
    refusal(settings | {"outcome": OUTCOME | {"time": "day"}}, "The nearest: 'days'")
    model, _ = fit(settings, RIDGE | {"covariates": True})
    found = risks(model, settings["expression"], clinical=settings["table"])
    np.testing.assert_allclose(found, risks(model, VALUES.T.join(table)), rtol=1e-6)


def test_a_transposed_tables_names_match_in_any_case(tmp_path):
    settings = cohort_of(tmp_path)
    table = CLINICAL.set_index("patient_id").rename(columns=str.upper)
    (tmp_path / "clinical.csv").write_text(tabs(table.T, "patient_id"))
    assert_is_the_cohort(settings)


def geo_cohort(folder, *attributes, status="os event"):
    (file := folder / "series.txt").write_text(series_matrix(VALUES, *attributes, outcome=False))
    outcome = OUTCOME | {"time": "os days", "status": status}
    return {"table": str(file), "expression": str(file), "id": "geo_accession", "outcome": outcome}


@pytest.mark.parametrize(
    ("form", "status"),
    [
        ("site: lung, left; os days: {}; os event: {};", "os event"),
        ("site: lung, left, os days: {}, os event: {}", "os event"),
        ("site=lung, left;os days={};os event={}", "os event"),
        ("site: lung, left; os days: {}; os (0: alive; 1: dead): {}", "os (0: alive; 1: dead)"),
    ],
)
def test_packed_characteristics(tmp_path, form, status):
    cells = ("characteristics_ch1", list(map(form.format, DAYS, DEAD * 1)))
    cohort = assert_is_the_cohort(geo_cohort(tmp_path, cells, status=status))
    assert set(cohort.patients.clinical.text("site")) == {"lung, left"}


@pytest.mark.parametrize("channels", ["12", "21"])
def test_the_reference_channel_is_not_the_patient(tmp_path, channels):
    own, reference = (f"characteristics_ch{number}" for number in channels)
    attributes = [
        (
            own,
            [f"os days: {day}; os event: {dead * 1}" for day, dead in zip(DAYS, DEAD, strict=True)],
        ),
        (reference, ["os days: 0; os event: NA"] * 60),
    ]
    assert_is_the_cohort(geo_cohort(tmp_path, *sorted(attributes)))


@pytest.mark.parametrize("heading", ["gene", "Name"])
def test_the_genes_may_be_in_the_last_column(tmp_path, heading):
    settings = cohort_of(tmp_path, VALUES.assign(**{heading: GENES}).to_csv(index=False))
    assert_is_the_cohort(settings)
    assert list(risks(fit(settings, RIDGE)[0], settings["expression"]).index) == IDS


def test_rs_x_before_a_number_is_no_part_of_the_id_unless_it_may_be_a_position(tmp_path):
    def numbered(first):
        ids = list(map(str, range(first, first + 60)))
        matrix = tabs(VALUES.set_axis(ids, axis=1).add_prefix("X"))
        return cohort_of(tmp_path, matrix, CLINICAL.assign(patient_id=ids))

    assert assert_is_the_cohort(numbered(1001)).patients.ids[0] == "1001"
    refusal(numbered(1), "spell them alike")


def test_a_deconvolutions_fit_is_no_feature(tmp_path):
    table = VALUES.T.assign(**{"P-value": 0.01, "Correlation": 0.4, "RMSE": 0.9})
    assert_is_the_cohort(cohort_of(tmp_path, tabs(table, "Mixture")))


def test_a_covariate_among_the_genes_is_no_gene(tmp_path):
    table = CLINICAL.join(VALUES.set_axis(ENSEMBL).T, on="patient_id")
    table.insert(6, "size", np.arange(60) % 7)
    table.to_csv(tmp_path / "wide.csv", index=False)
    cohort = assert_is_the_cohort(
        {
            "table": str(tmp_path / "wide.csv"),
            "genes": {"first": ENSEMBL[0], "last": ENSEMBL[-1]},
            "outcome": OUTCOME,
            "covariates": {"size": {"type": "numeric"}},
        }
    )
    np.testing.assert_array_equal(cohort.patients.clinical.numbers("size"), table["size"])
