"""Only features are features, only samples are samples, and a gene is known by any of its names."""

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox import BencoxError
from bencox.prepare.gene_filter import filter_genes
from bencox.report.cohort_tables import feature_table
from bencox.settings.plan import Plan
from helpers import fit, read
from portal_files import (
    COUNTS,
    DAYS,
    DEAD,
    ENSEMBL,
    GENES,
    IDS,
    VALUES,
    assert_is_the_cohort,
    cohort_of,
    feature_counts,
    series_matrix,
    tabs,
    warnings_of,
    with_columns,
)

pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
RIDGE = {"method": "ridge", "penalty": 10}
VERSIONED = VALUES.set_axis([f"{gene}.3" for gene in ENSEMBL])
PIPED = VALUES.set_axis([f"{gene}|{100 + j}" for j, gene in enumerate(GENES)])


def with_rows(frame, **rows):
    return pd.concat([pd.DataFrame(rows, frame.columns).T, frame.astype(object)])


def numbered(frame, label):
    return frame.reset_index(names=label).set_axis(range(1, len(frame) + 1)).to_csv()


MATRICES = {
    "GEO": series_matrix(VALUES),
    "GCT 1.2": "#1.2\n12\t60\n" + tabs(with_columns(VERSIONED, Description=GENES), "Name"),
    "GCT 1.3": "#1.3\n12\t60\t1\t2\n"
    + tabs(with_columns(with_rows(VALUES, q1=DAYS % 97, q2=DAYS % 7), p1=0.5), "id"),
    "featureCounts": feature_counts(VALUES),
    "RSEM": tabs(
        with_columns(VERSIONED.add_suffix(".genes.results"), **{"transcript_id(s)": "a,b"})
    ),
    "Salmon": tabs(with_columns(VERSIONED, gene_name=GENES), "gene_id"),
    "STAR": tabs(with_rows(VALUES, N_unmapped=9e6, N_noFeature=8e6)),
    "HTSeq": tabs(pd.concat([VALUES, with_rows(VALUES[:0], __no_feature=9e6)])),
    "Firehose": tabs(with_rows(PIPED, gene_id="normalized_count"), "Hybridization REF"),
    "Firehose, with three units": tabs(
        pd.concat([with_rows(PIPED * k, gene_id=unit) for k, unit in enumerate("abc", 1)], axis=1),
        "Hybridization REF",
    ),
    "Xena": tabs(VALUES, "sample"),
    "R's row numbers": numbered(VALUES.set_axis(range(900100, 900112)), "GeneID"),
    "R's row numbers, under any heading": numbered(VALUES, "feature"),
    "an unknown numeric annotation": tabs(with_columns(VALUES, AveExpr=8.0)),
    "the outcome under other names": tabs(with_rows(VALUES, t=DAYS / 30, d=DEAD * 1)),
    "patients in rows, numbered": numbered(with_columns(VALUES.T, site="a", age=50), "patient_id"),
    "patients in rows, with a row of units": tabs(with_rows(VALUES.T, unit="log2"), "patient_id"),
}


@pytest.mark.parametrize("form", MATRICES)
def test_a_tools_matrix_trains_a_model_that_then_reads_it(tmp_path, form):
    clean = cohort_of(tmp_path)
    expected = bencox.predict(fit(clean, RIDGE)[0], clean["expression"], 5)["risk"]
    settings = cohort_of(tmp_path, MATRICES[form])
    counts = assert_is_the_cohort(settings).record["counts"]
    assert counts["samples_without_clinical_data"] == 0
    found = bencox.predict(fit(settings, RIDGE)[0], settings["expression"], 5)["risk"]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_row_numbers_alone_name_no_gene(tmp_path):
    with pytest.raises(BencoxError, match="only numbers the rows. Add a column of the genes'"):
        read(cohort_of(tmp_path, VALUES.set_axis(range(1, 13)).to_csv()))


@pytest.mark.parametrize(
    "matrix",
    [
        tabs(VALUES.set_axis([f"{gene}.14" for gene in ENSEMBL])),
        tabs(VALUES.set_axis(ENSEMBL)[::-1]),
        tabs(with_columns(VERSIONED, gene_name=GENES[::-1]), "gene_id"),
        tabs(VALUES.set_axis([f"{a}.1|{b}" for a, b in zip(ENSEMBL, GENES, strict=True)]).T, "id"),
    ],
    ids=["newer versions", "no versions", "other symbols", "in one name"],
)
def test_an_ensembl_id_matches_in_any_form(tmp_path, matrix):
    settings = cohort_of(tmp_path, tabs(VERSIONED))
    model = fit(settings, RIDGE)[0]
    (tmp_path / "new.tsv").write_text(matrix)
    pd.testing.assert_frame_equal(
        bencox.predict(model, tmp_path / "new.tsv"), bencox.predict(model, settings["expression"])
    )


@pytest.mark.parametrize("listed", [GENES[:3], [100, 101, 102]])
def test_symbol_and_entrez_in_one_name_match_either(tmp_path, listed):
    (tmp_path / "genes.txt").write_text("\n".join(map(str, listed)))
    assert_is_the_cohort(
        cohort_of(tmp_path, tabs(PIPED), genes=str(tmp_path / "genes.txt")), VALUES[:3]
    )


def test_pam50_is_found_by_entrez_ids_but_not_among_numbered_probes(tmp_path):
    values = VALUES[:2].set_axis([2099, 2064])
    with pytest.raises(BencoxError, match="named like '2099', '2064'.*head their column entrez_id"):
        read(cohort_of(tmp_path, tabs(values, "ID_REF"), genes="pam50"))
    genes = read(
        cohort_of(tmp_path, tabs(values, "entrez_id"), genes="pam50")
    ).patients.expression.genes
    assert [gene.name for gene in genes] == ["ERBB2", "ESR1"]


def test_ensembl_genes_that_share_a_symbol_stay_apart(tmp_path):
    matrix = tabs(with_columns(VERSIONED, gene_name=["Y_RNA"] * 2 + GENES[2:]), "gene_id")
    genes = assert_is_the_cohort(cohort_of(tmp_path, matrix)).patients.expression.genes
    assert [gene.name for gene in genes[:3]] == [f"Y_RNA|{ENSEMBL[0]}", f"Y_RNA|{ENSEMBL[1]}", "G2"]


def test_counts_per_million_are_over_all_genes_and_no_counter(tmp_path):
    (tmp_path / "genes.txt").write_text("G0\nG1")
    settings = cohort_of(tmp_path, tabs(with_rows(COUNTS, N_unmapped=9**9)))
    assert "`transform: log_cpm`" in warnings_of(settings)
    assert "sequencing depth" in warnings_of(settings | {"transform": "log2"})
    settings |= {"transform": "log_cpm", "genes": str(tmp_path / "genes.txt")}
    assert_is_the_cohort(settings, np.log2(1 + 1e6 * COUNTS / COUNTS.sum())[:2])
    model = fit(settings, RIDGE)[0]
    np.testing.assert_allclose(
        bencox.predict(model, 10 * COUNTS.T)["risk"],
        bencox.predict(model, settings["expression"])["risk"],
        atol=1e-5,
    )
    with pytest.raises(BencoxError, match="has 2 genes.*were over 12. Give the whole count matrix"):
        bencox.predict(model, COUNTS[:2])


def test_every_feature_left_out_is_named_with_its_reason(tmp_path):
    extra = {"RARE": [3] * 2 + [0] * 58, "GAP": [np.nan] + [9] * 59, "__no_feature": 5}
    matrix = tabs(pd.concat([with_rows(COUNTS, **extra), COUNTS[:1]]))
    settings = cohort_of(tmp_path, matrix, transform="log_cpm")
    own = {"cohort": "c", "filter": {"variance_quantile": 0.1}}
    analysis = Plan({"cohorts": {"c": settings}, "analyses": {"a": own}})["a"]
    cohort = read(settings)
    filtered = filter_genes(cohort.patients, np.ones(60, bool), analysis.filter_settings("all"))
    table = feature_table(cohort, filtered)
    reasons = table[~table["kept"]].groupby("reason")["feature"].agg(list).to_dict()
    assert len(reasons.pop("low variance")) == 2 and table["kept"].sum() == 10
    assert reasons == {
        "annotation": ["__no_feature"],
        "barely expressed": ["RARE"],
        "duplicate": ["G0"],
        "missing values": ["GAP"],
    }


def test_slight_negatives_are_zero_and_unlogged_whatever_the_minimum(tmp_path):
    unlogged = (2**VALUES).round(2)
    unlogged.iloc[0, :4] = -0.8
    assert "Set `transform: log2`" in warnings_of(settings := cohort_of(tmp_path, tabs(unlogged)))
    assert_is_the_cohort(settings | {"transform": "log2"}, np.log2(1 + unlogged.clip(0)))
    settings = cohort_of(tmp_path, tabs(unlogged - 200))
    assert "look unlogged. Negative values cannot be logged" in warnings_of(settings)
    with pytest.raises(BencoxError, match="is negative"):
        read(settings | {"transform": "log2"})


def test_logging_twice_is_warned_of_and_a_wild_z_score_is_not_taken_for_a_count(tmp_path):
    assert "logged twice" in warnings_of(cohort_of(tmp_path, transform="log2"))
    scores = VALUES - 8
    scores.loc["G0", IDS[0]] = 14000
    assert warnings_of(cohort_of(tmp_path, tabs(scores))) == ""
