import io
import tarfile

import numpy as np
import pandas as pd
import pytest

from bencox.cohort.cbioportal import open_study, read_clinical
from bencox.cohort.times import read_outcome
from bencox.errors import BencoxError
from bencox.settings.cohorts import OutcomeSettings
from helpers import OFFLINE, SHARED, needs_shared, read

SURVIVAL = {
    "time": "OS_MONTHS",
    "unit": "months",
    "status": "OS_STATUS",
    "event": ["DECEASED"],
    "censored": ["LIVING"],
}
PATIENTS = [f"P{k}" for k in range(12)]
SAMPLES = [f"{patient}-2" for patient in PATIENTS] + ["P0-1", "P1-1"]


def rows(*lines):
    return "".join("\t".join(map(str, line)) + "\n" for line in lines)


def study_files():
    """Two patients have a second sample, and only P1's is a primary tumour."""
    kinds = ["Primary"] * 12 + ["Metastasis", "Primary"]
    outcomes = [
        (name, k + 1, ["0:LIVING", "1:DECEASED", "deceased"][k % 3])
        for k, name in enumerate(PATIENTS)
    ]
    return {
        "x.txt": rows(
            ["Hugo_Symbol", "Entrez_Gene_Id", *SAMPLES],
            *(
                ["NEW", 1, *range(14)],
                ["B", "", *[2] * 14],
                ["B", "", *[3] * 14],
                ["", 4, *[4] * 14],
                ["OLD", 5, *[5] * 14],
            ),
        ),
        "p.txt": (
            "#a\tb\tc\n" * 4
            + rows(["PATIENT_ID", "OS_MONTHS", "OS_STATUS"], *outcomes, ("P99", "[Pending]", "NA"))
        ),
        "s.txt": rows(
            ["PATIENT_ID", "SAMPLE_ID", "SAMPLE_TYPE"],
            *((s[:-2], s, kind) for s, kind in zip(SAMPLES, kinds, strict=True)),
        ),
        "meta_x.txt": (
            "genetic_alteration_type: MRNA_EXPRESSION\nstable_id: mrna\ndata_filename: x.txt"
        ),
        "meta_p.txt": "datatype: PATIENT_ATTRIBUTES\r\ndata_filename: p.txt\r\n",
        "meta_s.txt": "datatype: SAMPLE_ATTRIBUTES\ndata_filename: s.txt",
    }


def archive_of(folder, files):
    with tarfile.open(folder / "study.tar.gz", "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"./study/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return folder / "study.tar.gz"


def study(path, genes="all", outcome=SURVIVAL, **portal):
    return read(
        {
            "cbioportal": {"archive": str(path), "profile": "mrna", **portal},
            "genes": genes,
            "outcome": outcome,
        }
    )


def test_one_sample_a_patient_primary_first_and_then_the_lowest_id(tmp_path):
    cohort = study(archive_of(tmp_path, study_files()))
    assert cohort.patients.ids == PATIENTS
    assert cohort.patients.expression.values[:3, 0].tolist() == [0, 13, 2]
    assert cohort.outcome.event.tolist() == [False, True, True] * 4
    counts = cohort.record["counts"]
    assert (
        counts["samples_extra_per_patient"],
        counts["patients_without_expression"],
        counts["genes_duplicate"],
    ) == (2, 1, 1)


def test_genes_match_by_entrez_id_before_symbol_and_the_first_row_wins(tmp_path):
    (tmp_path / "genes.tsv").write_text(
        rows(["symbol", "entrez_id"], ["OLD", 1], ["b", 2], ["D", 4], ["GONE", 9])
    )
    expression = study(
        archive_of(tmp_path, study_files()), str(tmp_path / "genes.tsv")
    ).patients.expression
    assert [gene.name for gene in expression.genes] == ["OLD", "b", "D"]
    assert expression.values[7].tolist() == [7, 2, 4]
    assert expression.left_out["absent"] == ["GONE"]


def test_a_folder_without_a_patient_file(tmp_path):
    files = study_files()
    files["s.txt"] = rows(
        ["SAMPLE_ID", "PATIENT_ID", "DFS_MONTHS", "DFS_STATUS"],
        *((s, s[:-2], 3, "1:Recurred/Progressed") for s in SAMPLES),
    )
    for name in set(files) - {"p.txt", "meta_p.txt"}:
        (tmp_path / name).write_text(files[name])
    outcome = {
        **SURVIVAL,
        "time": "DFS_MONTHS",
        "status": "DFS_STATUS",
        "event": ["Recurred/Progressed"],
    }
    assert study(tmp_path, outcome=outcome).record["counted"] == "12 events: Recurred/Progressed"


@pytest.mark.parametrize(
    ("files", "portal", "message"),
    [
        ({}, {"profile": "rna"}, "no profile 'rna'. Set `profile` to one that it has: 'mrna'"),
        ({}, {"sha256": "a" * 64}, "has the checksum [0-9a-f]{64}, not a{64}"),
        (
            {"x.txt": "version https://git-lfs.github.com/spec/v1\nsize 1\n"},
            {},
            "x.txt is a Git LFS pointer",
        ),
        ({"meta_s.txt": ""}, {}, "no cBioPortal study"),
        ({"meta_x.txt": "stable_id: mrna\ndata_filename: ../../y.txt"}, {}, "lacks ../y.txt"),
    ],
)
def test_a_faulty_study_is_explained(tmp_path, files, portal, message):
    with pytest.raises(BencoxError, match=message):
        study(archive_of(tmp_path, study_files() | files), **portal)


def test_a_cut_archive_is_explained(tmp_path):
    path = archive_of(tmp_path, study_files())
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(BencoxError, match="not a whole .tar.gz archive"):
        study(path)


def test_an_archive_writes_nothing(tmp_path, monkeypatch):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    path = archive_of(inner, study_files() | {"../../escaped.txt": "x"})
    study(path)
    assert sorted(tmp_path.rglob("*")) == [inner, path]


def test_an_oversized_archive_is_refused_from_its_header(tmp_path):
    member = tarfile.TarInfo("study/data.txt")
    member.size = 10**11
    (tmp_path / "huge.tar").write_bytes(member.tobuf())
    with pytest.raises(BencoxError, match="past the limit of 20,000,000,000 unpacked bytes"):
        study(tmp_path / "huge.tar")


@needs_shared
def test_the_papers_table_and_the_archive_are_the_same_cohort():
    archive = read({"like": "metabric", **OFFLINE["cohorts"]["metabric"]})
    outcome = {
        "time": "overall_survival_months",
        "unit": "months",
        "status": "overall_survival",
        "event": [0],
        "censored": [1],
    }
    table = read(
        {
            "table": str(SHARED / "data/METABRIC_RNA_Mutation.csv.gz"),
            "genes": {"first": "brca1", "last": "ugt2b7"},
            "outcome": outcome,
        }
    )
    assert archive.record["counted"] == "1,103 events: DECEASED"
    assert [f"MB-{int(patient):04}" for patient in table.patients.ids] == archive.patients.ids
    assert [gene.name.upper() for gene in table.patients.expression.genes] == [
        gene.name.upper() for gene in archive.patients.expression.genes
    ]
    np.testing.assert_array_equal(table.outcome.event, archive.outcome.event)
    np.testing.assert_allclose(
        table.outcome.time / 30.4375, archive.outcome.time / 30.4375, atol=1e-6, rtol=0
    )
    np.testing.assert_array_equal(
        table.patients.expression.values, archive.patients.expression.values
    )


@needs_shared
def test_the_older_metabric_clinical_files():
    folder = SHARED / "data/cbioportal/brca_metabric_old"
    with open_study(folder) as opened:
        _, clinical, _ = read_clinical(opened)
    days, status = read_outcome(clinical, OutcomeSettings(**SURVIVAL))
    plain = pd.read_csv(
        folder / "data_clinical_patient.txt", sep="\t", skiprows=4, index_col=0
    ).reindex(clinical.text("PATIENT_ID"))
    np.testing.assert_allclose(days, plain["OS_MONTHS"] * 30.4375)
    np.testing.assert_array_equal(
        status, plain["OS_STATUS"].map({"DECEASED": 1, "LIVING": 0}).fillna(-1)
    )
    assert (status == 1).sum() > 1000


@needs_shared
def test_study_es_0():
    folder = SHARED / "data/cbioportal/study_es_0"
    cohort, matrix = (
        study(folder),
        pd.read_csv(folder / "data_expression_median.txt", sep="\t", index_col=0).iloc[:, 1:],
    )
    plain = pd.read_csv(
        folder / "data_clinical_patients.txt",
        sep="\t",
        skiprows=4,
        index_col=0,
        na_values="[Not Available]",
    )
    plain = plain[
        plain.index.isin(matrix.columns.str[:12])
        & (plain["OS_MONTHS"] > 0)
        & plain["OS_STATUS"].notna()
    ]
    assert sorted(cohort.patients.ids) == sorted(plain.index)
    assert cohort.outcome.events == (plain["OS_STATUS"] == "1:DECEASED").sum()
    np.testing.assert_allclose(
        cohort.patients.expression.values.T,
        matrix[[f"{patient}-01" for patient in cohort.patients.ids]],
        atol=1e-6,
    )


def test_a_lone_quote_is_text_and_a_folder_needs_no_meta_files(tmp_path):
    files = study_files()
    files["s.txt"] = files["s.txt"].replace("P3-2\tPrimary", 'P3-2\t"Primary, 5 cm')
    names = {"x.txt": "mrna", "p.txt": "clinical_patient", "s.txt": "clinical_sample"}
    for name, usual in names.items():
        (tmp_path / f"data_{usual}.txt").write_text(files[name])
    assert study(tmp_path).patients.ids == PATIENTS
    with pytest.raises(BencoxError, match="one that it has: 'mrna'"):
        study(tmp_path, profile="rna")


def test_eligibility_takes_columns_of_the_patients_and_of_the_samples(tmp_path):
    portal = {"archive": str(archive_of(tmp_path, study_files())), "profile": "mrna"}
    settings = {"cbioportal": portal, "outcome": SURVIVAL}
    cohort = read(settings | {"include": {"sample_type": "primary", "OS_MONTHS": {"max": 11}}})
    assert cohort.patients.ids == PATIENTS[:11]
    with pytest.raises(
        BencoxError, match="1 patient can be analysed.*11 ineligible by SAMPLE_TYPE"
    ):
        read(settings | {"include": {"SAMPLE_TYPE": "metastasis"}})
