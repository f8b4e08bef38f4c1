"""Tables as people save them: the clean file's result, or a message that names the cause."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from bencox.errors import BencoxError
from bencox.inputs import limits
from bencox.inputs.gene_labels import read_gene_list
from bencox.inputs.genes import Gene
from bencox.prepare.split import make_split
from bencox.settings.resolved import SplitPlan
from helpers import HOSTILE, OUTCOME, read, table_cohort


def text(frame, **options):
    return frame.to_csv(**{"index": False, **options})


def r_style(frame, separator):
    body = text(frame, sep=separator, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC).replace(
        '"NA"', "NA"
    )
    return body.partition(separator)[2]


FORMS = {
    "tabs": lambda f: text(f, sep="\t"),
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "byte-order mark": lambda f: "\ufeff" + text(f),
    "CRLF": lambda f: text(f, lineterminator="\r\n"),
    "title rows": lambda f: "My study; final\nExported 1 May 2024\n\n" + text(f),
    "padded title row": lambda f: "My study" + "," * (f.shape[1] - 1) + "\n" + text(f),
    "separator hint": lambda f: "sep=;\n" + text(f, sep=";"),
    "empty rows": (
        lambda f: text(f).replace("\n", "\n\n" + "," * (f.shape[1] - 1) + "\n", 5) + "\n\n"
    ),
    "padded cells": lambda f: text(f).replace(",", " , "),
    "trailing separators": lambda f: text(f).replace("\n", ",,\n"),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "shuffled rows": lambda f: text(f.sample(frac=1, random_state=0)),
    "R's header without a first cell": lambda f: r_style(f, "\t"),
    "R's write.table": lambda f: r_style(f, " "),
    "R's write.csv": lambda f: text(f.rename(columns={f.columns[0]: ""})),
}


def content(cohort):
    expression = cohort.patients.expression
    genes = pd.DataFrame(
        expression.values, expression.ids, [gene.name.upper() for gene in expression.genes]
    ).sort_index(axis=1)
    return genes.assign(
        time=cohort.outcome.time,
        event=cohort.outcome.event,
        size=cohort.patients.clinical.numbers("size"),
    )


def assert_same(cohort, table_file):
    pd.testing.assert_frame_equal(content(cohort), content(read(table_cohort(table_file))))


def two_files(table, folder, genes_in_rows):
    """The matrix lists the patients in another order than the clinical table."""
    matrix = table.set_index("patient_id").loc[::-1, HOSTILE[0] :]
    frames = {
        "table": table.loc[:, :"site"],
        "expression": matrix.T.reset_index(names="gene") if genes_in_rows else matrix.reset_index(),
    }
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return frames, {"outcome": OUTCOME, **{name: str(folder / f"{name}.csv") for name in frames}}


def test_a_clean_table_gives_its_values(table, table_file):
    found = content(read(table_cohort(table_file))).loc[table["patient_id"]]
    assert "007" in found.index
    np.testing.assert_allclose(found["time"], table["months"] * 365.25 / 12)
    np.testing.assert_allclose(found["G5"], table["G5"], rtol=1e-7)
    assert found["event"].tolist() == (table["status"] == "dead").tolist()


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_wide_table(table, table_file, tmp_path, form):
    (tmp_path / "form.csv").write_bytes(FORMS[form](table).encode())
    assert_same(read(table_cohort(tmp_path / "form.csv")), table_file)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("which", "genes_in_rows"), [("table", True), ("expression", True), ("expression", False)]
)
def test_forms_of_two_files(table, table_file, tmp_path, form, which, genes_in_rows):
    frames, cohort = two_files(table, tmp_path, genes_in_rows)
    (tmp_path / f"{which}.csv").write_bytes(FORMS[form](frames[which]).encode())
    assert_same(read(cohort), table_file)


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_split_file_and_a_gene_list(table, table_file, tmp_path, form):
    cohort, path = read(table_cohort(table_file)), tmp_path / "form.csv"
    split = pd.DataFrame(
        {"patient_id": cohort.patients.ids, "set": ["Train", "TEST", "train"] * 50}
    )
    path.write_bytes(FORMS[form](split).encode())
    assert make_split(cohort, SplitPlan(file=str(path))).tolist() == ["train", "test", "train"] * 50
    path.write_bytes(
        FORMS[form](pd.DataFrame({"Symbol": ["TP53", "MYC"], "entrez_id": [7157, 4609]})).encode()
    )
    assert set(read_gene_list(path)) == {Gene("TP53", "7157"), Gene("MYC", "4609")}


def test_other_cases_of_headers_statuses_and_gene_names(table, table_file, tmp_path):
    table.assign(status=" " + table["status"].str.title()).rename(columns=str.swapcase).to_csv(
        tmp_path / "cased.csv", index=False
    )
    (tmp_path / "genes.txt").write_text("\n".join(table.columns[8:]))
    assert_same(
        read(table_cohort(tmp_path / "cased.csv", genes=str(tmp_path / "genes.txt"))), table_file
    )


@pytest.mark.parametrize("name", ["a.csv.gz", "a.xlsx", "a.parquet", "indexed.parquet"])
def test_other_formats(table, table_file, tmp_path, name):
    path = tmp_path / name
    if name.endswith("xlsx"):
        with pd.ExcelWriter(path) as writer:
            table.to_excel(writer, index=False, startrow=2)
            writer.book.active["A1"] = "My study"
            for cell in (
                cell for row in writer.book.active.rows for cell in row if cell.data_type == "f"
            ):
                cell.data_type = "s"
    elif name.endswith("gz"):
        path.write_bytes(gzip.compress(table_file.read_bytes()))
    else:
        (table.set_index("patient_id") if name.startswith("indexed") else table).to_parquet(path)
    assert_same(read(table_cohort(path)), table_file)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (
            "status",
            "lost",
            (
                r"line 12 \(007\), column 'status': 'lost' is in neither.*holds 'dead', 'alive',"
                r" 'lost'"
            ),
        ),
        ("G5", "high", "line 12, column 'G5': 'high' is not a finite number"),
        ("G5", "inf", "'inf' is not a finite number"),
        ("G5", "1_0", "'1_0' is not a finite number"),
        ("months", "1,234", "line 12.*'months': '1,234'.*thousands separator"),
        ("patient_id", "001", "duplicate id '001', at line 6 and line 12"),
        ("patient_id", "Total", "line 12: 'Total' looks like a summary"),
        ("patient_id", "", "line 12: the id is missing"),
    ],
)
def test_a_bad_cell_is_named(table, table_file, column, value, message):
    table = table.astype(object)
    table.loc[10, column] = value
    table.to_csv(table_file, index=False)
    with pytest.raises(BencoxError, match=f"patients.csv.*{message}"):
        read(table_cohort(table_file))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-30], "line 151: the row has .* cells but the header has 20"),
        (lambda data: data.replace(b"dead", b"alive"), "no events"),
        (
            lambda data: data.replace(b"months", b"time"),
            "no column 'months'. Its columns are 'patient_id', 'time'",
        ),
        (lambda data: data.replace(b"age", b"Months", 1), "2 columns named 'months'"),
        (lambda data: b"%PDF-1.7\n" + data, r"binary file \(application/pdf\)"),
        (lambda data: b"", "is empty"),
    ],
)
def test_a_bad_file_is_named(table_file, damage, message):
    table_file.write_bytes(damage(table_file.read_bytes()))
    with pytest.raises(BencoxError, match=message):
        read(table_cohort(table_file))


def test_numbers_that_could_be_thousands_need_a_declared_mark(table, tmp_path):
    frames, cohort = two_files(table, tmp_path, True)
    frames["table"][["patient_id", "status"]].assign(months="1.234").to_csv(
        cohort["table"], sep=";", index=False
    )
    with pytest.raises(BencoxError, match="'1.234'.*thousands separator"):
        read(cohort)
    assert read({**cohort, "decimal": "."}).outcome.time[0] == pytest.approx(1.234 * 30.4375)


def test_an_unclosed_quote_does_not_swallow_patients(table, tmp_path):
    frames, cohort = two_files(table, tmp_path, True)
    lines = text(frames["table"]).splitlines()
    lines[100] = ',"'.join(lines[100].rsplit(",", 1))
    (tmp_path / "table.csv").write_text("\n".join(lines))
    with pytest.raises(BencoxError, match="line 101: a quotation mark is not closed"):
        read(cohort)


def test_ids_that_lost_their_zeros_are_not_joined(table, tmp_path):
    frames, cohort = two_files(table, tmp_path, True)
    frames["table"].replace("007", "7").to_csv(cohort["table"], index=False)
    with pytest.raises(BencoxError, match="the id '007' where .* has '7'"):
        read(cohort)


def test_the_outcome_cannot_be_a_gene(table_file):
    with pytest.raises(BencoxError, match="takes in the column 'months'"):
        read(table_cohort(table_file, genes={"first": "months", "last": "LAST"}))


def test_a_status_of_one_may_mean_alive(table, table_file):
    table.assign(status=(table["status"] == "alive") * 1.0).to_csv(table_file, index=False)
    cohort = read(table_cohort(table_file, outcome={**OUTCOME, "event": [0], "censored": [1]}))
    assert cohort.record["counted"] == f"{(table['status'] == 'dead').sum()} events: 0"


def test_everyone_and_everything_left_out_is_counted(table, tmp_path):
    table.loc[[3, 4], "months"], table.loc[5, "months"], table.loc[6, "status"] = (
        [0, -1],
        np.nan,
        "[Not Available]",
    )
    frames, cohort = two_files(table, tmp_path, True)
    matrix = frames["expression"].rename(columns={"010": "stranger"})
    pd.concat(
        [
            matrix,
            matrix[3:4].assign(gene="g3"),
            matrix[:1].assign(gene=""),
            matrix[:1].assign(gene="2-Sep"),
        ]
    ).to_csv(cohort["expression"], index=False)
    record = read(cohort).record
    assert {key: count for key, count in record["counts"].items() if count and key != "events"} == {
        **{
            "patients_raw": 150,
            "samples_without_clinical_data": 1,
            "patients_without_expression": 1,
        },
        **{"patients_missing_outcome": 2, "patients_nonpositive_time": 2, "patients": 145},
        **{"genes_duplicate": 1, "genes_unnamed": 1, "genes_raw": 13},
    }
    assert "spreadsheet dates: '2-Sep'" in " ".join(record["warnings"])


def test_counts_are_warned_of_until_they_are_logged(table, table_file, tmp_path):
    table.iloc[:, 8:] = 2 ** table.iloc[:, 8:] - 1
    table.to_csv(tmp_path / "counts.csv", index=False)
    assert "look unlogged" in read(table_cohort(tmp_path / "counts.csv")).record["warnings"][0]
    logged = read(table_cohort(tmp_path / "counts.csv", transform="log2"))
    assert logged.record["warnings"] == []
    assert_same(logged, table_file)


@pytest.mark.parametrize(
    "what",
    [
        *("genes", "patients", "expression values", "bytes in a table", "characters in a line"),
        *("rows", "columns", "lines, with the empty ones"),
    ],
)
def test_input_past_a_limit_is_refused(table_file, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 11)
    with pytest.raises(BencoxError, match=f"past the limit of 11 {what}"):
        read(table_cohort(table_file))


@pytest.mark.parametrize("unit", ["days", "years"])
def test_a_wrong_unit_of_time_is_warned_of(table_file, unit):
    cohort = read(table_cohort(table_file, outcome={**OUTCOME, "unit": unit}))
    assert f"`unit` is really {unit}" in cohort.record["warnings"][0]


def test_a_parquet_files_measurements_never_pass_through_text(
    table, table_file, tmp_path, monkeypatch
):
    table.to_parquet(tmp_path / "a.parquet")
    expected = content(read(table_cohort(table_file)))
    monkeypatch.delattr("bencox.inputs.matrix.parse_numbers")
    pd.testing.assert_frame_equal(content(read(table_cohort(tmp_path / "a.parquet"))), expected)


def test_a_bad_cell_of_a_parquet_file_is_named(table, tmp_path):
    table.loc[10, "G5"] = np.inf
    table.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(BencoxError, match="line 12, column 'G5': 'inf' is not a finite number"):
        read(table_cohort(tmp_path / "a.parquet"))
